"""Required and forbidden brackets and arcs, written into scores as -inf.

Each function takes `scores` and `lengths` as the decoders do, and returns float32 scores of the
same shape. Lists are padded with -1. A requirement that no tree can meet, such as a span past
the sentence's end, leaves that sentence no tree.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike

from jaxparse.decoders import arcs as arc_arrays
from jaxparse.decoders import spans as span_arrays
from jaxparse.decoders.batches import Integers, pairs, with_axes


@jax.jit
def require_spans(
    scores: ArrayLike, lengths: Integers, spans: Integers, labels: Integers | None = None
) -> Array:
    """Keeps only the binary trees that hold all the given spans, by forbidding what crosses them.

    Args:
        spans: `[*batch, count, 2]`: start and end.
        labels: `[*batch, count]`: the label that each span must have, or -1 for any.
    """
    table, lengths = span_arrays.checked(scores, lengths)
    spans, labels = span_arrays.checked_spans(spans, labels, lengths)
    start, end, posts = spans[..., :1], spans[..., 1:], jnp.arange(table.shape[-2])
    given = start >= 0
    within = given & (start < posts) & (posts < end)
    banned = (_any_pair(posts < start, within) | _any_pair(within, posts > end))[..., None]
    if labels is not None:
        other = (labels[..., None] >= 0) & (labels[..., None] != jnp.arange(table.shape[-1]))
        banned |= _listed(spans, other, len(posts))
    possible = span_arrays.is_span(start, end, with_axes(lengths, start.ndim))
    return _without(table, banned, given & ~possible).reshape(jnp.shape(scores))


@jax.jit
def forbid_spans(
    scores: ArrayLike, lengths: Integers, spans: Integers, labels: Integers | None = None
) -> Array:
    """Keeps only the binary trees that hold none of the given spans.

    Args:
        spans: `[*batch, count, 2]`: start and end.
        labels: `[*batch, count]`: the one label that each span may not have, or -1 for all.
    """
    table, lengths = span_arrays.checked(scores, lengths)
    spans, labels = span_arrays.checked_spans(spans, labels, lengths)
    named = jnp.ones_like(spans[..., :1], bool)
    if labels is not None:
        named = (labels[..., None] < 0) | (labels[..., None] == jnp.arange(table.shape[-1]))
    banned = _listed(spans, named, table.shape[-2])
    return jnp.where(banned, -jnp.inf, table).reshape(jnp.shape(scores))


@jax.jit
def require_arcs(scores: ArrayLike, lengths: Integers, arcs: Integers) -> Array:
    """Keeps only the trees that hold all the `[*batch, count, 2]` pairs of head and dependent."""
    scores, lengths = arc_arrays.checked(scores, lengths)
    arcs = pairs("arcs", arcs, lengths)
    head, dependent, nodes = arcs[..., :1], arcs[..., 1:], jnp.arange(scores.shape[-1])
    given = head >= 0
    possible = arc_arrays.is_arc(head, dependent, with_axes(lengths, head.ndim))
    banned = _any_pair(given & (nodes != head), nodes == dependent)
    return _without(scores, banned, given & ~possible)


@jax.jit
def require_heads(scores: ArrayLike, lengths: Integers, heads: Integers) -> Array:
    """Keeps only the trees that complete a partial one: `[*batch, n]` heads, -1 where unknown.

    Entries past `length` are ignored.
    """
    scores, lengths = arc_arrays.checked(scores, lengths)
    heads = arc_arrays.checked_heads(heads, scores)
    words = jnp.zeros_like(heads) + jnp.arange(1, heads.shape[-1] + 1)
    known = jnp.where(words <= lengths[..., None], heads, -1)
    return require_arcs(scores, lengths, jnp.stack([known, words], axis=-1))


@jax.jit
def forbid_arcs(scores: ArrayLike, lengths: Integers, arcs: Integers) -> Array:
    """Keeps only the trees with none of the `[*batch, count, 2]` pairs of head and dependent."""
    scores, lengths = arc_arrays.checked(scores, lengths)
    arcs, nodes = pairs("arcs", arcs, lengths), jnp.arange(scores.shape[-1])
    return jnp.where(_any_pair(nodes == arcs[..., :1], nodes == arcs[..., 1:]), -jnp.inf, scores)


def _any_pair(rows: Array, columns: Array) -> Array:
    """`[*batch, row, column]`: whether one of the `[*batch, count]` entries marks both."""
    return rows.mT.astype(jnp.float32) @ columns.astype(jnp.float32) > 0


def _listed(spans: Array, labels: Array, size: int) -> Array:
    """`[*batch, n+1, n+1, label]`: the `[*batch, count, label]` marks, each at its span."""
    posts = jnp.arange(size)
    ends = (posts == spans[..., 1:])[..., None] & labels[..., None, :]
    marked = _any_pair(
        posts == spans[..., :1], ends.reshape(*ends.shape[:-2], size * labels.shape[-1])
    )
    return marked.reshape(*marked.shape[:-1], size, labels.shape[-1])


def _without(scores: Array, banned: Array, impossible: Array) -> Array:
    """Forbids the banned parts, and all parts of a sentence with an impossible requirement."""
    hopeless = with_axes(impossible.any((-2, -1)), scores.ndim)
    return jnp.where(banned | hopeless, -jnp.inf, scores)
