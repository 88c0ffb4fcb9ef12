"""Words to the subword pieces of a pretrained encoder."""

from functools import lru_cache
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer
from tokenizers.models import WordPiece

from jaxparse.errors import JaxparseError

MAX_WORD_PIECES = 32
"""The encoder sees at most this many pieces of one word: those at its two ends."""


def shorten(pieces: list[int], most: int) -> list[int]:
    """A word's pieces, less any over `most`, which go from its middle."""
    if len(pieces) <= most:
        return pieces
    return pieces[: (most + 1) // 2] + pieces[len(pieces) - most // 2 :]


class Pieces(NamedTuple):
    """A sentence as an encoder reads it.

    Attributes:
        ids: The pieces, in consecutive windows that each have their own start and stop piece.
            Every window but the last is full.
        words: The word that each piece is part of, from 1; 0 for a start or stop piece.
        ends: `[n+2, 2]`: the places in `ids` of the first and last piece of START, of each
            word, and of STOP.
    """

    ids: np.ndarray
    words: np.ndarray
    ends: np.ndarray


class Subwords:
    """Encodes word by word, with a cache. Every word gets a piece, and none a special one.

    Args:
        definition: The text of a `tokenizer.json`.
        window: The most pieces that the encoder reads at once.
    """

    def __init__(self, definition: str, window: int) -> None:
        self.window = window
        self.tokenizer = tokenizer = Tokenizer.from_str(definition)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # "[SEP]" in a sentence is an ordinary word.
        self.start, self.stop = tokenizer.encode("").ids
        added = tokenizer.get_added_tokens_decoder()
        self._special = {number for number, token in added.items() if token.special}
        unknown = (tokenizer.token_to_id(name) for name in ("[UNK]", "<unk>"))
        self.unknown = next((number for number in unknown if number is not None), self.stop)
        self.of_word = lru_cache(maxsize=200_000)(self._of_word)

    def _of_word(self, word: str, *, first: bool = False) -> list[int]:
        # RoBERTa marks a word by the space before it, which a text's first word lacks.
        ids = self.tokenizer.encode(word if first else " " + word, add_special_tokens=False).ids
        ids = shorten(ids, MAX_WORD_PIECES)
        return [
            self.unknown if piece in self._special else piece for piece in ids or [self.unknown]
        ]

    def unreachable(self) -> list[int]:
        """The pieces of a WordPiece vocabulary that no text gives, as it is always split there."""
        tokenizer = self.tokenizer
        if not isinstance(tokenizer.model, WordPiece) or not tokenizer.pre_tokenizer:
            return []
        normalise = tokenizer.normalizer.normalize_str if tokenizer.normalizer else str
        prefix, added = (
            tokenizer.model.continuing_subword_prefix,
            tokenizer.get_added_tokens_decoder(),
        )
        found = []
        for piece, number in tokenizer.get_vocab().items():
            text = "a" + piece.removeprefix(prefix) if piece.startswith(prefix) else piece
            if (
                number not in added
                and tokenizer.pre_tokenizer.pre_tokenize_str(normalise(text))[1:]
            ):
                found.append(number)
        return sorted(found)

    def of_sentence(self, words: list[str]) -> list[int]:
        """What the tokenizer gives for the words joined by spaces, in one window.

        If they outrun it, the longest words lose pieces from their middles.
        """
        of_words = [self.of_word(words[0], first=True), *map(self.of_word, words[1:])]
        most = MAX_WORD_PIECES
        while most > 1 and sum(map(len, of_words)) + 2 > self.window:
            most -= 1
            of_words = [shorten(pieces, most) for pieces in of_words]
        if len(words) + 2 > self.window:
            raise JaxparseError(
                f"the {len(words)} words from {' '.join(words[:6])!r} on outrun the encoder's "
                f"{self.window} pieces"
            )
        return [self.start, *chain.from_iterable(of_words), self.stop]

    def encode(self, words: list[str]) -> Pieces:
        """Splits a sentence that outruns the encoder into windows that overlap by half or more."""
        of_words = [self.of_word(word) for word in words]
        sizes = [len(pieces) for pieces in of_words]
        edges = np.array([0, *accumulate(sizes)])
        ids = np.array([self.start, *chain.from_iterable(of_words), self.stop])
        owners = np.repeat([0, *range(1, len(words) + 1), 0], [1, *sizes, 1])
        ends = np.empty((len(words) + 2, 2), np.int32)
        ends[0], ends[1:-1, 0], ends[1:-1, 1], ends[-1] = 0, edges[:-1] + 1, edges[1:], len(ids) - 1
        if len(ids) <= self.window:
            return Pieces(ids, owners, ends)

        spare = len(ids) - self.window
        shifts = np.linspace(0, spare, 1 - (-spare // (self.window // 2))).round().astype(int)
        sources = shifts[:, None] + np.arange(self.window)
        sources[:, 0], sources[:, -1] = 0, len(ids) - 1
        # Read each piece from the window in which it has the most context.
        nearest = np.abs(ends[..., None] - (shifts + (self.window - 1) / 2)).argmin(-1)
        ends = nearest * self.window + ends - shifts[nearest]
        return Pieces(ids[sources].ravel(), owners[sources].ravel(), ends)
