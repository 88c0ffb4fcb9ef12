"""What a constituency-test parser can say besides trees: how grammatical, and why."""

import logging
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxparse.data.given import Text, one_sentence
from jaxparse.errors import JaxparseError
from jaxparse.parsers.constituency_tests import TestsParser
from jaxparse.parsers.interface import Batch, Params, Request
from jaxparse.runtime.predictor import Parser
from jaxparse.runtime.scheduler import Task
from jaxparse.syntax import Sentence

log = logging.getLogger(__name__)

# The parser says how long each run of this many sentences will take.
_FORECAST_SENTENCES = 5000


class Verdict(NamedTuple):
    """A test sentence, as the judge reads it, and its P(real)."""

    text: str
    score: float


class Explanation(NamedTuple):
    """A span's words, and the tests that apply to it. `print` lays them out."""

    span: str
    tests: list[Verdict]

    @property
    def score(self) -> float:
        return float(np.mean([test.score for test in self.tests]))

    def __str__(self) -> str:
        rows = [f"{self.score:.3f}  [{self.span}]"]
        return "\n".join(rows + [f"  {test.score:.3f}  {test.text}" for test in self.tests])


class JudgingParser(Parser):
    """A `Parser` of the constituency-test family."""

    family: TestsParser

    def grammaticality(self, sentences: Iterable[Text]) -> list[float]:
        """P(real) for each sentence, given as a string, a list of words or a `Sentence`."""
        if isinstance(sentences, str):
            raise JaxparseError("grammaticality takes a list of sentences, not one string")
        texts = []
        for number, given in enumerate(sentences, 1):
            texts.append(self.family.forms(one_sentence(given, number)))
            if not texts[-1]:
                raise JaxparseError(f"sentence {number}: has no words to judge: {given!r:.80}")
        return self._judged(texts)

    def explain(self, sentence: Text, start: int, end: int) -> Explanation:
        """Puts the tests to tokens `start` to `end - 1` of a sentence."""
        whole, splicer = one_sentence(sentence, 1), self.family.judge.splicer
        kept, forms = self.family.kept(whole), self.family.forms(whole)
        first, last = np.searchsorted(kept, [start, end]).tolist()
        if not 0 <= start < end <= len(whole.words) or first == last:
            raise JaxparseError(f"({start}, {end}) is no span of words in {whole.words!r:.200}")
        batch = {name: array[None] for name, array in self.family.encode(whole).items()}
        templates = np.flatnonzero(splicer.applies(batch)[0, first, last]).tolist()
        texts = [splicer.words(forms, first, last, template) for template in templates]
        tests = list(map(Verdict, map(" ".join, texts), self._judged(texts), strict=True))
        return Explanation(" ".join(whole.words[start:end]), tests)

    def _parse(self, sentences: Iterator[Sentence], request: Request) -> Iterator[Sentence]:
        while run := list(islice(sentences, _FORECAST_SENTENCES)):
            if text := self.family.forecast(
                [s for s in run if 0 < len(s.words) <= self.max_length]
            ):
                log.info("%s", text)
            yield from super()._parse(iter(run), request)

    @cached_property
    def _judge(self) -> Any:
        def chances(params: Params, batch: Batch) -> dict[str, jax.Array]:
            logits = self.family.judge.logits(params, *self.family.text_inputs(batch))
            return {"chance": jax.nn.sigmoid(logits)}

        return jax.jit(chances)

    def _judged(self, texts: list[list[str]]) -> list[float]:
        def task(words: list[str]) -> Task[float]:
            (row,) = yield [self.family.encode_texts(words)]
            return float(row["chance"])

        return list(self._run(self._judge, ((len(words), task(words)) for words in texts)))
