"""Trees to the labelled cells of a binary chart, and back, without loss.

A cell's label is a unary chain, top down. It is a tuple and not a joined string, because real
labels hold every separator one might choose.
"""

from bisect import bisect_right
from collections.abc import Iterable

from jaxparse.syntax.tree import TOP, Span, Tree

Chain = tuple[str, ...]
Cell = tuple[int, int, Chain]

NULL: Chain = ()
"""The label of a span that is no phrase."""
BARE_ROOT: Chain = (TOP,)
"""The label of a sentence with no one phrase over all of it: null is banned at the root."""


def to_cells(tree: Tree) -> list[Cell]:
    """The 2n-1 nodes, in preorder, of a normalised tree binarised to the left."""
    n = len(tree.words)
    chains: dict[tuple[int, int], Chain] = {}
    for start, end, label in tree.spans[1:]:
        chains[start, end] = (*chains.get((start, end), NULL), label)
    chains.setdefault((0, n), BARE_ROOT)

    # For each end, the starts of the phrases that close there, widest first.
    starts: dict[int, list[int]] = {}
    for start, end in sorted(chains):
        starts.setdefault(end, []).append(start)

    cells, pending = [], [(0, n)]
    while pending:
        start, end = pending.pop()
        cells.append((start, end, chains.get((start, end), NULL)))
        if end - start > 1:
            place = bisect_right(inner := starts.get(end, []), start)
            last_child = inner[place] if place < len(inner) else end - 1
            pending += [(last_child, end), (start, last_child)]
    return cells


def from_cells(words: list[str], tags: list[str], cells: Iterable[Cell]) -> Tree:
    """Builds the tree of cells in preorder: chains are expanded and null nodes spliced out."""
    n = len(words)
    spans = [Span(0, n, TOP)]
    for start, end, chain in cells:
        if chain != BARE_ROOT or end - start < n:
            spans += [Span(start, end, label) for label in chain]
    return Tree(words, tags, spans)


def right_binarised(spans: Iterable[tuple[int, int]], n: int) -> list[tuple[int, int]]:
    """The 2n-1 spans, in preorder, of a bracketing of n words whose flat phrases branch right."""
    ends: dict[int, list[int]] = {}
    for start, end in spans:
        ends.setdefault(start, []).append(end)
    nodes, pending = [], [(0, n)] * (n > 0)
    while pending:
        nodes.append(node := pending.pop())
        start, end = node
        if end - start > 1:
            split = max([start + 1, *(j for j in ends.get(start, ()) if j < end)])
            pending += [(split, end), (start, split)]
    return nodes
