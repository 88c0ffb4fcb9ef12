"""The record that parsers read and return."""

from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Literal, NamedTuple, Self

from jaxparse.errors import JaxparseError
from jaxparse.syntax.conll import ABSENT, Conll
from jaxparse.syntax.dependencies import Path, ancestors, tree_faults
from jaxparse.syntax.fixed import Fixed
from jaxparse.syntax.spacing import Spacing
from jaxparse.syntax.tree import Tree

Structure = Literal["constituency", "dependency", "joint"]
"""The kind of tree that a treebank holds, or a parser gives. A joint parser gives both."""


class Probabilities(NamedTuple):
    """A parser's probabilities for one parse. Those for a tree that it does not give are None.

    Attributes:
        brackets: For each of `tree.spans`, that the sentence has this phrase with this label.
        tree: That the whole constituency tree is right, labels included.
        heads: For each word, that it has this head.
        arcs: For each word, that it has this head and this relation.
        dependencies: That all the heads are right.
    """

    brackets: list[float] | None = None
    tree: float | None = None
    heads: list[float] | None = None
    arcs: list[float] | None = None
    dependencies: float | None = None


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
        actions: The moves of a transition parser, or the symbols of a sequence-to-sequence one.
        upos: Each word's universal part of speech, from a model whose `tags` are Penn's.
        spacing: Where the words stood in raw text. It gives `text`, `source` and `offsets`.
        fixed: Brackets and arcs that a parse must hold.
        probabilities: How sure the parser is of each bracket, arc and tree, if asked.
        alternatives: The most probable parses, best first, if asked.
        repaired: After a search that may write any symbols, whether they spelled no tree.
        marginals: From a PCFG, an RNNG or a student, each span's probability of being in the tree,
            as an array by start and end. These count only the words, and no punctuation.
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
    upos: list[str] | None = None
    spacing: Spacing | None = field(default=None, compare=False, repr=False)
    fixed: Fixed | None = field(default=None, compare=False, repr=False)
    probabilities: Probabilities | None = field(default=None, compare=False, repr=False)
    alternatives: list["Sentence"] | None = field(default=None, compare=False, repr=False)
    repaired: bool | None = field(default=None, compare=False, repr=False)
    marginals: Any = field(default=None, compare=False, repr=False)

    @classmethod
    def from_tree(cls, tree: Tree, origin: str | None = None) -> Self:
        return cls(tree.words, tree.tags, tree, origin=origin)

    @property
    def has_tree(self) -> bool:
        """Whether it has a tree of either kind."""
        return bool(self.tree or self.heads)

    @property
    def source(self) -> str:
        """The sentence as typed, with the white space around it. Joined, these are the input."""
        return self.spacing.around(self.words) if self.spacing else " ".join(self.words)

    @property
    def text(self) -> str:
        """The sentence as typed, or if it came as tokens, those joined by spaces."""
        return self.source[len(self.spacing.gaps[0]) :].rstrip() if self.spacing else self.source

    @property
    def offsets(self) -> list[tuple[int, int]] | None:
        """Where each word starts and ends in the raw text that it came from, in characters."""
        return self.spacing.offsets(self.words) if self.spacing else None

    def bare(self) -> Self:
        """The sentence without its trees, which a parser must not see."""
        conll = self.conll and self.conll.without_tree()
        kept: dict = {"upos": self.upos, "spacing": self.spacing, "fixed": self.fixed}
        return type(self)(self.words, self.tags, origin=self.origin, conll=conll, **kept)

    def where(self, word: int = 0) -> str:
        """The origin of the word with this index, as exactly as it is known."""
        if self.conll and self.conll.file:
            return f"{self.conll.file}, line {self.conll.line_of(word)}"
        return self.origin or "the sentence"

    def gold_tree(self, name: str = "the sentence") -> Tree:
        """The constituency tree, which it must have. `name` stands in for an unknown origin."""
        if self.tree is None:
            raise JaxparseError(f"{self.origin or name}: there is no gold tree")
        return self.tree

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
