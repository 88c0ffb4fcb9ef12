"""The transformer encoder of BERT (Devlin et al. 2019) and RoBERTa (Liu et al. 2019)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from jaxparse.nn import layers


@dataclass(frozen=True)
class BertShape:
    """The sizes of a checkpoint. `positions` is the most pieces that it reads at once."""

    vocabulary: int
    positions: int
    dim: int
    layers: int
    heads: int
    feed_forward: int
    epsilon: float


def self_attention(projected: Array, mask: ArrayLike, heads: int) -> Array:
    """Attention within each row of fused queries, keys and values."""
    queries, keys, values = layers.split_heads(projected, heads)
    logits = layers.attention_logits(queries * queries.shape[-1] ** -0.5, keys)
    return layers.attend(layers.attention_weights(logits, jnp.asarray(mask)), values)


class BertLayer(nn.Module):
    """Self-attention, then a feed-forward block, each followed by a layer norm."""

    shape: BertShape
    dtype: str
    dropout: float
    lora_rank: int

    @nn.compact
    def __call__(
        self,
        states: Array,
        attention: Callable,
        keep: Array | None = None,
        names: Array | None = None,
    ) -> Array:
        """`attention` mixes the fused projections. With `keep`, only those rows go on from it.

        `names` number the rows that go on, for `layers.dropout`.
        """
        # An accelerator spends less on the products than on moving their results in float32.
        shape, narrow = self.shape, self.dtype == "bfloat16" and layers.on_accelerator()

        def dense(name: str, features: int, inputs: Array) -> Array:
            layer = layers.Dense(features, self.dtype, True, self.lora_rank, narrow, name=name)
            return layer(inputs)

        def add_and_norm(name: str, states: Array, update: Array) -> Array:
            update = layers.dropout(self, update, self.dropout, names=names)
            # A GPU's compiler makes one kernel of the plain variance, and three of the fast one.
            norm = nn.LayerNorm(shape.epsilon, use_fast_variance=not narrow, name=name)
            return norm(states + update)

        mixed = attention(dense("qkv", 3 * shape.dim, states))
        if keep is not None:
            states, mixed = (rows.at[keep].get(mode="clip") for rows in (states, mixed))
        states = add_and_norm("attention_norm", states, dense("mix", shape.dim, mixed))

        hidden = dense("expand", shape.feed_forward, states)
        if narrow:  # It is within 0.0005 of GELU, and cuBLAS does it as part of the product.
            hidden = nn.gelu(hidden, approximate=True)
        else:  # GELU; erfc is twice as slow.
            hidden = hidden * 0.5 * (1 + lax.erf(hidden * 0.5**0.5))
        return add_and_norm("output_norm", states, dense("contract", shape.dim, hidden))


class Bert(nn.Module):
    """Pieces to contextual vectors. `pretrained.load_pretrained` gives its shape and weights.

    Attributes:
        shape: The checkpoint's sizes.
        dtype: "float32" or "bfloat16", for matrix products.
        dropout: The rate on embeddings and residual branches, given a "dropout" key.
        remat: Whether to recompute each layer in the backward pass, which saves memory.
        lora_rank: The rank of LoRA updates on every linear layer, or 0 for none.
        piece_dropout: The share of pieces whose embeddings are blanked, given a "dropout" key.
    """

    shape: BertShape
    dtype: str = "float32"
    dropout: float = 0.0
    remat: bool = False
    lora_rank: int = 0
    piece_dropout: float = 0.0

    @nn.compact
    def __call__(
        self,
        pieces: Int[ArrayLike, "batch piece"],
        mask: Bool[ArrayLike, "batch piece"],
        extra: Float[Array, "batch piece dim"] | None = None,
    ) -> Float[Array, "batch piece dim"]:
        """Encodes rows of pieces, padded on the right, adding `extra` to their embeddings.

        A row longer than the encoder's positions is read as consecutive, separate windows,
        which is how `data.subwords.Subwords` lays out a long sentence.
        """
        shape = self.shape
        states = nn.Embed(shape.vocabulary, shape.dim, name="pieces")(jnp.asarray(pieces))
        if self.piece_dropout and self.has_rng("dropout"):
            key = self.make_rng("dropout")
            states *= jax.random.bernoulli(key, 1 - self.piece_dropout, (*states.shape[:2], 1))
        if extra is not None:
            states += extra
        batch, size, _ = states.shape
        window = min(size, shape.positions)
        padding = (0, 0), (0, -size % window)
        states = jnp.pad(states, (*padding, (0, 0))).reshape(-1, window, shape.dim)
        windows_mask = jnp.pad(mask, padding).reshape(-1, window)

        states += nn.Embed(shape.positions, shape.dim, name="positions").embedding[:window]
        states = nn.LayerNorm(shape.epsilon, name="embedding_norm")(states)
        states = layers.dropout(self, states, self.dropout)
        attention = partial(self_attention, mask=windows_mask, heads=shape.heads)
        layer = nn.remat(BertLayer, static_argnums=(2,)) if self.remat else BertLayer
        for index in range(shape.layers):
            block = layer(shape, self.dtype, self.dropout, self.lora_rank, name=f"layer_{index}")
            states = block(states, attention)
        return states.reshape(batch, -1, shape.dim)[:, :size]


def typical_texts(shape: BertShape, start: int, stop: int) -> np.ndarray:
    """Rows of pieces to calibrate int8 on. Which channels run large depends little on the text."""
    texts = np.random.default_rng(0).integers(shape.vocabulary // 8, size=(16, 16))
    texts[:, 0], texts[:, -1] = start, stop
    return texts
