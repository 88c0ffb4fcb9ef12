"""Fake sentences for the judge to tell from real ones: the paper's six corruptions."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from random import Random

Words = list[str]

_BIGRAM_SENTENCES = 10_000
_FEWEST_KEPT = 5


def shuffle(words: Words, random: Random, count: int | None = None) -> Words:
    """Rotates the words at `count` random places; by default from 2 to all of them."""
    places = random.sample(range(len(words)), count or random.randint(2, len(words)))
    fake = list(words)
    for place, source in pairwise([*places, places[0]]):
        fake[place] = words[source]
    return fake


def drop(words: Words, random: Random) -> Words:
    count = max(_FEWEST_KEPT, random.randint(0, len(words) - 2))
    return [words[place] for place in sorted(random.sample(range(len(words)), count))]


def _span(words: Words, random: Random) -> tuple[Words, Words, Words]:
    """The words before, in and after a random span, which leaves five outside it."""
    start = random.randint(0, len(words) - 3)
    end = min(random.randint(start + 2, len(words) - 1), start + len(words) - _FEWEST_KEPT)
    return words[:start], words[start:end], words[end:]


class Bigrams:
    """An unsmoothed bigram model. It never stops early: at a dead end it starts afresh."""

    def __init__(self, sentences: Sequence[Words]) -> None:
        self._next: dict[str | None, Words] = {}
        for words in sentences:
            for word, following in zip([None, *words], words, strict=False):
                self._next.setdefault(word, []).append(following)

    def sample(self, count: int, random: Random) -> Words:
        fake, word = [], None
        for _ in range(count):
            word = random.choice(self._next.get(word) or self._next[None])
            fake.append(word)
        return fake


def candidates(words: Words, bigrams: Bigrams, random: Random) -> dict[str, Words]:
    """One fake of each kind that applies to the sentence and changes it."""
    fakes = {"bigram": bigrams.sample(len(words), random)}
    if len(words) > 1:
        fakes |= {"shuffle": shuffle(words, random), "swap": shuffle(words, random, 2)}
    if len(words) > _FEWEST_KEPT:
        fakes["drop"] = drop(words, random)
        before, _, after = _span(words, random)
        fakes["span drop"] = before + after
        before, span, after = _span(words, random)
        fakes["end movement"] = before + after + span
        if before:
            fakes["front movement"] = [*span, ",", *before, *after]
    return {kind: fake for kind, fake in fakes.items() if fake != words}


def fakes(sentences: Sequence[Words], seed: int) -> Iterator[Words]:
    """A fake for each sentence, or no words where nothing changes it."""
    random = Random(seed)
    for start in range(0, len(sentences), _BIGRAM_SENTENCES):
        block = sentences[start : start + _BIGRAM_SENTENCES]
        bigrams = Bigrams(block)
        for words in block:
            yield random.choice([*candidates(words, bigrams, random).values()] or [[]])
