"""Sentences to the padded arrays that `nn.encoder.Encoder` reads."""

import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Any, Self

import numpy as np

from jaxparse.data.batching import Example, bucket, pad
from jaxparse.data.subwords import Subwords
from jaxparse.data.vocabulary import Vocabulary
from jaxparse.errors import JaxparseError
from jaxparse.syntax import Sentence

# Unknown, start and stop. Each holds a line end, which no word, tag or character read does.
_RESERVED = ("\n?", "\n<", "\n>")
_START, _STOP = _RESERVED[1:]

WORD_CHARS = 16
"""The character LSTM reads this many symbols of a word: its two ends and two boundaries."""
PIECE_KINDS = 10
"""Padding, start or stop, then the first and the later pieces of each of four word shapes."""

_PLAIN_FORMS = {
    **{"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"},
    **{"``": '"', "''": '"', "“": '"', "”": '"', "`": "'", "‘": "'", "’": "'"},
    **{"\\/": "/", "\\*": "*"},
}
_TREEBANK_FORM = re.compile("|".join(map(re.escape, _PLAIN_FORMS)))
_COMPOUND = re.compile(r"[^\W\d]-[^\W\d]")


@lru_cache(maxsize=200_000)
def plain_form(word: str) -> str:
    """The word as a model sees it: treebank escapes undone and quotation marks straight."""
    return _TREEBANK_FORM.sub(lambda match: _PLAIN_FORMS[match[0]], word)


def _shape(word: str) -> int:
    if word.isupper():
        return 0
    return 1 if word[0].isupper() else 2 if word[0].isalpha() else 3


def _affixes(word: str) -> list[str]:
    """Its lower-case form, prefixes and suffixes, and its pattern of letters and digits."""
    lower = word.lower()
    kinds = (
        "X" if c.isupper() else "x" if c.isalpha() else "0" if c.isdigit() else c for c in word
    )
    return [
        f"={lower}",
        *(f"<{size}{lower[:size]}" for size in (1, 2, 3)),
        *(f">{size}{lower[-size:]}" for size in (1, 2, 3, 4)),
        "~" + "".join(kind for kind, _ in groupby(kinds))[:5],
    ]


def _shared(parts: Iterable[str]) -> Vocabulary[str]:
    """The parts that occur more than once. The others are left to train the unknown part."""
    counts = Counter({part: count for part, count in Counter(parts).items() if count > 1})
    return Vocabulary.from_counts(counts, _RESERVED)


def _by_word(numbers: Callable[[str], list[int]]) -> Callable[[list[str]], np.ndarray]:
    """Turns a function from a word to a row of numbers into a cached one over sentences."""
    row = lru_cache(maxsize=200_000)(lambda word: array("i", numbers(word)).tobytes())
    return lambda words: np.frombuffer(b"".join(map(row, words)), np.int32).reshape(len(words), -1)


@dataclass(frozen=True)
class Features:
    """The inputs that a model reads, each None if it does not.

    Attributes:
        word_counts: Training words and how often each occurs.
        tags: Training tags.
        chars: Training characters.
        subwords: A pretrained encoder's tokenizer.
        affixes: The prefixes, suffixes and shapes of training words.
        hyphens: Whether the training sentences are split at hyphens.
    """

    word_counts: Counter[str] | None = None
    tags: Vocabulary[str] | None = None
    chars: Vocabulary[str] | None = None
    subwords: Subwords | None = None
    affixes: Vocabulary[str] | None = None
    hyphens: bool = False

    @classmethod
    def fit(
        cls,
        sentences: Iterable[Sentence],
        inputs: Iterable[str],
        subwords: Subwords | None,
        most_words: int | None = None,
    ) -> Self:
        """Collects the vocabularies of the named inputs: words, tags, chars or affixes."""
        words: Counter[str] = Counter()
        tags: Counter[str] = Counter()
        for sentence in sentences:
            words.update(map(plain_form, sentence.words))
            tags.update(sentence.tags or ())
        return cls(
            Counter(dict(words.most_common(most_words))) if "words" in inputs else None,
            Vocabulary.from_counts(tags, _RESERVED) if "tags" in inputs else None,
            _shared("".join(words)) if "chars" in inputs else None,
            subwords,
            _shared(a for word in words for a in _affixes(word)) if "affixes" in inputs else None,
            words["-"] > sum(count for word, count in words.items() if _COMPOUND.search(word)),
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "word_counts": self.word_counts and self.word_counts.most_common(),
            "tags": self.tags and self.tags.items,
            "chars": self.chars and self.chars.items,
            "affixes": self.affixes and self.affixes.items,
            "hyphens": self.hyphens,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any], subwords: Subwords | None) -> Self:
        return cls(
            stored["word_counts"] and Counter(dict(stored["word_counts"])),
            stored["tags"] and Vocabulary(stored["tags"]),
            stored["chars"] and Vocabulary(stored["chars"]),
            subwords,
            Vocabulary(stored["affixes"]) if stored.get("affixes") else None,
            stored.get("hyphens", False),
        )

    @cached_property
    def words(self) -> Vocabulary[str]:
        return Vocabulary.from_counts(self.word_counts or Counter(), _RESERVED)

    @cached_property
    def _spellings(self) -> Callable[[list[str]], np.ndarray]:
        def spell(word: str) -> list[int]:
            symbols = [_START, *([word] if word in _RESERVED else word), _STOP]
            del symbols[WORD_CHARS // 2 : -WORD_CHARS // 2]
            return chars.numbers(symbols) + [-1] * (WORD_CHARS - len(symbols))

        chars = self.chars or Vocabulary(())
        return _by_word(spell)

    @cached_property
    def _affix_rows(self) -> Callable[[list[str]], np.ndarray]:
        affixes = self.affixes or Vocabulary(())
        return _by_word(lambda word: affixes.numbers(_affixes(word)))

    def sizes(self) -> dict[str, int]:
        """The size of each vocabulary in use."""
        used = {"words": self.word_counts and self.words, "tags": self.tags, "chars": self.chars}
        used["affixes"] = self.affixes
        return {name: len(vocabulary) for name, vocabulary in used.items() if vocabulary}

    def encode(self, sentence: Sentence, at_least: int = 0) -> Example:
        """Arrays over the pieces, or over START, the words and STOP, padded to `at_least`."""
        forms = [plain_form(word) for word in sentence.words]
        tokens = [_START, *forms, _STOP]
        size = bucket(max(len(tokens), at_least))
        example: Example = {"length": np.array(len(forms), np.int32)}
        if self.subwords:
            ids, owners, ends = self.subwords.encode(forms)
            kinds = np.array([1, *(2 + 2 * _shape(form) for form in forms)])[owners]
            kinds[1:] += (owners[1:] == owners[:-1]) & (owners[1:] > 0)
            piece_size = bucket(len(ids))
            if piece_size <= 256:
                size = max(size, piece_size)  # One size for both axes means far fewer shapes.
            example["pieces"] = pad(ids, piece_size)
            example["piece_kinds"] = pad(kinds, piece_size)
            example["piece_ends"] = pad(ends, size)
        example["mask"] = np.arange(size) < len(tokens)
        if self.word_counts:
            example["words"] = pad(self.words.numbers(tokens), size)
            rarity = [0, *(1 / (1 + self.word_counts[form]) for form in forms)]
            example["rarity"] = pad(rarity, size, dtype=np.float32)
        if self.tags:
            if sentence.tags is None:
                raise JaxparseError(
                    f"{sentence.origin or 'sentence'}: this model reads part-of-speech tags, and "
                    "none were given; use --input trees, or pass tags to parse_tokens"
                )
            example["tags"] = pad(self.tags.numbers([_START, *sentence.tags, _STOP]), size)
        if self.chars:
            example["chars"] = pad(self._spellings(tokens), size, -1)
        if self.affixes:
            example["affixes"] = pad(self._affix_rows(tokens), size)
        return example
