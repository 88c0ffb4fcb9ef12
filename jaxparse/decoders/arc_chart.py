"""Eisner's algorithm (1996) as a grammar for the chart, whose positions are ROOT and the words.

    arc(i, j)       = rightward(i, k) + leftward(k+1, j)   an arc between i and j
    leftward(i, j)  = leftward(i, k) + arc(k, j)           j and its left descendants, down to i
    rightward(i, j) = arc(i, k) + rightward(k, j)          i and its right descendants, up to j

An arc points right when it is a left child and left when it is a right child, so one symbol
serves both directions, with a score for each side.
"""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array

from jaxparse.decoders import chart
from jaxparse.decoders.batches import over_sentences
from jaxparse.decoders.distribution import differentiable

_ARC, _LEFTWARD, _RIGHTWARD = range(3)
_GRAMMAR = chart.Grammar(
    left=(_RIGHTWARD, _LEFTWARD, _ARC), right=(_LEFTWARD, _ARC, _RIGHTWARD), least=(1, 0, 0)
)


def _items(scores: Array, lengths: Array, single_root: bool) -> chart.Sides:
    free = rightward = jnp.zeros_like(scores)
    if single_root:
        # ROOT could take a second dependent only from an item that stops short of the last word.
        nodes = jnp.arange(scores.shape[-1])
        short = (nodes[:, None] == 0) & (nodes > 0) & (nodes < lengths[:, None, None])
        rightward = jnp.where(short, -jnp.inf, free)
    return chart.Sides(jnp.stack([scores, free, rightward]), jnp.stack([scores.mT, free, free]))


@over_sentences
def _sums(scores: Array, lengths: Array, *, single_root: bool) -> tuple[Array, Array]:
    total, mass = chart.sums(_GRAMMAR, _items(scores, lengths, single_root), lengths)
    return total, mass.left[_ARC] + mass.right[_ARC].mT


SUMS = {single: differentiable(partial(_sums, single_root=single)) for single in (False, True)}
"""The log-partition and the marginals, by `single_root`."""


@over_sentences
def find(
    scores: Array, lengths: Array, *noise: Array, search: Callable, single_root: bool
) -> tuple[Array, Array]:
    """Runs a search of `derivations`. Returns the trees' heads, and whether each tree exists."""
    items = search(_GRAMMAR, _items(scores, lengths, single_root), lengths, *noise)
    end, size = items.start + items.width, scores.shape[-1]
    head = jnp.where(items.is_right, end, items.start)
    is_arc = (items.symbol == _ARC) & (items.width > 0)
    dependent = jnp.where(is_arc, items.start + end - head, size)

    def by_word(head: Array, dependent: Array) -> Array:
        return jnp.zeros_like(head, shape=size).at[dependent].set(head, mode="drop")[1:]

    return jax.vmap(jax.vmap(by_word))(head, dependent), items.regret > -jnp.inf
