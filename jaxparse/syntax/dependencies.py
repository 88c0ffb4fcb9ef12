"""Dependency trees as lists of heads: their faults, their crossing arcs and paths through them.

`heads[i]` is the head of word `i + 1`, and 0 stands for ROOT.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple


def _listed(words: Sequence[int]) -> str:
    return ", ".join(map(str, words[:20])) + ", ..." * (len(words) > 20)


def tree_faults(heads: Sequence[int], *, several_roots: bool = False) -> Iterator[tuple[int, str]]:
    """Yields what keeps the heads from being a tree, each after the index of a word it concerns."""
    size = len(heads)
    reached_from = [-1] + [0] * size
    for start in range(1, size + 1):
        word, trail = start, []
        while 0 <= word <= size and not reached_from[word]:
            reached_from[word] = start
            trail.append(word)
            word = heads[word - 1]
        if not 0 <= word <= size:
            yield trail[-1] - 1, f"word {trail[-1]} has HEAD {word}, which is not from 0 to {size}"
        elif reached_from[word] == start:
            cycle = sorted(trail[trail.index(word) :])
            if len(cycle) == 1:
                yield word - 1, f"word {word} is its own head, which is a cycle"
            else:
                yield cycle[0] - 1, f"the heads of words {_listed(cycle)} form a cycle"
    roots = [word for word, head in enumerate(heads, 1) if head == 0]
    if len(roots) > 1 and not several_roots:
        *others, last = roots
        yield roots[1] - 1, f"several roots: words {_listed(others)} and {last} have HEAD 0"


def nonprojective_arcs(heads: Sequence[int]) -> list[int]:
    """The index of each word whose head does not dominate all the words between the two."""
    children: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads, 1):
        children[head].append(word)
    preorder, waiting = [], [0]
    while waiting:
        preorder.append(waiting.pop())
        waiting += children[preorder[-1]]
    # A head dominates the words that follow it in preorder, as far as its subtree's size.
    rank, size = [0] * len(children), [1] * len(children)
    for place in range(len(heads), 0, -1):
        word = preorder[place]
        rank[word] = place
        size[heads[word - 1]] += size[word]
    return [
        word - 1
        for word, head in enumerate(heads, 1)
        if (between := rank[min(word, head) + 1 : max(word, head)])
        and not rank[head] < min(between) <= max(between) < rank[head] + size[head]
    ]


def lifted(heads: Sequence[int]) -> list[int]:
    """The tree made projective, as by Nivre and Nilsson (2005).

    Again and again, the shortest non-projective arc moves from its head to that word's head.
    """
    heads = list(heads)
    while crossing := nonprojective_arcs(heads):
        word = min(crossing, key=lambda word: abs(heads[word] - word - 1))
        heads[word] = heads[heads[word] - 1]
    return heads


def ancestors(heads: Sequence[int], index: int) -> list[int]:
    """The indices from a word up to its root, both included."""
    chain = [index]
    while head := heads[chain[-1]]:
        chain.append(head - 1)
    return chain


class Path(NamedTuple):
    """The way between two words. It prints like "Mandelbrot ←nsubj died obl→ Cambridge".

    Attributes:
        indices: The index of each word on it, from 0, both ends included.
        words: Those words.
        relations: The label of each arc between them.
        top: The place on the path of its highest word. Arcs before it are climbed, from
            dependent to head, and those after it descended.
    """

    indices: list[int]
    words: list[str]
    relations: list[str]
    top: int

    def __str__(self) -> str:
        parts = [self.words[0]]
        for place, relation in enumerate(self.relations):
            parts += [f"←{relation}" if place < self.top else f"{relation}→", self.words[place + 1]]
        return " ".join(parts)
