"""The matrix-tree theorem through LAPACK, for the batches on which that is provably accurate."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array

from jaxparse.decoders import elimination
from jaxparse.decoders.batches import over_sentences, unsharded

# Rounding the Laplacian moves a marginal by about 1e-16 times an entry of the inverse.
_LARGEST_INVERSE = 1e9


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
    with jax.enable_x64():
        roots, arcs = jnp.split(weights.astype(jnp.float64), [1], axis=1)
        degrees = arcs.sum(1, keepdims=True) + (0.0 if single_root else roots)
        diagonal = jnp.eye(n, dtype=bool)
        laplacian = jnp.where(first[:, None], roots, jnp.where(diagonal, degrees, -arcs))
        factors, pivots, _ = lax.linalg.lu(laplacian.mT)
        inverse = jax.scipy.linalg.lu_solve(
            (factors, pivots), jnp.broadcast_to(diagonal, arcs.shape).astype(jnp.float64)
        )
        total = jnp.log(jnp.abs(jnp.diagonal(factors, axis1=1, axis2=2))).sum(-1)
        own = jnp.diagonal(inverse, axis1=1, axis2=2)[:, None]
        from_words = jnp.where(first, 0.0, own) - jnp.where(first[:, None], 0.0, inverse)
        slopes = jnp.concat([inverse[:, :1] if single_root else own, from_words], axis=1)
        total, slopes = total.astype(jnp.float32), slopes.astype(jnp.float32)
        accurate = (jnp.abs(inverse) < _LARGEST_INVERSE).all()
    marginals = jnp.pad(jnp.maximum(weights * slopes, 0.0), ((0, 0), (0, 0), (1, 0)))
    return total, jnp.where(scores > -jnp.inf, marginals, 0.0), accurate
