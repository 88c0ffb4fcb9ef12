"""Arithmetic on log-weights in which -inf never gives NaN, in values or in derivatives."""

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int


def finite(values: Array) -> Array:
    """Replaces -inf by 0, so that subtracting the result from -inf gives no NaN."""
    return jnp.where(values == -jnp.inf, 0.0, values)


def larger(first: Array, second: Array) -> Array:
    """`jnp.maximum` without its care for NaN, which keeps CPU loops from vectorising."""
    return lax.select(first > second, first, second)


def first_best(values: Array) -> Array:
    """`argmax` on the last axis, as two plain reductions, which CPUs vectorise."""
    axis, places = values.ndim - 1, jnp.arange(values.shape[-1], dtype=jnp.int32)
    top = lax.reduce(values, np.float32(-np.inf), larger, [axis])
    return jnp.where(values == top[..., None], places, len(places)).min(-1)


def share(values: Array, top: Array) -> Array:
    """Each value's weight relative to `top`, which is no smaller; 0 where that is -inf."""
    return jnp.exp(values - finite(top))


def nonzero(total: Array) -> Array:
    """Replaces an empty sum by 1, which is safe to divide by and to take the log of."""
    return jnp.where(total == 0, 1.0, total)


def log_sum_exp(values: Array, axis: int) -> Array:
    """Like `jax.nn.logsumexp`, but with a zero gradient where every value is -inf."""
    if values.shape[axis] == 1:
        return values.squeeze(axis)
    top = lax.stop_gradient(values.max(axis))
    return top + jnp.log(nonzero(share(values, jnp.expand_dims(top, axis)).sum(axis)))


def softmax(values: Array) -> Array:
    """Like `jax.nn.softmax` on the last axis, but 0 where every value is -inf."""
    weights = share(values, lax.stop_gradient(values.max(-1, keepdims=True)))
    return weights / nonzero(weights.sum(-1, keepdims=True))


def draw(
    logits: Float[Array, "*rows option"], uniform: Float[Array, "*rows"]
) -> Int[Array, "*rows"]:
    """Turns one uniform number into a sample from softmax(logits). It never picks -inf."""
    weights = softmax(logits)
    # A parallel cumulative sum is not monotone to the last bit, so empty options are masked.
    reached = jnp.where(weights > 0, weights.cumsum(-1), -1.0)
    return (reached >= uniform[..., None] * reached.max(-1, keepdims=True)).argmax(-1).astype("i4")
