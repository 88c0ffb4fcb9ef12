"""Any dependency tree, crossing arcs allowed: spanning trees of the graph of words.

`scores` is `[*batch, n+1, n+1]`, where `*batch` is the shape of `lengths`. Entry `[h, d]` scores
head `h` for dependent `d`, with ROOT at 0, and -inf forbids it. Column 0, the diagonal and
entries past `length` are never read. With `single_root`, ROOT has exactly one dependent. The
best tree takes O(n^2) time and the rest O(n^3). Memory is O(n^2) a sentence.
"""

from functools import partial

import jax
from jax import lax
from jaxtyping import Array, ArrayLike

from jaxparse.decoders import arcs, edmonds, elimination, laplacian, lawler
from jaxparse.decoders.arcs import ArcTree
from jaxparse.decoders.batches import Integers, single, tree_count, uniforms
from jaxparse.decoders.distribution import Distribution, differentiable

_SUMS = {
    single_root: differentiable(
        partial(elimination.sums, single_root=single_root),
        shortcut=partial(laplacian.sums, single_root=single_root),
    )
    for single_root in (False, True)
}


@partial(jax.jit, static_argnames="single_root")
def mst(scores: ArrayLike, lengths: Integers, single_root: bool = True) -> ArcTree:
    """Finds each sentence's best tree, by Chu-Liu-Edmonds.

    Of tied trees it returns one, always the same. The gradient of `score` is 1 at the tree's
    arcs and 0 elsewhere.
    """
    trees = _distribution(scores, lengths, single_root)
    heads = edmonds.best(lax.stop_gradient(trees.scores), trees.lengths, single_root=single_root)
    return arcs.scored(
        trees, heads, (arcs.root_count(trees.lengths, heads) <= 1) | (not single_root)
    )


@partial(jax.jit, static_argnames=("k", "single_root"))
def mst_k_best(scores: ArrayLike, lengths: Integers, k: int, single_root: bool = True) -> ArcTree:
    """Finds the k best trees, best first, on an axis after the batch axes, in O(k n^3) time.

    Where there are fewer than k, the rest are padding with score -inf.
    """
    trees, best = _distribution(scores, lengths, single_root), partial(mst, single_root=single_root)
    centred = lax.stop_gradient(trees.centred)
    found = lawler.k_best(centred, trees.lengths, best=best, k=tree_count("k", k))
    return arcs.scored(trees, *found)


@partial(jax.jit, static_argnames=("single_root", "samples"))
def mst_sample(
    key: Array,
    scores: ArrayLike,
    lengths: Integers,
    single_root: bool = True,
    *,
    samples: int | None = None,
) -> ArcTree:
    """Draws a tree with probability proportional to exp(score), in a fixed number of steps.

    With `samples`, draws that many independent ones, on an axis after the batch axes.
    """
    trees = _distribution(scores, lengths, single_root)
    n = trees.scores.shape[-1] - 1
    noise = uniforms(key, trees.lengths, samples, n, n)
    centred = lax.stop_gradient(trees.centred)
    drawn = elimination.sample(centred, trees.lengths, noise, single_root=single_root)
    found = arcs.scored(trees, *drawn)
    return single(found, trees.lengths) if samples is None else found


@partial(jax.jit, static_argnames="single_root")
def mst_mbr(scores: ArrayLike, lengths: Integers, single_root: bool = True) -> ArcTree:
    """Finds the tree of minimum risk: the one expected to have the most heads right.

    Its `score` is that expected number. It never holds a forbidden arc.
    """
    return mst(_distribution(scores, lengths, single_root).gains(), lengths, single_root)


@partial(jax.jit, static_argnames="single_root")
def mst_log_partition(scores: ArrayLike, lengths: Integers, single_root: bool = True) -> Array:
    """Returns `[*batch]`: the log of the sum of exp(score) over all trees.

    Its gradient is `mst_marginals`.
    """
    return _distribution(scores, lengths, single_root).log_partition()


@partial(jax.jit, static_argnames="single_root")
def mst_marginals(scores: ArrayLike, lengths: Integers, single_root: bool = True) -> Array:
    """Returns each arc's probability of being in the tree, shaped like `scores`.

    Padding, forbidden arcs and sentences with no tree left get exactly 0.
    """
    return _distribution(scores, lengths, single_root).marginals()


@partial(jax.jit, static_argnames="single_root")
def mst_entropy(scores: ArrayLike, lengths: Integers, single_root: bool = True) -> Array:
    """Returns `[*batch]`: the entropy of the trees in nats, or 0 if there is none."""
    return _distribution(scores, lengths, single_root).entropy()


@partial(jax.jit, static_argnames="single_root")
def mst_log_prob(
    scores: ArrayLike, lengths: Integers, heads: Integers, single_root: bool = True
) -> Array:
    """Returns the log-probability of the given trees, or -inf for heads that are no such tree.

    Args:
        heads: `[*batch, ..., n]`; entries past `length` are ignored. Axes after the batch axes,
            such as samples, stay in the result.
    """
    trees = _distribution(scores, lengths, single_root)
    return arcs.log_prob(trees, heads, single_root=single_root, projective=False)


def _distribution(scores: ArrayLike, lengths: Integers, single_root: bool) -> Distribution:
    return arcs.distribution(scores, lengths, _SUMS[single_root])
