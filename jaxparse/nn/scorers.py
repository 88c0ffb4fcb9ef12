"""Scores for spans, from the vectors beside their fenceposts, and for arcs."""

from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from jaxparse.nn import layers

# How many spans, over the whole batch, have their label scores in memory at once.
_SPANS_AT_ONCE = 2048


def fenceposts(tokens: Float[Array, "batch token dim"]) -> Float[Array, "batch token-1 dim"]:
    """Kitaev and Klein's `[f_k ; -b_(k+1)]`, from the even and the odd coordinates.

    The difference of two of them describes the span between.
    """
    return jnp.concat([tokens[:, :-1, 0::2], -tokens[:, 1:, 1::2]], axis=-1)


def neighbours(tokens: Float[Array, "batch token dim"]) -> Float[Array, "batch token-1 2*dim"]:
    """The whole vectors of the two tokens beside each fencepost."""
    return jnp.concat([tokens[:, :-1], tokens[:, 1:]], axis=-1)


class LabelScorer(nn.Module):
    """Scores each label of a span as `M2 relu(LayerNorm(M1 v + c1)) + c2`; label 0 scores 0.

    `v` is the difference of the span's two fenceposts, or with `difference=False` the two side
    by side. `M1` is linear, so `project` applies it once a fencepost instead of once a span.
    """

    labels: int
    hidden: int
    difference: bool = True
    dtype: str = "float32"

    def setup(self) -> None:
        width = self.hidden if self.difference else 2 * self.hidden
        self.first = layers.Dense(width, self.dtype, use_bias=False)
        self.offset = self.param("offset", nn.initializers.zeros, (self.hidden,))
        self.norm = nn.LayerNorm()
        self.second = layers.Dense(self.labels, self.dtype)

    def project(self, posts: Float[Array, "batch post dim"]) -> tuple[Array, Array]:
        """What each fencepost adds to the hidden layer as a span's start, and as its end."""
        projected = self.first(posts)
        starts, ends = (-projected, projected) if self.difference else jnp.split(projected, 2, -1)
        return starts + self.offset, ends

    def __call__(
        self, projected: tuple[Array, Array], spans: Int[Array, "batch span 2"]
    ) -> Float[Array, "batch span label"]:
        """Scores the given spans. Those padded with -1 get finite scores of no meaning."""
        pick = jax.vmap(lambda vectors, posts: vectors[posts])
        hidden = pick(projected[0], spans[..., 0]) + pick(projected[1], spans[..., 1])
        scores = self.second(nn.relu(self.norm(hidden)))
        return jnp.where(jnp.arange(self.labels) == 0, 0.0, scores)


def map_spans(
    score: Callable[[Array], Array], batch: int, posts: int
) -> Float[Array, "batch post post *more"]:
    """Fills a chart with `score(spans)`, `[batch, span, 2]` to `[batch, span, ...]`, in pieces.

    Only real spans are scored, and few at once, so that a long sentence needs little memory.
    """
    pairs: np.ndarray = np.stack(np.triu_indices(posts, 1), axis=-1).astype(np.int32)
    chunks = min(-(-batch * len(pairs) // _SPANS_AT_ONCE), len(pairs))
    pairs = np.pad(pairs, ((0, -len(pairs) % chunks), (0, 0))).reshape(chunks, -1, 2)
    scores = lax.map(lambda spans: score(jnp.broadcast_to(spans, (batch, *spans.shape))), pairs)
    start, end = jnp.arange(posts)[:, None], jnp.arange(posts)
    places = start * posts - start * (start + 1) // 2 + end - start - 1
    scores = scores.swapaxes(0, 1).reshape(batch, -1, *scores.shape[3:])
    return scores[:, jnp.where(start < end, places, 0)]


class Biaffine(nn.Module):
    """Scores every pair as `[left_i ; 1] U right_j`, over one hidden layer for each side."""

    hidden: int
    dtype: str = "float32"
    dropout: float = 0.0

    @nn.compact
    def __call__(self, vectors: Float[Array, "batch item dim"]) -> Float[Array, "batch item item"]:
        left, right = _two_sides(self, vectors)
        left = layers.Dense(self.hidden, self.dtype, name="bilinear")(left)
        return jnp.einsum("bid,bjd->bij", left * self.hidden**-0.5, right)


class RelationScorer(nn.Module):
    """Scores each label of a word's arc as `[dependent ; 1] U_label [head ; 1]`."""

    labels: int
    hidden: int
    dtype: str = "float32"
    dropout: float = 0.0

    @nn.compact
    def __call__(
        self, vectors: Float[Array, "batch node dim"], heads: Int[Array, "batch n"]
    ) -> Float[Array, "batch n label"]:
        """Labels only the given arcs. `vectors` begin with ROOT's."""
        own, above = _two_sides(self, vectors)
        own, above = own[:, 1:], jax.vmap(lambda row, heads: row[heads])(above, heads)
        above = jnp.concat([above * self.hidden**-0.5, jnp.ones_like(above[..., :1])], axis=-1)
        forms = layers.Dense(self.labels * above.shape[-1], self.dtype, name="bilinear")(own)
        return jnp.einsum("bnlh,bnh->bnl", forms.reshape(*heads.shape, self.labels, -1), above)


def _two_sides(scorer: Biaffine | RelationScorer, vectors: Array) -> list[Array]:
    sides = layers.Dense(2 * scorer.hidden, scorer.dtype, name="sides")(vectors)
    return jnp.split(layers.dropout(scorer, nn.leaky_relu(sides, 0.1), scorer.dropout, 1), 2, -1)
