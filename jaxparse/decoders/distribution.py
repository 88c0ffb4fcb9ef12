"""What follows from a family's log-partition and marginals, and their derivatives."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jaxtyping import Array, Bool, Float, Int

from jaxparse.decoders.batches import with_axes
from jaxparse.decoders.logspace import finite

Sums = Callable[[Array, Array], tuple[Array, Array]]
"""`(scores, lengths) -> (log-partition, marginals)`, over any batch axes."""


class Distribution(NamedTuple):
    """The trees of each sentence, with probability proportional to exp(score).

    Attributes:
        scores: The parts' scores in float32, -inf where the sentence has no such part.
        offsets: Taken off the scores before any sum, so that a common shift costs no precision.
        shift: What the offsets add up to, which is the same in every tree.
        spoilt: Whether a real part scored NaN or +inf. All scores of that sentence are -inf.
    """

    scores: Float[Array, "..."]
    lengths: Int[Array, "*batch"]
    offsets: Float[Array, "..."]
    shift: Float[Array, "*batch"]
    spoilt: Bool[Array, "*batch"]
    sums: Sums

    @property
    def centred(self) -> Array:
        return self.scores - self.offsets

    def flagged(self, values: Array) -> Array:
        """`values`, but NaN for spoilt sentences."""
        return jnp.where(with_axes(self.spoilt, values.ndim), jnp.nan, values)

    def log_partition(self) -> Array:
        return self.flagged(self.sums(self.centred, self.lengths)[0] + self.shift)

    def marginals(self) -> Array:
        return self.flagged(self.sums(self.centred, self.lengths)[1])

    def entropy(self) -> Array:
        total, marginals = self.sums(self.centred, self.lengths)
        parts = tuple(range(total.ndim, marginals.ndim))
        entropy = finite(total) - (marginals * finite(self.centred)).sum(parts)
        return self.flagged(jnp.where(entropy < 0, 0.0, entropy))

    def log_prob(self, centred_score: Array) -> Array:
        """The log-probability of trees with the given sums of `centred`; -inf stays -inf."""
        total = self.sums(self.centred, self.lengths)[0]
        log_prob = centred_score - with_axes(finite(total), centred_score.ndim)
        log_prob = jnp.where(log_prob > 0, 0.0, log_prob)
        return self.flagged(jnp.where(centred_score == -jnp.inf, -jnp.inf, log_prob))

    def gains(self) -> Array:
        """The scores under which the best tree is the one of minimum risk."""
        return self.flagged(jnp.where(self.scores == -jnp.inf, -jnp.inf, self.marginals()))


def restrict(scores: Array, real: Array, lengths: Array) -> tuple[Array, Array]:
    """Returns `Distribution.scores` and `.spoilt`, given a mask of each sentence's real parts."""
    spoilt = (real & ~(scores < jnp.inf)).any(tuple(range(lengths.ndim, scores.ndim)))
    return jnp.where(real & ~with_axes(spoilt, scores.ndim), scores, -jnp.inf), spoilt


def differentiable(sums: Sums, *, shortcut: Sums | None = None) -> Sums:
    """Gives `sums` derivatives that need no more memory than it does.

    Args:
        shortcut: Computes the same values as `sums`, and is never differentiated.
    """

    @jax.custom_jvp
    def both(scores: Array, lengths: Array) -> tuple[Array, Array]:
        return (shortcut or sums)(scores, lengths)

    @both.defjvp
    def both_jvp(primals: tuple, tangents: tuple) -> tuple:
        total, marginals = both(*primals)
        slope = (marginals * tangents[0]).sum(tuple(range(total.ndim, marginals.ndim)))
        return (total, marginals), (slope, _curvature.bind(*primals, tangents[0], sums=sums))

    return both


def _hessian_product(scores: Array, lengths: Array, direction: Array, *, sums: Sums) -> Array:
    return jax.jvp(lambda scores: sums(scores, lengths)[1], (scores,), (direction,))[1]


def _transpose(cotangent: Any, scores: Array, lengths: Array, _: Any, *, sums: Sums) -> tuple:
    if isinstance(cotangent, ad.Zero):
        return None, None, None
    return None, None, _curvature.bind(scores, lengths, cotangent, sums=sums)


def _jvp(primals: tuple, tangents: tuple, *, sums: Sums) -> tuple:
    tangents = tuple(map(ad.instantiate_zeros, tangents))
    return jax.jvp(partial(_hessian_product, sums=sums), tuple(primals), tangents)


def _batch(arrays: tuple, axes: tuple, *, sums: Sums) -> tuple[Array, int]:
    leading = jax.vmap(lambda *arrays: arrays, in_axes=tuple(axes))(*arrays)
    return _curvature.bind(*leading, sums=sums), 0


# The Jacobian of the marginals is the Hessian of the log-partition, which is symmetric. So this
# product is its own transpose, and reverse mode can run it forwards, keeping no loop's history.
# `custom_vjp` could say the same, but would rule out `jvp` and `hessian`.
_curvature = Primitive("marginals_jvp")
_curvature.def_impl(_hessian_product)
_curvature.def_abstract_eval(lambda scores, lengths, direction, *, sums: scores)
mlir.register_lowering(_curvature, mlir.lower_fun(_hessian_product, multiple_results=False))
ad.primitive_transposes[_curvature] = _transpose
ad.primitive_jvps[_curvature] = _jvp
batching.primitive_batchers[_curvature] = _batch
