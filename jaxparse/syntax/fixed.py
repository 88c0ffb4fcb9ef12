"""The brackets and arcs that a caller fixes before parsing."""

from collections.abc import Iterable, Iterator
from itertools import combinations
from numbers import Integral
from typing import Any, NamedTuple, Self

from jaxparse.errors import JaxparseError

Part = tuple[int, int, str | None]


class Fixed(NamedTuple):
    """Parts that a parse must hold. A label of None is left to the parser.

    Attributes:
        brackets: Phrases as `(start, end, label)`, over words `start` to `end - 1` from 0.
        arcs: Arcs as `(head, dependent, relation)`, where words count from 1 and 0 is ROOT.
    """

    brackets: tuple[Part, ...] = ()
    arcs: tuple[Part, ...] = ()

    @classmethod
    def checked(cls, brackets: Any, arcs: Any, words: int, where: str) -> Self | None:
        """From a caller's lists of pairs or triples for a sentence; None if they are empty."""
        fixed = cls(tuple(_parts(brackets, "bracket", where)), tuple(_parts(arcs, "arc", where)))
        for fault in fixed._faults(words):
            raise JaxparseError(f"{where}: {fault}")
        return fixed if any(fixed) else None

    def _faults(self, words: int) -> Iterator[str]:
        for start, end, _ in self.brackets:
            if not 0 <= start < end <= words:
                yield f"the bracket ({start}, {end}) is no span of its {words} words"
        for (a, b, _), (c, d, _) in combinations(self.brackets, 2):
            if a < c < b < d or c < a < d < b:
                yield f"the brackets ({a}, {b}) and ({c}, {d}) cross"
        seen = set()
        for head, word, _ in self.arcs:
            if not (0 <= head <= words and 1 <= word <= words) or head == word:
                yield (
                    f"({head}, {word}) is no arc between its {words} words, which count from 1, "
                    "with 0 for ROOT"
                )
            if word in seen:
                yield f"word {word} is given two heads"
            seen.add(word)


def _parts(given: Any, kind: str, where: str) -> Iterator[Part]:
    listed = () if given is None else given if isinstance(given, Iterable) else [given]
    for part in listed:
        match tuple(part) if isinstance(part, Iterable) else part:
            case (Integral() as first, Integral() as second):
                yield int(first), int(second), None
            case (Integral() as first, Integral() as second, str() | None as label):
                yield int(first), int(second), label
            case _:
                raise JaxparseError(
                    f"{where}: each {kind} must be two numbers and perhaps a label, "
                    f"not {part!r:.60}"
                )
