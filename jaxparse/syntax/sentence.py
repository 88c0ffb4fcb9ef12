"""The record that parsers read and return."""

from dataclasses import dataclass, field
from numbers import Integral
from typing import Literal, Self

from jaxparse.errors import JaxparseError
from jaxparse.syntax.conll import ABSENT, Conll
from jaxparse.syntax.dependencies import Path, ancestors, tree_faults
from jaxparse.syntax.tree import Tree

Structure = Literal["constituency", "dependency"]
"""The kind of tree that a treebank holds, or a parser gives."""


@dataclass(frozen=True, slots=True)
class Sentence:
    """Words, and whatever is known about them. What is not known is None.

    Attributes:
        words: The tokens, exactly as they were given.
        tags: A part of speech for each word.
        tree: The constituency tree. `str(tree)` is its bracketed form.
        heads: Each word's dependency head, counting from 1, with 0 for the root.
        relations: The label of each word's arc.
        origin: Where the sentence came from, such as "dev.mrg, line 3", for messages.
        span_scores: The score of each of the tree's phrases, by start and end.
        conll: The rest of what a CoNLL file held of it: lemmas, features, comments and so on.
        actions: The moves by which a transition parser built the dependency tree.
    """

    words: list[str]
    tags: list[str] | None = None
    tree: Tree | None = None
    heads: list[int] | None = None
    relations: list[str] | None = None
    origin: str | None = field(default=None, compare=False, repr=False)
    span_scores: dict[tuple[int, int], float] | None = field(
        default=None, compare=False, repr=False
    )
    conll: Conll | None = field(default=None, compare=False, repr=False)
    actions: list[str] | None = field(default=None, compare=False, repr=False)

    @classmethod
    def from_tree(cls, tree: Tree, origin: str | None = None) -> Self:
        return cls(tree.words, tree.tags, tree, origin=origin)

    @property
    def has_tree(self) -> bool:
        """Whether it has a tree of either kind."""
        return bool(self.tree or self.heads)

    def bare(self) -> Self:
        """The sentence without its trees, which a parser must not see."""
        conll = self.conll and self.conll.without_tree()
        return type(self)(self.words, self.tags, origin=self.origin, conll=conll)

    def where(self, word: int = 0) -> str:
        """The origin of the word with this index, as exactly as it is known."""
        if self.conll and self.conll.file:
            return f"{self.conll.file}, line {self.conll.line_of(word)}"
        return self.origin or "the sentence"

    def arcs(self, *, several_roots: bool = False) -> tuple[list[int], list[str]]:
        """The heads and the relations ("_" if there are none), which must form a tree."""
        if self.heads is None:
            raise JaxparseError(f"{self.where()}: has no dependency tree")
        relations = self.relations or [ABSENT] * len(self.words)
        if not len(self.words) == len(self.heads) == len(relations):
            raise JaxparseError(f"{self.where()}: needs one head and one relation for each word")
        for word, cause in tree_faults(self.heads, several_roots=several_roots):
            raise JaxparseError(f"{self.where(word)}: {cause}")
        return self.heads, relations

    def path(self, a: int | str | tuple, b: int | str | tuple) -> Path:
        """The dependency path from `a` up to the lowest word above both, and down to `b`.

        Each is an index into `words`, a word that occurs once, or a half-open `(start, end)`
        span. A span stands for its highest word, the first if several are as high.
        """
        heads, relations = self.arcs(several_roots=True)
        up, down = (
            min((ancestors(heads, index) for index in self._indices(end)), key=len)
            for end in (a, b)
        )
        if up[-1] != down[-1]:
            raise JaxparseError(f"{self.where()}: {a!r} and {b!r} lie under different roots")
        while up and down and up[-1] == down[-1]:
            top, _ = up.pop(), down.pop()
        down.reverse()
        indices, words = [*up, top, *down], self.words
        labels = [relations[index] for index in up + down]
        return Path(indices, [words[index] for index in indices], labels, len(up))

    def _repr_svg_(self) -> str | None:
        """The picture that a notebook shows, if the sentence has a tree of either kind."""
        from jaxparse.draw.picture import to_svg

        return to_svg({"": self}) if self.words and self.has_tree else None

    def _indices(self, end: int | str | tuple) -> range:
        size = len(self.words)
        if isinstance(end, str):
            if (count := self.words.count(end)) != 1:
                raise JaxparseError(f"{end!r} occurs {count} times in the sentence; give an index")
            end = self.words.index(end)
        start, stop = (end, end + 1) if isinstance(end, int | Integral) else end[:2]
        if not 0 <= start < stop <= size:
            raise JaxparseError(f"{end!r} is no index or span of a sentence of {size} words")
        return range(start, stop)
