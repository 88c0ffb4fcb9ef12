"""The one predictor: sentences in, parsed sentences out, for every family."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from flax.traverse_util import path_aware_map

from jaxparse.data.batching import Batcher, Example
from jaxparse.errors import JaxparseError, require_positive
from jaxparse.io.lines import PathLike
from jaxparse.nn.layers import Precision
from jaxparse.parsers.interface import Family, Params
from jaxparse.runtime.mesh import data_parallel
from jaxparse.runtime.saved import load_model, save_model
from jaxparse.syntax import Sentence
from jaxparse.text.splitting import split_text

log = logging.getLogger(__name__)

# Input is read, sorted by length and parsed in runs of this many words.
_RUN_WORDS = 100_000
# The cost of a batch on each device. On a CPU larger ones gain little, and slow a short call.
_CPU_BATCH, _ACCELERATOR_BATCH = 256, 8192


class Parser:
    """A family with its weights. Get one from `jaxparse.load` or `jaxparse.train`.

    Attributes:
        family: The model's settings, vocabularies and pure functions.
        params: Its weights.
        max_length: Longer sentences are returned unparsed, with a warning that names them.
    """

    def __init__(self, family: Family, params: Params, max_length: int | None = None) -> None:
        self.family = family
        self.max_length = family.max_length if max_length is None else max_length
        require_positive(self, "max_length")
        self._placement = data_parallel()
        self._predict = jax.jit(family.predict)
        self.params = params

    @property
    def params(self) -> Params:
        return self._params

    @params.setter
    def params(self, params: Params) -> None:
        def place(path: tuple, array: np.ndarray) -> jax.Array:
            # Kernels are cast once here instead of once a batch.
            dtype = self.family.dtype if path[-1] == "kernel" else array.dtype
            return jax.device_put(array.astype(jnp.dtype(dtype)), self._placement.weights)

        self._params, self._placed = params, path_aware_map(place, params)

    def parse(self, text: str) -> list[Sentence]:
        """Splits running text into sentences and words, and parses them."""
        if not isinstance(text, str):
            raise JaxparseError("parse takes one string; for lists of words use parse_tokens")
        lines = text.removeprefix("\ufeff").split("\n")
        return list(self.stream(split_text(lines, "the text")))

    def parse_tokens(
        self, tokens: Iterable[Sequence[str]], tags: Iterable[Sequence[str]] | None = None
    ) -> list[Sentence]:
        """Parses sentences that are lists of words. Given tags are kept, not predicted."""
        sentences = [
            Sentence(_strings(words, number, "words"), origin=f"sentence {number}")
            for number, words in enumerate(tokens, 1)
        ]
        if tags is not None:
            rows = [_strings(row, number, "tags") for number, row in enumerate(tags, 1)]
            if [len(row) for row in rows] != [len(sentence.words) for sentence in sentences]:
                raise JaxparseError("tags must hold one tag for each word of each sentence")
            sentences = [replace(s, tags=row) for s, row in zip(sentences, rows, strict=True)]
        return list(self.stream(sentences))

    def stream(self, sentences: Iterable[Sentence]) -> Iterator[Sentence]:
        """Yields one result a sentence, in order. The model never sees a gold structure."""
        run: list[Sentence] = []
        words = 0
        for sentence in sentences:
            run.append(sentence.bare())
            words += len(sentence.words) + 1
            if words >= _RUN_WORDS:
                yield from self._parse_run(run)
                run, words = [], 0
        yield from self._parse_run(run)

    def save(self, folder: PathLike, *, int8: bool = False) -> None:
        """Writes the model where `jaxparse.load` reads it; with `int8`, at a quarter the size."""
        save_model(folder, self.family, self.params, int8=int8)

    def _fits(self, sentence: Sentence) -> bool:
        if len(sentence.words) > self.max_length:
            log.warning(
                "%s: not parsed: its %d words are over the limit of %d (max_length)",
                sentence.origin or "a sentence",
                len(sentence.words),
                self.max_length,
            )
        return 0 < len(sentence.words) <= self.max_length

    def _parse_run(self, sentences: list[Sentence]) -> list[Sentence]:
        family, placement = self.family, self._placement
        places = [index for index, sentence in enumerate(sentences) if self._fits(sentence)]
        examples = [family.encode(sentences[index]) for index in places]
        budget = _CPU_BATCH if jax.default_backend() == "cpu" else _ACCELERATOR_BATCH
        # Rounding varies with the shape of a batch. With every batch filled up, a sentence
        # alone decides the program that parses it, and so its tree.
        devices = placement.devices
        batcher = Batcher(examples, family.cost, budget * devices, devices, shrink=False)

        def run(item: tuple[np.ndarray, Example]) -> tuple[np.ndarray, Example]:
            batch = jax.device_put(item[1], placement.batch)
            return item[0], jax.device_get(self._predict(self._placed, batch))

        # With two batches in flight the device works while the host builds trees. Several
        # devices must all see programs in one order, so they get one thread.
        pool = ThreadPoolExecutor(2 if placement.devices == 1 else 1)
        try:
            for members, arrays in pool.map(run, batcher.in_order()):
                for row, member in enumerate(members):
                    own = {name: array[row] for name, array in arrays.items()}
                    sentences[places[member]] = family.decode(sentences[places[member]], own)
        finally:
            pool.shutdown(cancel_futures=True)
        return sentences


def _strings(items: Sequence[str], number: int, name: str) -> list[str]:
    if isinstance(items, str) or not all(isinstance(item, str) and item for item in items):
        raise JaxparseError(
            f"sentence {number}: {name} must be a list of non-empty strings, not {items!r:.80}"
        )
    return list(items)


def load(
    model: PathLike = "en", *, precision: Precision = "auto", max_length: int | None = None
) -> Parser:
    """Loads a parser.

    Args:
        model: A shipped name, a folder, or a Hugging Face repository id.
        precision: The dtype of matrix products. "auto" is bfloat16 where the device has it.
        max_length: The most words in a sentence, if not the family's own limit.
    """
    return Parser(*load_model(model, precision), max_length)
