"""Span scores from test results."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jaxparse import decoders
from jaxparse.parsers.constituency_tests.judging import Judge
from jaxparse.parsers.interface import Batch, Params


class Results(NamedTuple):
    """The tests that were run, and each one's P(real); 0 for the others."""

    run: Bool[Array, "batch start end template"]
    chances: Float[Array, "batch start end template"]

    def scores(self) -> Float[Array, "batch start end"]:
        """Each span's mean over its tests. A span that needs none scores 1."""
        count = self.run.sum(-1)
        return jnp.where(count > 0, self.chances.sum(-1) / jnp.maximum(count, 1), 1.0)


def best_spans(scores: Array, lengths: Array) -> Bool[Array, "batch start end"]:
    """Which spans are in the best tree."""
    return jax.grad(lambda scores: decoders.cyk(scores, lengths).score.sum())(scores) > 0


def run_all(judge: Judge, compact: Params, batch: Batch, key: Array | None = None) -> Results:
    tested = judge.splicer.tested(batch)
    return Results(tested, judge.probabilities(compact, batch, tested, key))
