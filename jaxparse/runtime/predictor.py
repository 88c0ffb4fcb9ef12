"""The one predictor: sentences in, parsed sentences out, for every family."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import compress

import jax
import numpy as np

from jaxparse.data.batching import Batcher, Example
from jaxparse.data.sources import strings
from jaxparse.errors import JaxparseError, require_positive
from jaxparse.io.lines import PathLike
from jaxparse.parsers.interface import Family, Params
from jaxparse.runtime.allocator import Trimmer
from jaxparse.runtime.mesh import data_parallel
from jaxparse.runtime.saved import save_model
from jaxparse.syntax import Sentence
from jaxparse.syntax.sentence import Structure
from jaxparse.text.splitting import split_text

log = logging.getLogger(__name__)

# Input is read, sorted by length and parsed in runs of this many words.
_RUN_WORDS = 100_000
# The cost of a batch on each GPU or TPU.
_ACCELERATOR_BATCH = 8192


class BaseParser(ABC):
    """Text, tokens or sentences in; one result for each sentence out, in order.

    Attributes:
        max_length: Longer sentences are returned unparsed, with a warning that names them.
        structure: The kind of tree that it gives: "constituency" or "dependency".
    """

    structure: Structure = "constituency"

    def __init__(self, max_length: int) -> None:
        self.max_length = max_length
        require_positive(self, "max_length")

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
            Sentence(strings(words, number, "words"), origin=f"sentence {number}")
            for number, words in enumerate(tokens, 1)
        ]
        if tags is not None:
            rows = [strings(row, number, "tags") for number, row in enumerate(tags, 1)]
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

    def _fits(self, sentence: Sentence) -> bool:
        if len(sentence.words) > self.max_length:
            log.warning(
                "%s: not parsed: its %d words are over the limit of %d (max_length)",
                sentence.origin or "a sentence",
                len(sentence.words),
                self.max_length,
            )
        return 0 < len(sentence.words) <= self.max_length

    def _parse_run(self, sentences: list[Sentence]) -> Iterator[Sentence]:
        fits = [self._fits(sentence) for sentence in sentences]
        with closing(self._parse(list(compress(sentences, fits)))) as parsed:
            for sentence, fit in zip(sentences, fits, strict=True):
                yield next(parsed) if fit else sentence

    @abstractmethod
    def _parse(self, sentences: list[Sentence]) -> Generator[Sentence, None, None]:
        """Parses sentences that all have words and are within the limit."""


class Parser(BaseParser):
    """A family with its weights. Get one from `jaxparse.load` or `jaxparse.train`.

    Attributes:
        family: The model's settings, vocabularies and pure functions.
        params: Its weights.
    """

    def __init__(self, family: Family, params: Params, max_length: int | None = None) -> None:
        super().__init__(family.max_length if max_length is None else max_length)
        self.family, self.structure = family, family.structure
        self._placement, self._trim = data_parallel(), Trimmer()
        self._predict = jax.jit(family.predict)
        self.params = params

    @property
    def params(self) -> Params:
        return self._params

    @params.setter
    def params(self, params: Params) -> None:
        self._params = params
        self._placed = jax.device_put(self.family.for_parsing(params), self._placement.weights)

    def save(self, folder: PathLike, *, int8: bool = False) -> None:
        """Writes the model where `jaxparse.load` reads it; with `int8`, at a quarter the size."""
        save_model(folder, self.family, self.params, int8=int8)

    def _parse(self, sentences: list[Sentence]) -> Generator[Sentence, None, None]:
        if forecast := self.family.forecast(sentences):
            log.info("%s", forecast)
        examples = [self.family.encode(sentence) for sentence in sentences]
        with closing(self._rows(self._predict, examples)) as rows:
            yield from map(self.family.decode, sentences, rows)

    def _rows(self, function: Callable, examples: list[Example]) -> Generator[Example, None, None]:
        """Runs `function(weights, batch)`, and yields each example's row as soon as it is due."""
        placement = self._placement
        budget = self.family.cpu_batch if jax.default_backend() == "cpu" else _ACCELERATOR_BATCH
        # Rounding varies with the shape of a batch. With every batch filled up, a sentence
        # alone decides the program that parses it, and so its tree.
        devices = placement.devices
        batcher = Batcher(examples, self.family.cost, budget * devices, devices, shrink=False)

        def run(item: tuple[np.ndarray, Example]) -> tuple[np.ndarray, Example]:
            batch = jax.device_put(item[1], placement.batch)
            return item[0], jax.device_get(function(self._placed, batch))

        # With two batches in flight the device works while the host builds trees. Several
        # devices must all see programs in one order, so they get one thread.
        pool = ThreadPoolExecutor(2 if devices == 1 else 1)
        try:
            results = pool.map(run, sorted(batcher.in_order(), key=lambda item: item[0][0]))
            ready: dict[int, Example] = {}
            for index in range(len(examples)):
                if index not in ready:
                    members, arrays = next(results)
                    self._trim()
                    for row, member in enumerate(members.tolist()):
                        ready[member] = {name: array[row] for name, array in arrays.items()}
                yield ready.pop(index)
        finally:
            pool.shutdown(cancel_futures=True)
