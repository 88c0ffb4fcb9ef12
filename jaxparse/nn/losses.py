"""Sums over the real items of padded rows."""

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int
lazy import optax


def below(lengths: Int[Array, " batch"], size: int) -> Bool[Array, "batch item"]:
    """Which items of each row are real."""
    return jnp.arange(size) < lengths[:, None]


def cross_entropy(
    logits: Float[Array, "batch item class"],
    targets: Int[ArrayLike, "batch item"],
    lengths: Int[Array, " batch"],
) -> Float[Array, ""]:
    """The sum of `-log p(target)` over each row's first `length` items."""
    errors = optax.softmax_cross_entropy_with_integer_labels(logits, jnp.asarray(targets))
    return errors.sum(where=below(lengths, errors.shape[1]))
