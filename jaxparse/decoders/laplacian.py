"""The matrix-tree theorem through LAPACK, for the batches on which that is provably accurate."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array

from jaxparse.decoders import elimination
from jaxparse.decoders.batches import over_sentences, unsharded

# Rounding the Laplacian moves a marginal by about 1e-16 times an entry of the inverse. Each entry
# is a slope of the log-partition in an arc's weight, or the difference of two.
_LARGEST_SLOPE = 1e9


@over_sentences
def sums(scores: Array, lengths: Array, *, single_root: bool) -> tuple[Array, Array]:
    """`elimination.sums`, by way of a float64 inverse where one CPU device holds the batch.

    Devices would have to agree on whether their inverses will do, and accelerators are slow at
    float64, so both go straight to elimination. Scores must have 0 as each word's best.
    """
    exact = partial(elimination.sums, scores, lengths, single_root=single_root)
    if not unsharded():
        return exact()

    def checked() -> tuple[Array, Array]:
        total, marginals, accurate = _by_inverse(scores, lengths, single_root)
        return lax.cond(accurate, lambda: (total, marginals), exact)

    return lax.platform_dependent(cpu=checked, default=exact)


def _by_inverse(scores: Array, lengths: Array, single_root: bool) -> tuple[Array, Array, Array]:
    """The formulas of Koo et al. (2007), and whether the whole batch can trust them."""
    n = scores.shape[-1] - 1
    weights = jnp.exp(elimination.chain_padding(scores, lengths))[:, :, 1:]
    first = (jnp.arange(n) == 0) & single_root  # The row that holds ROOT's arcs instead.
    roots, arcs = weights[:, :1], weights[:, 1:]
    diagonal = jnp.eye(n, dtype=bool)
    with jax.enable_x64():
        degrees = (arcs if single_root else weights).sum(1, jnp.float64, keepdims=True)
        laplacian = jnp.where(first[:, None], roots, jnp.where(diagonal, degrees, -arcs))
        # LAPACK reads by column, so it gets the transpose for free. That is also the one wanted.
        factors, _, order = lax.linalg.lu(laplacian.mT)
        solve = partial(lax.linalg.triangular_solve, factors, left_side=True)
        permutation = (order[..., None] == jnp.arange(n)).astype(jnp.float64)
        inverse = solve(solve(permutation, lower=True, unit_diagonal=True))
        total = jnp.log(jnp.abs(factors.diagonal(0, 1, 2))).sum(-1).astype(jnp.float32)
        own = inverse.diagonal(0, 1, 2)[:, None]
        from_words = jnp.where(first, 0.0, own) - jnp.where(first[:, None], 0.0, inverse)
        from_root = inverse[:, :1] if single_root else own
        slopes = jnp.concatenate([from_root, from_words], axis=1, dtype=jnp.float32)
    marginals = jnp.pad(jnp.maximum(weights * slopes, 0.0), ((0, 0), (0, 0), (1, 0)))
    accurate = (jnp.abs(slopes) < _LARGEST_SLOPE).all()
    return total, jnp.where(scores > -jnp.inf, marginals, 0.0), accurate
