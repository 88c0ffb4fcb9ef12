"""A pruned parse: an optimistic search that tests only the spans that could be in the tree.

The first test goes to half the spans, like the black squares of a chessboard. Constituents
share their edges with other spans that pass, so that gives every span an estimate. Each round
then finds the best tree with a bonus for what is still uncertain, and tests its spans further.
"""

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array

from jaxparse.parsers.constituency_tests.judging import Judge
from jaxparse.parsers.constituency_tests.scoring import Results, best_spans
from jaxparse.parsers.interface import Batch, Params

# Chosen on development data, for agreement with the trees of a full parse.
_TESTS_A_ROUND = 2
_ROUNDS, _ROUNDS_A_WORD = 4, 0.18
_BONUS = 0.7  # For an untested span in the first round. It falls to 0 by the last.
_PRIOR_TESTS = 1.5  # What the guess from a span's edges is worth.
_PRIOR_SCALE = 0.5


def _estimate(results: Results, tested: Array) -> tuple[Array, Array]:
    """Each span's likely score, which is exact once all its tests are run, and the doubt left."""
    count, total = results.run.sum(-1), results.chances.sum(-1)
    squares, seen = jnp.square(total / jnp.maximum(count, 1)), count > 0
    by_start, by_end = (
        (squares.sum(axis, keepdims=True) + 0.02) / (seen.sum(axis, keepdims=True) + 1)
        for axis in (2, 1)
    )
    prior = _PRIOR_SCALE * (by_start * by_end) ** 0.25
    left = (tested.sum(-1) - count) / jnp.maximum(tested.sum(-1), 1)
    weight = _PRIOR_TESTS * left
    scores = jnp.where(tested.any(-1), (total + weight * prior) / (count + weight), 1.0)
    return scores, left / jnp.sqrt(count + 1)


def search(judge: Judge, compact: Params, batch: Batch) -> tuple[Results, Array]:
    """Returns the tests that were run, and the estimated span scores."""
    tested, lengths = judge.splicer.tested(batch), batch["length"]
    order = np.argsort([test.rank for test in judge.splicer.config.tests], kind="stable")
    rounds = jnp.ceil(_ROUNDS + _ROUNDS_A_WORD * lengths)[:, None, None]

    def next_tests(left: Array, spans: Array, count: int) -> Array:
        places = left[..., order].cumsum(-1)[..., order.argsort()]
        return left & (places <= count) & spans[..., None]

    def one_round(state: tuple[Array, Results, Array]) -> tuple[Array, Results, Array]:
        number, results, wanted = state
        chances = results.chances + judge.probabilities(compact, batch, wanted)
        results = Results(results.run | wanted, chances)
        scores, doubt = _estimate(results, tested)
        promising = best_spans(scores + _BONUS * (1 - number / rounds) * doubt, lengths)
        wanted = next_tests(tested & ~results.run, promising & (number < rounds), _TESTS_A_ROUND)
        return number + 1, results, wanted

    _, start, end = jnp.indices(tested.shape[:3], sparse=True)
    screened = ((start + end) % 2 == 0) | (end == lengths[:, None, None])
    nothing = Results(jnp.zeros_like(tested), jnp.zeros(tested.shape, jnp.float32))
    first = jnp.int32(0), nothing, next_tests(tested, screened, 1)
    _, results, _ = lax.while_loop(lambda state: state[0] <= rounds.max(), one_round, first)
    return results, _estimate(results, tested)[0]
