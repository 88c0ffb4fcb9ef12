"""Span scores from test results, with every test or with only the promising ones."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float

from jaxparse import decoders
from jaxparse.parsers.constituency_tests.judging import Judge
from jaxparse.parsers.interface import Batch, Params

# In each round of a pruned parse, what a span gains for not having been tested in full.
_OPTIMISM = (0.3, 0.2, 0.1)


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


def run_tests(
    judge: Judge,
    compact: Params,
    batch: Batch,
    key: Array | None = None,
    insist: Array | None = None,
) -> Results:
    """Runs the tests of a batch. A pruned parse also runs all those on the spans in `insist`."""
    config, tested = judge.splicer.config, judge.splicer.tested(batch)
    if not config.pruned:
        return Results(tested, judge.probabilities(compact, batch, tested, key))

    def one_round(state: tuple[Results, Array], plan: tuple[Array, Array]) -> tuple:
        (results, wanted), (number, optimism) = state, plan
        own_key = None if key is None else jax.random.fold_in(key, number)
        chances = results.chances + judge.probabilities(compact, batch, wanted, own_key)
        results = Results(results.run | wanted, chances)
        left = tested & ~results.run
        promising = best_spans(results.scores() + optimism * left.any(-1), batch["length"])
        return (results, left & promising[..., None]), None

    screens = tested & jnp.array([test.screens for test in config.tests])
    unscreened = ~screens.any(-1) if insist is None else ~screens.any(-1) | insist
    nothing = Results(jnp.zeros_like(tested), jnp.zeros(tested.shape, jnp.float32))
    plan = jnp.arange(len(_OPTIMISM) + 1), jnp.array([*_OPTIMISM, 0.0])
    return lax.scan(one_round, (nothing, screens | (tested & unscreened[..., None])), plan)[0][0]
