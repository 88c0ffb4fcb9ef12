"""The one predictor: sentences in, parsed sentences out, for every family."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import jax
from flax.errors import FlaxError

from jaxparse.data.batching import ACCELERATOR_BATCH, Example
from jaxparse.draw.heatmap import MOST_WORDS, Heatmap
from jaxparse.errors import JaxparseError
from jaxparse.io.lines import PathLike
from jaxparse.nn.layers import Precision, on_accelerator
from jaxparse.nn.programs import Program
from jaxparse.parsers import family_named
from jaxparse.parsers.interface import Family, Params, Request
from jaxparse.runtime.allocator import Trimmer
from jaxparse.runtime.base import BaseParser
from jaxparse.runtime.mesh import Placement, Shards
from jaxparse.runtime.running_text import split_and_predict
from jaxparse.runtime.saved import save_model
from jaxparse.runtime.scheduler import Scheduler, Task
from jaxparse.syntax import Sentence

log = logging.getLogger(__name__)


class Parser(BaseParser):
    """A family with its weights. Get one from `jaxparse.load` or `jaxparse.train`.

    Attributes:
        family: The model's settings, vocabularies and pure functions.
        params: Its weights.
        singly: Whether it may run a short input a sentence at a time. That is quicker, but rounds
            otherwise than in a batch.
    """

    def __init__(
        self, family: Family, params: Params, max_length: int | None = None, shards: Shards = 1
    ) -> None:
        super().__init__(family.max_length if max_length is None else max_length)
        self.family, self.structure = family, family.structure
        self.hyphens, self.offers = family.hyphens, frozenset(family.offers)
        self._placement, self._trim = Placement.of(shards, local=True), Trimmer()
        # In bfloat16 or int8, rounding is enough to change a tree, so there every batch is filled
        # up, and a sentence alone decides its program.
        alone = not on_accelerator() and self._placement.devices == 1
        self.singly = alone and family.dtype == "float32"
        self._programs: dict[Request, Program] = {}
        self.params = params

    @property
    def params(self) -> Params:
        return self._params

    @params.setter
    def params(self, params: Params) -> None:
        self._params = params
        self._placed = self._placement.put_weights(self.family.for_parsing(params))

    def __reduce__(self) -> tuple:
        """Pickles by content, which is how `datasets` tells whether its cache still holds."""
        family = self.family
        stored = family.name, json.dumps(family.to_json()), family.precision
        return _rebuilt, (type(self), *stored, jax.device_get(self.params), self.max_length)

    def save(self, folder: PathLike, *, int8: bool = False) -> None:
        """Writes the model where `jaxparse.load` reads it; with `int8`, at a quarter the size."""
        save_model(folder, self.family, self.params, int8=int8)

    def attention(self, sentence: Sentence) -> list[Heatmap]:
        """Where the model looks as it parses a sentence. A notebook shows each as a picture."""
        if not 0 < len(self._admit(sentence).words) <= (most := min(MOST_WORDS, self.max_length)):
            raise JaxparseError(
                f"{sentence.where()}: has {len(sentence.words)} words; attention is shown for 1 "
                f"to {most}"
            )
        (parsed,) = self.stream([_settled(sentence)])
        return self.family.attention(self.params, replace(parsed, tags=sentence.tags))

    def _parse(self, sentences: Iterator[Sentence], request: Request) -> Iterator[Sentence]:
        if request not in self._programs:
            family = self.family
            ours = family.__module__.startswith("jaxparse.")
            describe = partial(_description, family, request) if ours else None
            self._programs[request] = Program(partial(family.answer, request=request), describe)
        tasks = ((len(sentence.words), self._task(sentence)) for sentence in sentences)
        repairs = Counter[bool | None]()
        for sentence in chain.from_iterable(self._run(self._programs[request], tasks)):
            repairs[sentence.repaired] += 1
            yield sentence
        if checked := repairs[True] + repairs[False]:
            share = f"{repairs[True] / checked:.1%}"
            log.info("repaired %d of %d outputs (%s)", repairs[True], checked, share)

    def _task(self, sentence: Sentence) -> Task[list[Sentence]]:
        family, spacing = self.family, sentence.spacing
        found: list[tuple[Sentence, Any]] = [(sentence, None)]
        if spacing and spacing.running and "starts" in self.offers and not sentence.fixed:
            found = yield from split_and_predict(family, sentence, self.max_length)
        elif 0 < len(sentence.words) <= self.max_length:
            found = [(sentence, (yield [family.encode(sentence)])[0])]
        return [
            family.decode(_settled(each), row) if self._fits(each) else _settled(each)
            for each, row in found
        ]

    def _run[Result](
        self, function: Callable, tasks: Iterable[tuple[int, Task[Result]]]
    ) -> Iterator[Result]:
        """Answers the tasks' examples with `function(weights, batch)`."""
        placement = self._placement

        def run(batch: Example) -> Example:
            self._trim()
            try:
                return jax.device_get(function(self._placed, placement.put_batch(batch)))
            except FlaxError as error:
                cause = str(error).partition(" (http")[0]
                raise JaxparseError(
                    f"the model's weights do not fit its settings: {cause}"
                ) from None

        budget = ACCELERATOR_BATCH if on_accelerator() else self.family.cpu_batch
        scheduler = Scheduler(run, self.family.cost, budget, placement.devices, self.singly)
        return scheduler.results(tasks)


def _description(family: Family, request: Request) -> str:
    return repr((family.name, family.to_json(), family.precision, family.dtype, request))


def _rebuilt(
    kind: type[Parser], name: str, stored: str, precision: Precision, params: Params, limit: int
) -> Parser:
    return kind(family_named(name).from_json(json.loads(stored), precision), params, limit)


def _settled(sentence: Sentence) -> Sentence:
    """The sentence as one that no parser will split again."""
    if sentence.spacing and sentence.spacing.running:
        return replace(sentence, spacing=sentence.spacing._replace(running=False))
    return sentence
