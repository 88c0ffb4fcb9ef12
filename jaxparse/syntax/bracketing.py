"""Unlabelled trees from bare spans, and the trivial bracketings that serve as baselines."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate

from jaxparse.syntax.sentence import Sentence
from jaxparse.syntax.tree import TOP, Span, Tree

Extent = tuple[int, int]

PUNCTUATION_TAGS = frozenset(
    {",", ":", "``", "''", ".", "$", "#", "-LRB-", "-RRB-", "(", ")", "-NONE-"}  # Penn
    | {"HYPH", "NFP", "PU", "PUNCT"}
)
"""The tags of tokens that unlabelled F1 leaves out. On the Penn Treebank, 36 tags remain."""


def left_branching(count: int) -> list[Extent]:
    return [(0, end) for end in range(2, count + 1)]


def right_branching(count: int) -> list[Extent]:
    return [(start, count) for start in range(count - 1)]


def balanced(count: int) -> list[Extent]:
    """Pairs neighbours from left to right, level by level, carrying an odd last one up."""
    return [
        (start, min(start + 2 * half, count))
        for half in (2**level for level in range(count.bit_length()))
        for start in range(0, count - half, 2 * half)
    ]


BASELINES: dict[str, Callable[[int], list[Extent]]] = {
    "left": left_branching,
    "right": right_branching,
    "balanced": balanced,
}


def narrowing(kept: Sequence[int], count: int) -> Callable[[Sequence], Extent]:
    """From a span over all `count` tokens to the one over those at the places `kept`."""
    chosen = set(kept)
    posts = [0, *accumulate(int(place in chosen) for place in range(count))]
    return lambda span: (posts[span[0]], posts[span[1]])


def widen(span: Extent, kept: Sequence[int], count: int) -> Extent:
    """A span over the words at the places `kept`, as one over all `count` tokens.

    Each other token so falls to the lowest node over both its neighbours, or to the root.
    """
    start, end = span
    return (0, count) if end - start == len(kept) else (kept[start], kept[end - 1] + 1)


def unlabelled_tree(sentence: Sentence, spans: Iterable[Extent]) -> Tree:
    """The tree of the spans and the whole sentence, with X for labels and XX for missing tags."""
    count = len(sentence.words)
    extents = sorted({(0, count), *spans}, key=lambda span: (span[0], -span[1]))
    phrases = [Span(0, count, TOP), *(Span(start, end, "X") for start, end in extents)]
    return Tree(sentence.words, sentence.tags or ["XX"] * count, phrases)


def with_spans(sentence: Sentence, scores: Mapping[Extent, float], kept: Sequence[int]) -> Sentence:
    """The sentence with the tree of these spans over the tokens `kept`, and with their scores."""
    count = len(sentence.words)
    wide = {widen((i, j), kept, count): score for (i, j), score in scores.items() if j - i > 1}
    wide[0, count] = 1.0
    return replace(sentence, tree=unlabelled_tree(sentence, wide), span_scores=wide)


def crosses(span: Extent, others: Iterable[Extent]) -> bool:
    start, end = span
    return any(a < start < b < end or start < a < end < b for a, b in others)
