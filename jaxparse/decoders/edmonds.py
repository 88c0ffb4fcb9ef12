"""Chu-Liu-Edmonds in 2n-1 steps of O(n) work, after Tarjan (1977) and Gabow et al. (1986).

A path of groups of words grows backwards: its newest group picks its best head. A new word
joins the path; ROOT or a finished word finishes it; a word on the path closes a cycle, whose
groups are then merged, two at a step. Every sentence takes the same steps, so a batch needs no
loop whose end depends on the scores.

A group is named by the step that handles it. Its words are those first seen in one run of
steps, and the group before it on the path is the step before that run.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from jaxparse.decoders.batches import over_sentences
from jaxparse.decoders.logspace import finite, first_best, larger
from jaxparse.decoders.tiling import clipped_at


class _Path(NamedTuple):
    """The state of each sentence between steps.

    Attributes:
        rows: Each node's scores by head, then each step's: what the group gains by taking that
            head in place of the one it picked.
        firsts: The step at which each step's group began.
        seen: The step at which each node joined a path: -1 for ROOT, past the last for none.
        row: The newest group's scores by head.
        first: The step at which the newest group began.
        origin: The step at which the path began.
        closing: The head that closed the cycle now being merged, or 0.
    """

    rows: Float[Array, "batch rows m"]
    firsts: Int[Array, "batch step"]
    seen: Int[Array, "batch m"]
    row: Float[Array, "batch m"]
    first: Int[Array, " batch"]
    origin: Int[Array, " batch"]
    closing: Int[Array, " batch"]


def _at(array: Array, *index: Array) -> Array:
    """`array[sentence, *index[sentence]]` for each sentence."""
    return jax.vmap(clipped_at)(array, index)


@over_sentences
def best(scores: Array, lengths: Array, *, single_root: bool) -> Array:
    """Returns `[batch, n]` heads. Where no tree exists they hold a forbidden arc or two roots.

    For a single root, a group picks ROOT only if it has no other head. That is the limit of
    charging ever more for ROOT's arcs, without the rounding that a large charge would cause.
    """
    size = scores.shape[-1]
    nodes, steps = jnp.arange(size, dtype=jnp.int32), jnp.arange(2 * size - 3, dtype=jnp.int32)

    def grow(path: _Path, step: Array) -> tuple[_Path, tuple[Array, Array]]:
        inside = (path.seen >= path.first[:, None]) & (path.seen <= step)
        row = jnp.where(inside, -jnp.inf, path.row)
        head = first_best(jnp.where(single_root & (nodes == 0), -jnp.inf, row))
        head = jnp.where(path.closing > 0, path.closing, head)
        row -= finite(_at(row, head))[:, None]
        rows = lax.dynamic_update_index_in_dim(path.rows, row, size + step, 1)
        firsts = lax.dynamic_update_index_in_dim(path.firsts, path.first, step, 1)

        head_seen, before = _at(path.seen, head), path.first - 1
        finishes = head_seen < path.origin
        merges = ~finishes & (head_seen <= before)
        word = jnp.where(finishes, jnp.where(path.seen > step, nodes, size).min(-1), head)
        other = _at(rows, jnp.where(merges, size + before, word))
        first = jnp.where(merges, _at(firsts, before), step + 1)
        grown = _Path(
            rows=rows,
            firsts=firsts,
            seen=jnp.where((nodes == word[:, None]) & ~merges[:, None], step + 1, path.seen),
            row=jnp.where(merges[:, None], larger(row, other), other),
            first=first,
            origin=jnp.where(finishes, step + 1, path.origin),
            closing=jnp.where(merges & (head_seen < first), head, 0),
        )
        return grown, (head, jnp.where(merges, before, -1))

    zeros = jnp.zeros_like(lengths)
    start = _Path(
        rows=jnp.pad(scores.mT, ((0, 0), (0, len(steps)), (0, 0))),
        firsts=zeros[:, None] + steps,
        seen=zeros[:, None] + jnp.where(nodes > 1, len(steps) + 1, nodes - 1),
        row=scores[:, :, 1],
        first=zeros,
        origin=zeros,
        closing=zeros,
    )
    path, history = lax.scan(grow, start, steps)
    picks, partners = history

    def expand(heads: Array, merge: tuple[Array, Array]) -> tuple[Array, None]:
        # A merged group hands its head to the half that gains more by it. The other keeps its own.
        step, partner = merge
        head = lax.dynamic_index_in_dim(heads, step + 1, keepdims=False)
        own, other = _at(path.rows, zeros + size + step, head), _at(path.rows, size + partner, head)
        taker = jnp.where((partner >= 0) & (own >= other), step, partner)
        return jnp.where(steps[:, None] == taker, head, heads), None

    heads, _ = lax.scan(expand, picks, (steps[:-1], partners[:-1]), reverse=True)
    return _at(heads.T, path.seen[:, 1:])
