"""Room for text and for nested brackets, on a terminal or in a picture."""

from collections.abc import Sequence
from unicodedata import category, east_asian_width


def cells(text: str) -> int:
    """The text's width in a fixed-width font: 2 for a wide letter, none for a combining mark."""
    letters = (letter for letter in text if category(letter) not in ("Mn", "Me"))
    return sum(2 if east_asian_width(letter) in "WF" else 1 for letter in letters)


def padded(text: str, width: int) -> str:
    return text + " " * (width - cells(text))


def levels(extents: Sequence[Sequence[int]]) -> list[int]:
    """Stacks half-open extents from level 1, each above the shorter and the later equal ones."""
    reached, found = [0] * max((end for _, end in extents), default=0), [0] * len(extents)
    for index in sorted(range(len(extents)), key=lambda i: (extents[i][1] - extents[i][0], -i)):
        start, end = extents[index]
        found[index] = 1 + max(reached[start:end])
        reached[start:end] = [found[index]] * (end - start)
    return found
