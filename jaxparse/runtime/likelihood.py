"""What a generative parser can say besides trees: how probable a text is."""

import logging
import math
from collections.abc import Iterable

import jax

from jaxparse.data.batching import Example
from jaxparse.data.given import Text, one_sentence
from jaxparse.errors import JaxparseError
from jaxparse.parsers.induction import InducedFamily
from jaxparse.parsers.interface import Batch, Params
from jaxparse.runtime.predictor import Parser
from jaxparse.runtime.scheduler import Task

log = logging.getLogger(__name__)


class GenerativeParser(Parser):
    """A `Parser` of the PCFG or the RNNG family."""

    family: InducedFamily

    def perplexity(self, sentences: Iterable[Text], samples: int = 1000, seed: int = 0) -> float:
        """The perplexity a word, where each sentence's end counts as one and punctuation as none.

        It is exact for a neural PCFG. Otherwise it is estimated by importance sampling, and falls
        towards the true figure as `samples` grows. Sentences under two words are left out.

        Args:
            sentences: Each a string, a list of words or a `Sentence`.
        """
        if isinstance(sentences, str):
            raise JaxparseError("perplexity takes a list of sentences, not one string")
        if not isinstance(samples, int) or samples < 1:
            raise JaxparseError(f"samples must be a positive integer, not {samples!r}")
        examples = []
        for number, given in enumerate(sentences, 1):
            sentence = one_sentence(given, number)
            if len(sentence.words) > self.max_length:
                raise JaxparseError(
                    f"{sentence.origin or f'sentence {number}'}: its {len(sentence.words)} words "
                    f"are over the limit of {self.max_length} (max_length)"
                )
            examples.append(self.family.encode(sentence))
        wanted = [example for example in examples if example["length"] > 1]
        if not wanted:
            raise JaxparseError("perplexity needs a sentence of two words or more")
        if short := len(examples) - len(wanted):
            log.warning("left out %d sentence(s) of under two words", short)

        def estimate(params: Params, batch: Batch) -> dict[str, jax.Array]:
            return {"log": self.family.log_likelihood(params, batch, jax.random.key(seed), samples)}

        def task(example: Example) -> Task[float]:
            (row,) = yield [example]
            return float(row["log"])

        lengths = [int(example["length"]) for example in wanted]
        total = sum(self._run(jax.jit(estimate), zip(lengths, map(task, wanted), strict=True)))
        return math.exp(-total / (sum(lengths) + len(lengths)))
