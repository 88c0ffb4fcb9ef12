"""Sentences run together, from which a model learns where one ends and the next begins."""

import random
from collections.abc import Iterator, Sequence
from itertools import pairwise

from jaxparse.syntax import Sentence

_STOPS = frozenset(".?!")
_LONGEST = 48


def _opens_paragraph(sentence: Sentence) -> bool:
    comments = sentence.conll.others if sentence.conll else ()
    return any(line.startswith(("# newpar", "# newdoc")) for _, line in comments)


def _as_written(words: list[str]) -> list[str]:
    return words


def _without_stop(words: list[str]) -> list[str]:
    return words[:-1] if words[-1] in _STOPS else words


def _as_spoken(words: list[str]) -> list[str]:
    return [word.lower() for word in words if any(map(str.isalnum, word))]


def run_ons(
    sentences: Sequence[Sentence], count: int, seed: int
) -> Iterator[tuple[list[str], list[int]]]:
    """Yields the words of neighbouring sentences, and where each but the first starts.

    Half are as they stand, at places where a splitter's rules would find no end. The others lose
    their stops, or all punctuation and capitals. A long one is cropped, perhaps in mid-sentence.
    """
    generator, places = random.Random(seed), range(len(sentences) - 1)
    unmarked = [
        place
        for place, (first, second) in enumerate(pairwise(sentences))
        if (first.words[-1] not in _STOPS or second.words[0].islower())
        and not _opens_paragraph(second)
    ]
    for _ in range(count if places else 0):
        change = generator.choices([_as_written, _without_stop, _as_spoken], [5, 2, 3])[0]
        place = generator.choice((unmarked if change is _as_written else None) or places)
        words: list[str] = []
        starts = []
        for sentence in sentences[place : place + generator.choice([2, 2, 3, 4])]:
            starts.append(len(words))
            words += change(sentence.words)
        first = generator.randint(0, max(min(len(words) - _LONGEST, starts[1]), 0))
        if words := words[first : first + _LONGEST]:
            yield words, [start - first for start in starts if 0 < start - first < len(words)]
