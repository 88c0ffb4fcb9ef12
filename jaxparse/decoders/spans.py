"""Span scores and lists of spans: their shapes, their padding, and which spans cross."""

import math

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from jaxparse.decoders.batches import Integers, integers, pairs


def checked(scores: ArrayLike, lengths: Integers) -> tuple[Array, Array]:
    """Returns float32 `[*batch, n+1, n+1, label]` scores, and int32 lengths."""
    scores, lengths = jnp.asarray(scores, jnp.float32), integers("lengths", lengths)
    chart = scores.shape[lengths.ndim :]
    if (
        scores.shape[: lengths.ndim] != lengths.shape
        or len(chart) not in (2, 3)
        or not 2 <= chart[0] == chart[1]
        or 0 in chart
    ):
        raise ValueError(
            "scores must be [*batch, n+1, n+1] or [*batch, n+1, n+1, label] with n >= 1, where "
            f"*batch is the shape of lengths, {lengths.shape}; got {scores.shape}"
        )
    return scores if len(chart) == 3 else scores[..., None], lengths


def checked_spans(
    spans: Integers, labels: Integers | None, lengths: Array, *, trees: bool = False
) -> tuple[Array, Array | None]:
    """Returns int32 spans and labels. With `trees`, more axes may follow the batch axes."""
    spans = pairs("spans", spans, lengths, trees=trees)
    if labels is None:
        return spans, None
    labels = integers("labels", labels)
    if labels.shape != spans.shape[:-1]:
        raise ValueError(f"labels must be {spans.shape[:-1]}, one a span; got {labels.shape}")
    return spans, labels


def is_span(start: Array, end: Array, lengths: Array) -> Array:
    return (start >= 0) & (start < end) & (end <= lengths)


def real_spans(scores: Array, lengths: Array) -> Bool[Array, "*batch m m 1"]:
    """Which entries of `scores` are spans of the sentence."""
    posts, last = jnp.arange(scores.shape[-2]), lengths[..., None, None]
    # A length that the chart cannot hold leaves no tree, rather than a tree over fewer words.
    return (is_span(posts[:, None], posts, last) & (last < len(posts)))[..., None]


def label_scores(scores: Float[Array, "..."], spans: Int[Array, "..."]) -> Array:
    """`[*batch, ..., span, label]`: the scores of the given spans. Padding reads span (0, 0)."""
    *batch, size, _, labels = scores.shape
    start, end = jnp.moveaxis(jnp.clip(spans, 0, size - 1), -1, 0)
    cells = (start * size + end).reshape(*batch, math.prod(spans.shape[len(batch) : -1]))
    table = scores.reshape(*batch, size * size, labels)
    found = jnp.take_along_axis(table, cells[..., None], -2, mode="clip")
    return found.reshape(*spans.shape[:-1], labels)


def any_crossing(start: Int[Array, "*rows span"], end: Int[Array, "*rows span"]) -> Array:
    """`[*rows]`: whether two of the spans cross. Empty ones, such as padding, cross nothing."""
    later_start, later_end = start[..., None, :], end[..., None, :]
    start, end = start[..., None], end[..., None]
    return ((start < later_start) & (later_start < end) & (end < later_end)).any((-1, -2))


def is_binary_tree(spans: Int[Array, "*rows span 2"], lengths: Int[Array, "*#rows"]) -> Array:
    """`[*rows]`: whether the spans are 2 * length - 1 different ones of which no two cross."""
    start, end = spans[..., 0], spans[..., 1]
    given = start >= 0
    same = (start[..., None] == start[..., None, :]) & (end[..., None] == end[..., None, :])
    sound = is_span(start, end, lengths[..., None]) & (same.sum(-1) == 1)
    enough = given.sum(-1) == jnp.where(lengths == 0, 0, 2 * lengths - 1)
    return enough & (sound | ~given).all(-1) & ~any_crossing(start, jnp.where(given, end, -1))
