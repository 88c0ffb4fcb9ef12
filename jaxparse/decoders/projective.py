"""Projective dependency trees, in which no arcs cross, by Eisner's algorithm.

`scores` is `[*batch, n+1, n+1]`, where `*batch` is the shape of `lengths`. Entry `[h, d]` scores
head `h` for dependent `d`, with ROOT at 0, and -inf forbids it. Column 0, the diagonal and
entries past `length` are never read. With `single_root`, ROOT has exactly one dependent. Time
is O(n^3) and memory O(n^2) a sentence, in float32.
"""

from collections.abc import Callable
from functools import partial

import jax
from jax import lax
from jaxtyping import Array, ArrayLike

from jaxparse.decoders import arc_chart, arcs, derivations
from jaxparse.decoders.arcs import ArcTree
from jaxparse.decoders.batches import Integers, single, tree_count, uniforms
from jaxparse.decoders.distribution import Distribution


@partial(jax.jit, static_argnames="single_root")
def eisner(scores: ArrayLike, lengths: Integers, single_root: bool = True) -> ArcTree:
    """Finds each sentence's best projective tree.

    Of tied trees it returns one, always the same. The gradient of `score` is 1 at the tree's
    arcs and 0 elsewhere.
    """
    trees = _distribution(scores, lengths, single_root)
    return single(_find(trees, derivations.best, single_root), trees.lengths)


@partial(jax.jit, static_argnames=("k", "single_root"))
def eisner_k_best(
    scores: ArrayLike, lengths: Integers, k: int, single_root: bool = True
) -> ArcTree:
    """Finds the k best projective trees, best first, on an axis after the batch axes.

    Where there are fewer than k, the rest are padding with score -inf.
    """
    search = partial(derivations.k_best, k=tree_count("k", k))
    return _find(_distribution(scores, lengths, single_root), search, single_root)


@partial(jax.jit, static_argnames=("single_root", "samples"))
def eisner_sample(
    key: Array,
    scores: ArrayLike,
    lengths: Integers,
    single_root: bool = True,
    *,
    samples: int | None = None,
) -> ArcTree:
    """Draws a projective tree with probability proportional to exp(score).

    With `samples`, draws that many independent ones, on an axis after the batch axes.
    """
    trees = _distribution(scores, lengths, single_root)
    noise = uniforms(key, trees.lengths, samples, 2 * (trees.scores.shape[-1] - 1))
    found = _find(trees, derivations.sample, single_root, noise)
    return single(found, trees.lengths) if samples is None else found


@partial(jax.jit, static_argnames="single_root")
def eisner_mbr(scores: ArrayLike, lengths: Integers, single_root: bool = True) -> ArcTree:
    """Finds the projective tree of minimum risk: the one expected to have the most heads right.

    Its `score` is that expected number. It never holds a forbidden arc.
    """
    return eisner(_distribution(scores, lengths, single_root).gains(), lengths, single_root)


@partial(jax.jit, static_argnames="single_root")
def eisner_log_partition(scores: ArrayLike, lengths: Integers, single_root: bool = True) -> Array:
    """Returns `[*batch]`: the log of the sum of exp(score) over all projective trees.

    Its gradient is `eisner_marginals`.
    """
    return _distribution(scores, lengths, single_root).log_partition()


@partial(jax.jit, static_argnames="single_root")
def eisner_marginals(scores: ArrayLike, lengths: Integers, single_root: bool = True) -> Array:
    """Returns each arc's probability of being in the projective tree, shaped like `scores`.

    Padding, forbidden arcs and sentences with no tree left get exactly 0.
    """
    return _distribution(scores, lengths, single_root).marginals()


@partial(jax.jit, static_argnames="single_root")
def eisner_entropy(scores: ArrayLike, lengths: Integers, single_root: bool = True) -> Array:
    """Returns `[*batch]`: the entropy of the projective trees in nats, or 0 if there is none."""
    return _distribution(scores, lengths, single_root).entropy()


@partial(jax.jit, static_argnames="single_root")
def eisner_log_prob(
    scores: ArrayLike, lengths: Integers, heads: Integers, single_root: bool = True
) -> Array:
    """Returns the log-probability of the given trees, or -inf for heads that are no such tree.

    Args:
        heads: `[*batch, ..., n]`; entries past `length` are ignored. Axes after the batch axes,
            such as samples, stay in the result.
    """
    trees = _distribution(scores, lengths, single_root)
    return arcs.log_prob(trees, heads, single_root=single_root, projective=True)


def _distribution(scores: ArrayLike, lengths: Integers, single_root: bool) -> Distribution:
    return arcs.distribution(scores, lengths, arc_chart.SUMS[single_root])


def _find(trees: Distribution, search: Callable, single_root: bool, *noise: Array) -> ArcTree:
    scores = lax.stop_gradient(trees.centred)
    found = arc_chart.find(scores, trees.lengths, *noise, search=search, single_root=single_root)
    return arcs.scored(trees, *found)
