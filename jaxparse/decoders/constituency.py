"""Binary constituency trees: the best one, the log-partition and the marginals.

`scores` is `[*batch, n+1, n+1]` or `[*batch, n+1, n+1, label]`, where `*batch` is the shape of
`lengths`. Entry `[i, j]` scores words `i` to `j-1`, and -inf forbids it. A tree scores the sum
of its 2n-1 spans, one-word spans and the whole sentence included. Entries with `i >= j` or
`j > length` are never read. Time is O(n^3) and memory O(n^2) a sentence, in float32.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Int

from jaxparse.decoders import span_chart


class SpanTree(NamedTuple):
    """A batch of binary trees.

    Attributes:
        spans: `(start, end)` of each node in preorder, padded with -1.
        labels: Each node's label (0 if the scores have none), padded with -1.
        score: The tree's score. Where no tree is left it is -inf, and the rest is all padding.
    """

    spans: Int[Array, "*batch node 2"]
    labels: Int[Array, "*batch node"]
    score: Float[Array, "*batch"]


def _flatten(scores: ArrayLike, lengths: ArrayLike | Sequence) -> tuple[Array, Array]:
    """Checks shapes. Returns `[batch, n+1, n+1, label]` scores, -inf off the real spans."""
    scores, lengths = jnp.asarray(scores, jnp.float32), jnp.asarray(lengths)
    chart = scores.shape[lengths.ndim :]
    if (
        scores.shape[: lengths.ndim] != lengths.shape
        or len(chart) not in (2, 3)
        or not 2 <= chart[0] == chart[1]
    ):
        raise ValueError(
            "scores must be [*batch, n+1, n+1] or [*batch, n+1, n+1, label] with n >= 1, where "
            f"*batch is the shape of lengths, {lengths.shape}; got {scores.shape}"
        )
    if not jnp.issubdtype(lengths.dtype, jnp.integer):
        raise ValueError(f"lengths must be integers; got {lengths.dtype}")
    scores = scores.reshape(lengths.size, *chart[:2], *(chart[2:] or (1,)))
    lengths = lengths.reshape(-1).astype(jnp.int32)
    posts, last = jnp.arange(chart[0]), lengths[:, None, None]
    # A length that the chart cannot hold leaves no tree, rather than a tree over fewer words.
    real = (posts[:, None] < posts) & (posts <= last) & (last < chart[0])
    return jnp.where(real[..., None], scores, -jnp.inf), lengths


def _by_width(scores: Array) -> Array:
    """`[batch, start, end]` to `[width, start, batch]`, by reading rows one cell longer."""
    batch, m, _ = scores.shape
    cells = jnp.pad(scores.reshape(batch, m * m), ((0, 0), (0, m)), constant_values=-jnp.inf)
    return cells.reshape(batch, m, m + 1)[:, :, :m].transpose(2, 1, 0)


def _by_end(values: Array) -> Array:
    """The inverse of `_by_width`."""
    m, _, batch = values.shape
    cells = jnp.pad(values.transpose(2, 1, 0), ((0, 0), (0, 0), (0, 1)))
    return cells.reshape(batch, m * (m + 1))[:, : m * m].reshape(batch, m, m)


def _sum_labels(scores: Array) -> Array:
    return scores[..., 0] if scores.shape[-1] == 1 else span_chart.log_sum_exp(scores, -1)


def _sums(scores: Array, lengths: Array) -> tuple[Array, Array]:
    """The log-partition and the marginals of unlabelled scores."""
    scores = _by_width(scores)
    chart = span_chart.inside(scores, span_chart.log_sum_exp)
    return span_chart.root(chart, lengths), _by_end(span_chart.outside(scores, chart, lengths))


@jax.custom_jvp
def _log_partition(scores: Array, lengths: Array) -> Array:
    return _sums(scores, lengths)[0]


@_log_partition.defjvp
def _log_partition_jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    log_partition, marginals = _sums(*primals)
    return log_partition, (marginals * tangents[0]).sum((1, 2))


@jax.jit
def cyk(scores: ArrayLike, lengths: ArrayLike | Sequence) -> SpanTree:
    """Finds each sentence's best binary tree.

    Ties go to the leftmost split and the lowest label. The gradient of `score` is 1 at the
    tree's parts and 0 elsewhere.
    """
    batch = jnp.asarray(lengths).shape
    scores, lengths = _flatten(scores, lengths)
    chart = span_chart.inside(_by_width(lax.stop_gradient(scores).max(-1)), jnp.max)
    possible = span_chart.root(chart, lengths) != -jnp.inf
    spans = jnp.where(possible[:, None, None], span_chart.backtrace(chart, lengths), -1)

    real = spans[..., 0] >= 0
    parts = jax.vmap(lambda scores, spans: scores[spans[:, 0], spans[:, 1]])(scores, spans)
    labels = parts.argmax(-1).astype(jnp.int32)
    chosen = jnp.take_along_axis(parts, labels[..., None], axis=-1)[..., 0]
    score = jnp.where(possible, jnp.where(real, chosen, 0.0).sum(-1), -jnp.inf)
    tree = SpanTree(spans, jnp.where(real, labels, -1), score)
    return jax.tree.map(lambda array: array.reshape(batch + array.shape[1:]), tree)


@jax.jit
def cyk_log_partition(scores: ArrayLike, lengths: ArrayLike | Sequence) -> Array:
    """Returns `[*batch]`: the log of the sum of exp(score) over all trees and labellings.

    Its gradient is `cyk_marginals`, computed in O(n^2) memory.
    """
    flat_scores, flat_lengths = _flatten(scores, lengths)
    total = _log_partition(_sum_labels(flat_scores), flat_lengths)
    return total.reshape(jnp.asarray(lengths).shape)


@jax.jit
def cyk_marginals(scores: ArrayLike, lengths: ArrayLike | Sequence) -> Array:
    """Returns each part's probability of being in the tree, shaped like `scores`.

    Padding, forbidden parts and sentences with no tree left get exactly 0.
    """
    flat_scores, flat_lengths = _flatten(scores, lengths)
    span_scores = _sum_labels(flat_scores)
    marginals = _sums(span_scores, flat_lengths)[1][..., None]
    if flat_scores.shape[-1] > 1:
        marginals *= span_chart.share(flat_scores, span_scores[..., None])
    return marginals.reshape(jnp.shape(scores))
