"""How many tests a job holds and how long they will take, before any is run."""

import timeit
from datetime import timedelta
from functools import cache, partial

import jax
import jax.numpy as jnp
import numpy as np

from jaxparse.nn.packed import weights_a_piece
from jaxparse.parsers.constituency_tests.judging import Judge

_WORTH_SAYING = 10_000
# Measured: matrix products take this share of the time, and pruning leaves this share of tests.
_IN_PRODUCTS, _LEFT_BY_PRUNING = 0.75, 0.2


@cache
def _seconds_a_weight(dim: int, pieces: int, dtype: str) -> float:
    """The time that this device takes to multiply one piece by one weight."""
    rows, kernel = jnp.ones((pieces, dim), dtype), jnp.ones((dim, 4 * dim), dtype)
    sums = jnp.int32 if dtype == "int8" else jnp.float32
    run = partial(jnp.matmul, rows, kernel, preferred_element_type=sums)
    seconds = min(timeit.repeat(lambda: run().block_until_ready(), number=1, repeat=10))
    return seconds / (pieces * 4 * dim * dim)


def forecast(judge: Judge, sentences: list[list[str]]) -> str | None:
    """A line for the log, unless the job is short."""
    config, subwords, shape = judge.splicer.config, judge.splicer.subwords, judge.model.bert.shape
    words = np.array([len(sentence) for sentence in sentences])
    spans = np.maximum(words * (words - 1) // 2 - 1, 0)
    tests = spans * len(config.tests) * (_LEFT_BY_PRUNING if config.pruned else 1)
    if tests.sum() < _WORTH_SAYING:
        return None
    # On average a test is about as long as its sentence.
    pieces = tests @ [2 + sum(len(subwords.of_word(word)) for word in s) for s in sentences]
    seconds = (
        pieces * weights_a_piece(shape) * _seconds_a_weight(shape.dim, judge.chunk, judge.dtype)
    )
    wait = timedelta(seconds=round(seconds / _IN_PRODUCTS / jax.local_device_count()))
    return f"{len(sentences):,} sentences need about {tests.sum():,.0f} tests; expect about {wait}"
