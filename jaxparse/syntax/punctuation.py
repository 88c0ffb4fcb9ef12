"""Punctuation by its form, and what it suggests about phrases."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

_ESCAPED_BRACKETS = frozenset({"-LRB-", "-RRB-", "-LSB-", "-RSB-", "-LCB-", "-RCB-"})
_BREAKS = _ESCAPED_BRACKETS | {
    "--",
    *",;:()[]{}\u2013\u2014\u060c\u061b\u3001\uff0c\uff1b\uff1a\uff08\uff09",
}
_UNALIGNED_START = 0.3


@lru_cache(maxsize=200_000)
def is_punctuation(token: str) -> bool:
    """By its form, in any script. As in unlabelled F1, a currency sign is, and % and & are not."""
    marks = (c == "`" or unicodedata.category(c).startswith(("P", "Sc")) for c in token)
    return token in _ESCAPED_BRACKETS or (all(marks) and token not in ("%", "&"))


def word_places(tokens: Sequence[str]) -> list[int]:
    """The places of the tokens that are no punctuation."""
    return [place for place, token in enumerate(tokens) if not is_punctuation(token)]


def break_penalties(tokens: Sequence[str], size: int) -> np.ndarray:
    """`[size, size]`: how badly each span of the words straddles a comma, colon, dash or bracket.

    A span across such a break costs 1 unless it also ends at one, or at the sentence's end. It
    costs a little more unless it starts at one.
    """
    places, breaks = word_places(tokens), np.zeros(size, bool)
    breaks[[0, len(places)]] = True
    for post, (before, after) in enumerate(pairwise(places), 1):
        breaks[post] = not _BREAKS.isdisjoint(tokens[before + 1 : after])
    seen = breaks.cumsum()
    across = seen - breaks > seen[:, None]
    return (across * (~breaks + _UNALIGNED_START * ~breaks[:, None])).astype(np.float32)
