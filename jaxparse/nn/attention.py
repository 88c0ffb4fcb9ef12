"""The self-attention layer of Kitaev and Klein (2018), factored or not."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jaxparse.nn import layers


class AttentionLayer(nn.Module):
    """A post-norm transformer layer.

    Factored, its vectors are a content half and a position half, and every matrix is
    block-diagonal over the two. The halves meet only in the softmax and the layer norms.

    Apply it with `mutable="intermediates"` to get the attention `weights`, and their logits:
    `content_logits` and `position_logits` if it is factored, else `joint_logits`.
    """

    heads: int
    head_dim: int
    feed_forward: int
    factored: bool
    attention_dropout: float
    residual_dropout: float
    relu_dropout: float
    dtype: str = "float32"

    @nn.compact
    def __call__(
        self, states: Float[Array, "batch token dim"], mask: Bool[Array, "batch token"]
    ) -> Float[Array, "batch token dim"]:
        parts = ["content", "position"] if self.factored else ["joint"]
        dim = states.shape[-1]

        def dense(name: str, features: int, blocks: list[Array], bias: bool) -> list[Array]:
            return [
                layers.Dense(features // len(parts), self.dtype, bias, name=f"{part}_{name}")(block)
                for part, block in zip(parts, blocks, strict=True)
            ]

        def add_and_norm(name: str, states: Array, blocks: list[Array]) -> Array:
            update = layers.dropout(self, jnp.concat(blocks, axis=-1), self.residual_dropout, 1)
            return nn.LayerNorm(name=name)(states + update)

        width = 3 * self.heads * self.head_dim
        projected = dense("qkv", width, jnp.split(states, len(parts), -1), False)
        logits, values = [], []
        for part, block in zip(parts, projected, strict=True):
            queries, keys, part_values = layers.split_heads(block, self.heads)
            logits.append(layers.attention_logits(queries * self.head_dim**-0.5, keys))
            values.append(part_values)
            self.sow("intermediates", f"{part}_logits", logits[-1])
        weights = layers.attention_weights(sum(logits[1:], logits[0]), mask)
        self.sow("intermediates", "weights", weights)
        weights = layers.dropout(self, weights, self.attention_dropout)
        mixed = [layers.attend(weights, part_values) for part_values in values]
        states = add_and_norm("attention_norm", states, dense("mix", dim, mixed, False))

        hidden = dense("expand", self.feed_forward, jnp.split(states, len(parts), -1), True)
        hidden = [layers.dropout(self, nn.relu(block), self.relu_dropout, 1) for block in hidden]
        return add_and_norm("output_norm", states, dense("contract", dim, hidden, True))
