"""Pairs the words of two analyses of one text, by the rules of the CoNLL 2018 shared task."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, zip_longest

from jaxparse.errors import JaxparseError
from jaxparse.syntax import Sentence

_SPACES = re.compile("[ \u00a0\u1680\u2000-\u200a\u202f\u205f\u3000]")  # Unicode's class Zs.


class Text:
    """A file's tokens laid end to end without spaces, and where each word lies in them.

    Attributes:
        words: Every word of every sentence.
        firsts: The index there of each sentence's first word, and then the number of words.
        starts: The first character of each word's token.
        ends: One past its last.
        inside: Whether each word is part of a multiword token.
    """

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        self.sentences = sentences
        self.words = [word for sentence in sentences for word in sentence.words]
        self.firsts = [0, *accumulate(len(sentence.words) for sentence in sentences)]
        self.inside = [False] * len(self.words)
        tokens, ranges = list(self.words), []
        for first, sentence in zip(self.firsts, sentences, strict=False):
            multiword = sentence.conll.multiword_tokens() if sentence.conll else {}
            for start, (end, form) in multiword.items():
                ranges.append((slice(first + start, first + end), end - start))
                tokens[first + start : first + end] = [form] + [""] * (end - start - 1)
        if _SPACES.search("".join(tokens)):
            tokens = [_SPACES.sub("", token) or token for token in tokens]
        self.characters = "".join(tokens)
        self.ends = list(accumulate(map(len, tokens)))
        self.starts = [0, *self.ends[:-1]]
        for words, count in ranges:
            self.starts[words], self.inside[words] = (
                [self.starts[words.start]] * count,
                [True] * count,
            )

    def token_spans(self) -> set[tuple[int, int]]:
        return set(zip(self.starts, self.ends, strict=True))

    def sentence_spans(self) -> set[tuple[int, int]]:
        edges = zip(self.firsts, self.firsts[1:], strict=False)
        return {(self.starts[first], self.ends[last - 1]) for first, last in edges}

    def describe(self, word: int) -> str:
        """A word and its line, or the end of the text."""
        if word == len(self.words):
            return f"nothing after {self.describe(word - 1)}"
        number = bisect_right(self.firsts, word) - 1
        where = self.sentences[number].where(word - self.firsts[number])
        return f"{self.words[word]!r:.60} ({where})"


def first_difference(gold: Sequence, system: Sequence) -> int:
    """Where two unequal sequences part, which may be the end of one."""
    return next(place for place, (a, b) in enumerate(zip_longest(gold, system)) if a != b)


def align(gold: Text, system: Text) -> list[tuple[int, int]]:
    """The indices of the words that correspond. Different characters are an error.

    Words pair up if they cover the same characters. Where multiword tokens overlap, the words
    of the whole stretch pair up by the longest common subsequence of their forms.
    """
    if gold.characters != system.characters:
        place = first_difference(gold.characters, system.characters)
        ours, theirs = (text.describe(bisect_right(text.ends, place)) for text in (gold, system))
        raise JaxparseError(
            f"the texts differ: gold has {ours} where the prediction has {theirs}; they may be "
            "split differently, but must hold the same characters"
        )
    pairs: list[tuple[int, int]] = []
    g = s = 0
    while g < len(gold.words) and s < len(system.words):
        if gold.inside[g] or system.inside[s]:
            gold_words, system_words = _stretch(gold, system, g, s)
            pairs += _common_subsequence(gold.words, system.words, gold_words, system_words)
            g, s = gold_words.stop, system_words.stop
        elif gold.starts[g] == system.starts[s] and gold.ends[g] == system.ends[s]:
            pairs.append((g, s))
            g, s = g + 1, s + 1
        elif gold.starts[g] <= system.starts[s]:
            g += 1
        else:
            s += 1
    return pairs


def _stretch(gold: Text, system: Text, g: int, s: int) -> tuple[range, range]:
    """The words of each side under a chain of overlapping multiword tokens."""
    texts, first = (gold, system), [g, s]
    lead = 0 if gold.inside[g] else 1
    other, end = 1 - lead, texts[lead].ends[first[lead]]
    began = texts[other].starts[first[other]] < texts[lead].starts[first[lead]]
    first[other] += began and not texts[other].inside[first[other]]
    at = list(first)

    def under(side: int) -> bool:
        text, word = texts[side], at[side]
        return text.starts[word] < end if text.inside[word] else text.ends[word] <= end

    while any(map(under, sides := [n for n in (0, 1) if at[n] < len(texts[n].words)])):
        side = min(sides, key=lambda side: texts[side].starts[at[side]])
        if texts[side].inside[at[side]]:
            end = max(end, texts[side].ends[at[side]])
        at[side] += 1
    return range(first[0], at[0]), range(first[1], at[1])


def _common_subsequence(
    gold: list[str], system: list[str], ours: range, theirs: range
) -> Iterator[tuple[int, int]]:
    left, right = [gold[g].lower() for g in ours], [system[s].lower() for s in theirs]
    longest = [[0] * (len(right) + 1) for _ in range(len(left) + 1)]  # Of each two suffixes.
    for i in reversed(range(len(left))):
        for j in reversed(range(len(right))):
            matched = longest[i + 1][j + 1] + 1 if left[i] == right[j] else 0
            longest[i][j] = max(matched, longest[i + 1][j], longest[i][j + 1])
    i = j = 0
    while i < len(left) and j < len(right):
        if left[i] == right[j]:
            yield ours[i], theirs[j]
            i, j = i + 1, j + 1
        elif longest[i][j] == longest[i + 1][j]:
            i += 1
        else:
            j += 1
