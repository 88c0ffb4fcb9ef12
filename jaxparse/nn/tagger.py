"""The tagging head of the dependency parsers."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int
lazy import optax

from jaxparse.nn.layers import Dense


class Tagger(nn.Module):
    """Scores each word's tags. Tag 0 stands for none, and wins only if there is no other."""

    tags: int
    dtype: str = "float32"

    @nn.compact
    def __call__(self, tokens: Float[Array, "batch token dim"]) -> Float[Array, "batch n tag"]:
        """`tokens` are an encoder's vectors for START, the words and STOP."""
        return Dense(self.tags, self.dtype, name="output")(tokens[:, 1:-1]).at[..., 0].set(-1e9)


def tag_loss(logits: Float[Array, "batch n tag"], tags: Int[ArrayLike, "batch n"]) -> Array:
    """The summed cross-entropy of the words that have a gold tag."""
    tags = jnp.asarray(tags)
    return optax.softmax_cross_entropy_with_integer_labels(logits, tags).sum(where=tags > 0)
