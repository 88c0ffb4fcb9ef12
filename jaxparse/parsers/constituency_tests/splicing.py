"""Test sentences as subword ids, spliced on the device from the pieces of their words.

A sentence's words and the templates' own words form one table, and a test is a few runs of it.
Tests are numbered along a grid of `[sentence, start, end, template]`.
"""

from itertools import chain
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from jaxparse.data.batching import Example, bucket, pad
from jaxparse.data.subwords import MAX_WORD_PIECES, Subwords, shorten
from jaxparse.errors import JaxparseError
from jaxparse.parsers.constituency_tests.config import SLOTS, TestsConfig
from jaxparse.parsers.interface import Batch

# Padding costs no encoder work here, so sentences come in two shapes: up to this many pieces in
# a test, and up to the encoder's limit.
_SHORT = 128
_UNUSED = len(SLOTS)


class Runs(NamedTuple):
    """Test sentences, each as runs of its sentence's table of pieces."""

    sentence: Int[Array, "*test"]
    start: Int[Array, "*test run"]
    size: Int[Array, "*test run"]


class Splicer:
    """Builds the tests of a config for one tokenizer."""

    def __init__(self, config: TestsConfig, subwords: Subwords) -> None:
        self.config, self.subwords = config, subwords
        self._punctuation = frozenset(config.punctuation.split())
        templates = [test.text.split() for test in config.tests]
        literals = sorted({item for items in templates for item in items} - set(SLOTS))
        self._literals = self._table(literals, MAX_WORD_PIECES)
        # Each template as numbers: the slots, nothing, then the literal words.
        names, most = [*SLOTS, None, *literals], max(map(len, templates))
        self._items = np.stack([pad([*map(names.index, t)], most, _UNUSED) for t in templates])
        # A test has at most this many copies of a word, and this many pieces of its own.
        self._repeats = max(items.count(slot) for items in templates for slot in SLOTS)
        item_sizes = np.pad(self._literals["sizes"], (_UNUSED + 1, 0))
        self._added = int(item_sizes[self._items].sum(1).max())

    def _table(self, words: list[str], most: int) -> Example:
        """Each word's pieces, and the ones it has when it opens a sentence."""
        inner = [shorten(self.subwords.of_word(word), most) for word in words]
        opening = [shorten(self.subwords.of_word(word, first=True), most) for word in words]
        padded = [pad(pieces, MAX_WORD_PIECES) for pieces in opening]
        return {
            "pieces": np.fromiter(chain.from_iterable(inner), np.int32),
            "sizes": np.fromiter(map(len, inner), np.int32),
            "openings": np.array(padded, np.int32).reshape(-1, MAX_WORD_PIECES),
            "opening_sizes": np.fromiter(map(len, opening), np.int32),
        }

    def encode(self, words: list[str], origin: str) -> Example:
        """Host: the padded arrays of the words that the judge reads.

        If a test would outrun the encoder, the longest words lose pieces from their middles.
        """
        window = self.subwords.window
        for most in range(MAX_WORD_PIECES, 0, -1):
            table = self._table(words, most)
            extra = [part["opening_sizes"] - part["sizes"] for part in (table, self._literals)]
            longest = 2 + self._repeats * len(table["pieces"]) + self._added
            if (longest := longest + np.concatenate(extra).max(initial=0)) <= window:
                break
        else:
            raise JaxparseError(
                f"{origin}: tests on its {len(words)} words outrun the encoder's {window} pieces"
            )
        short = longest <= _SHORT and len(words) <= _SHORT // 2
        slots = _SHORT // 2 if short else max(bucket(len(words)), _SHORT)
        table["is_word"] = np.array([word not in self._punctuation for word in words], np.int32)
        sizes = dict.fromkeys(table, slots) | {"pieces": min(_SHORT, window) if short else window}
        padded = {name: pad(array, sizes[name]) for name, array in table.items()}
        return padded | {"length": np.array(len(words), np.int32)}

    def grid(self, batch: Batch) -> tuple[int, int, int, int]:
        rows, slots = batch["sizes"].shape
        return rows, slots + 1, slots + 1, len(self.config.tests)

    def applies(self, batch: Batch) -> Bool[Array, "batch start end template"]:
        """Which tests can be put to which spans, whether or not the parser needs them."""
        _, start, end, _ = jnp.indices(self.grid(batch), sparse=True)
        length = batch["length"][:, None, None, None]
        needs = np.array([test.needs for test in self.config.tests])
        lacking = ((needs == "before") & (start == 0)) | ((needs == "after") & (end == length))
        return (start < end) & (end <= length) & ~lacking

    def tested(self, batch: Batch) -> Bool[Array, "batch start end template"]:
        """The tests that apply, less those on the whole sentence or on fewer than two words."""
        _, start, end, _ = jnp.indices(self.grid(batch), sparse=True)
        words = _edges(batch["is_word"])
        several = (words[:, None, :] - words[:, :, None] > 1)[..., None]
        return self.applies(batch) & several & (end - start < batch["length"][:, None, None, None])

    def runs(self, batch: Batch, tests: Int[Array, " test"]) -> Runs:
        """The test sentences with these numbers on the flattened grid."""
        row, start, end, template = jnp.unravel_index(tests, self.grid(batch))
        slots, length = batch["sizes"].shape[1], batch["length"][row]
        places, is_word = jnp.arange(slots + 1), jnp.pad(batch["is_word"], ((0, 0), (0, 1))) > 0
        next_word = jax.lax.cummin(jnp.where(is_word, places, slots), 1, reverse=True)[row, start]
        last_word = jnp.where(is_word, places + 1, 0).max(1)[row]
        trim = jnp.array([test.trim for test in self.config.tests])[template]
        own_start = jnp.where(trim, jnp.minimum(next_word, end), start)
        stop = jnp.where(trim, jnp.maximum(last_word, end), length)

        # Runs of words. The table has the sentence's slots, then the literal words.
        item = jnp.asarray(self._items)[template]
        literal, cases = slots + item - _UNUSED - 1, [item == slot for slot in range(_UNUSED + 1)]
        start, own_start, end, stop = (place[:, None] for place in (start, own_start, end, stop))
        low = jnp.select(cases, [0, own_start, end, 0], literal)
        high = jnp.select(cases, [start, end, stop, 0], literal + 1)
        opens = (high > low) & ((high > low).cumsum(1) == 1)
        first = jnp.where(opens, low, 0).sum(1)

        # Runs of pieces: START, the first word as it opens a sentence, the rest, STOP.
        edges = _edges(self._joined(batch, "sizes"))
        begins, ends = edges[row[:, None], low + opens], edges[row[:, None], high]
        inner = batch["pieces"].shape[1] + len(self._literals["pieces"])
        opening_size = self._joined(batch, "opening_sizes")[row, first] * opens.any(1)
        one = jnp.ones_like(row)
        starts = [inner * one, inner + 2 + first * MAX_WORD_PIECES, begins, inner + one]
        sizes = [one, opening_size, ends - begins, one]
        return Runs(row, jnp.column_stack(starts), jnp.column_stack(sizes))

    def _piece_table(self, batch: Batch) -> Array:
        """For each sentence: its pieces, the literals', START and STOP, then every opening."""
        joined, own = self._joined(batch, "pieces"), batch["sizes"].sum(1, keepdims=True)
        rows, places = len(joined), jnp.arange(joined.shape[1])
        # The literals' pieces follow the sentence's directly, as their sizes do.
        sources = jnp.where(places < own, places, places - own + batch["pieces"].shape[1])
        inner = jnp.take_along_axis(joined, sources, 1, mode="clip")
        specials = jnp.broadcast_to(jnp.array([self.subwords.start, self.subwords.stop]), (rows, 2))
        openings = self._joined(batch, "openings").reshape(rows, -1)
        return jnp.concat([inner, specials, openings], axis=1)

    def pieces(self, batch: Batch, runs: Runs, test: Array, position: Array) -> Array:
        """The piece at each given position of each given test among `runs`."""
        edges = _edges(runs.size)[test]
        within = (edges[:, :-1] <= position[:, None]) & (position[:, None] < edges[:, 1:])
        place = position + jnp.where(within, runs.start[test] - edges[:, :-1], 0).sum(1)
        return self._piece_table(batch).at[runs.sentence[test], place].get(mode="clip")

    def _joined(self, batch: Batch, name: str) -> Array:
        literals = self._literals[name]
        shared = jnp.broadcast_to(literals, (len(batch["length"]), *literals.shape))
        return jnp.concat([batch[name], shared], axis=1)

    def words(self, words: list[str], start: int, end: int, template: int) -> list[str]:
        """Host: one test sentence, for people to read."""
        test = self.config.tests[template]
        span, after = words[start:end], words[end:]
        while test.trim and span and span[0] in self._punctuation:
            span.pop(0)
        while test.trim and after and after[-1] in self._punctuation:
            after.pop()
        slots = dict(zip(SLOTS, (words[:start], span, after), strict=True))
        return [word for item in test.text.split() for word in slots.get(item, [item])]


def _edges(sizes: Array) -> Array:
    return jnp.pad(jnp.cumsum(sizes, axis=1), ((0, 0), (1, 0)))
