"""Lets a model that knows where sentences start split what the rules left whole."""

import numpy as np

from jaxparse.data.batching import Example
from jaxparse.parsers.interface import Family
from jaxparse.runtime.scheduler import Task
from jaxparse.syntax import Sentence
from jaxparse.text.splitting import cut

# A stretch over the first length is read in windows of the second, which overlap by two margins.
_LONG, _WINDOW, _MARGIN = 96, 40, 6


def split_and_predict(family: Family, stretch: Sentence, limit: int) -> Task[list]:
    """Returns the stretch's sentences, each with its row, or None if it has over `limit` words.

    The pass that parses a sentence also looks for starts inside it. Most hold none, and cost
    nothing more; the others are cut and their pieces parsed.
    """
    pieces = [stretch]
    if len(stretch.words) > min(_LONG, limit):
        pieces = _cut(stretch, (yield from _starts_in_windows(family, stretch.words)))
    found: list[tuple[Sentence, Example | None]] = [(piece, None) for piece in pieces]
    for last in (False, True):
        due = [row is None and len(piece.words) <= limit for piece, row in found]
        if not any(due):
            break
        asked = [family.encode(piece) for (piece, _), ask in zip(found, due, strict=True) if ask]
        rows, before, found = iter((yield asked)), found, []
        for (piece, row), ask in zip(before, due, strict=True):
            row = next(rows) if ask else row
            starts = _starts(row, 1, len(piece.words)) if row and ask and not last else []
            parts = _cut(piece, starts) if starts else [piece]
            found += [(part, None) for part in parts] if parts[1:] else [(piece, row)]
    return found


def _cut(sentence: Sentence, starts: list[int]) -> list[Sentence]:
    """Cuts at those of the starts that follow a space or a stop."""
    words, gaps = sentence.words, sentence.spacing.gaps if sentence.spacing else ()
    return cut(sentence, [at for at in starts if gaps[at] or words[at - 1][-1] in ".?!"])


def _starts(row: Example, first: int, end: int) -> list[int]:
    return (first + np.flatnonzero(row["starts"][first:end])).tolist()


def _starts_in_windows(family: Family, words: list[str]) -> Task[list[int]]:
    stride = _WINDOW - 2 * _MARGIN
    lefts = range(0, max(len(words) - 2 * _MARGIN, 1), stride)
    rows = yield [family.encode(Sentence(words[left : left + _WINDOW])) for left in lefts]
    starts = []
    for left, row in zip(lefts, rows, strict=True):
        end = len(words) - left if left == lefts[-1] else _WINDOW - _MARGIN
        starts += [left + start for start in _starts(row, _MARGIN if left else 1, end)]
    return starts
