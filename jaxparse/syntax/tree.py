"""Constituency trees as flat lists of spans."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, compress
from typing import NamedTuple

lazy import nltk

TOP = "TOP"
WRAPPERS = frozenset({TOP, "ROOT", ""})

# White space would split a word in two, so it is written as a no-break space.
_ESCAPES = str.maketrans({"(": "-LRB-", ")": "-RRB-"} | dict.fromkeys(" \t\n", "\u00a0"))


def escape(word: str) -> str:
    """A word or tag as bracketed files write it."""
    return word.translate(_ESCAPES)


def unescape(word: str) -> str:
    """Turns `-LRB-` and `-RRB-` back into round brackets, also inside a word."""
    return word.replace("-LRB-", "(").replace("-RRB-", ")")


class Span(NamedTuple):
    """A phrase over words `start` to `end - 1`."""

    start: int
    end: int
    label: str


@dataclass(frozen=True, slots=True)
class Tree:
    """A constituency tree. `str(tree)` gives it in brackets, on one line.

    Attributes:
        words: The leaves, with round brackets unescaped.
        tags: The preterminal of each word.
        spans: The phrases in preorder, so that a unary chain runs from the top down. The first
            span of a parsed or normalised tree is the wrapper, `TOP`.
    """

    words: list[str]
    tags: list[str]
    spans: list[Span]

    def walk(self) -> Iterator[Span | int | None]:
        """Yields, in reading order: a span as it opens, a word's index, None as a span closes."""
        open_ends: list[int] = []
        following = 0
        for index in range(len(self.words)):
            while following < len(self.spans) and self.spans[following].start == index:
                yield self.spans[following]
                open_ends.append(self.spans[following].end)
                following += 1
            yield index
            while open_ends and open_ends[-1] == index + 1:
                open_ends.pop()
                yield None

    def select(self, keep: Sequence[bool]) -> Tree:
        """The tree over the words to keep, less the phrases that this leaves empty."""
        if all(keep):
            return self
        post = [0, *accumulate(map(int, keep))]
        spans = [Span(post[i], post[j], label) for i, j, label in self.spans if post[i] < post[j]]
        return Tree(list(compress(self.words, keep)), list(compress(self.tags, keep)), spans)

    def __str__(self) -> str:
        parts = []
        for item in self.walk():
            if item is None:
                parts.append(")")
            elif isinstance(item, Span):
                parts.append(f" ({item.label}")
            else:
                parts.append(f" ({escape(self.tags[item])} {escape(self.words[item])})")
        return "".join(parts)[1:]

    def _repr_svg_(self) -> str | None:
        """The picture that a notebook shows."""
        from jaxparse.syntax.sentence import Sentence

        wrapped = self.spans and self.spans[0].label in WRAPPERS
        spans = self.spans if wrapped else [Span(0, len(self.words), TOP), *self.spans]
        return Sentence.from_tree(Tree(self.words, self.tags, spans))._repr_svg_()

    def to_nltk(self) -> nltk.Tree:
        """The same tree as an `nltk.Tree`, with its words unescaped."""
        path = [nltk.Tree("", [])]
        for item in self.walk():
            if item is None:
                path.pop()
            elif isinstance(item, Span):
                path.append(nltk.Tree(item.label, []))
                path[-2].append(path[-1])
            else:
                path[-1].append(nltk.Tree(self.tags[item], [self.words[item]]))
        return path[0][0]


def side_by_side(trees: Sequence[Tree]) -> Tree:
    """Joins trees into one run of words, with no phrase over them."""
    joined = Tree([], [], [])
    for tree in trees:
        shift = len(joined.words)
        joined.spans.extend(Span(i + shift, j + shift, label) for i, j, label in tree.spans)
        joined.words.extend(tree.words)
        joined.tags.extend(tree.tags)
    return joined
