"""The inside and outside passes over items that are vectors, with no logarithm in the products.

An item is a vector whose largest entry is 1, and the log of its scale. Scales are constants to the
gradient. As in `chart`, items are kept twice, by first word and by last word, so that the children
of all the spans of one width are two slices.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from jaxparse.decoders.logspace import finite, nonzero, share

# Each stage of the scan reads only the starts and splits that its widths can have.
_WIDTHS_A_STAGE, _MOST_STAGES = 7, 4


class Side(NamedTuple):
    """Items as left children, `[batch, first word, width]`, or as right ones.

    Those are `[batch, last word, n - width]`. Before the passes only words are there, and
    `vectors` and `scales` lack the last of these axes.

    Attributes:
        extra: Arrays `[batch, word, ...]` that a grammar wants of a span's first or last word.
    """

    vectors: Float[Array, "batch word *width dim"]
    scales: Float[Array, "batch word *width"]
    extra: tuple[Array, ...] = ()


class Grammar(NamedTuple):
    """How items join. Both functions take the grammar's tables first.

    Attributes:
        join: `(tables, left, right, weights, width)` to the spans' vectors. `weights` are the
            scales of the splits, relative to the largest.
        as_children: `(tables, vectors)` to what stands for them as left and as right children.
    """

    join: Callable
    as_children: Callable


class _Stage(NamedTuple):
    widths: np.ndarray
    n: int

    @property
    def starts(self) -> int:
        return self.n - int(self.widths[0]) + 1

    def corners(self, width: Array) -> tuple[tuple, tuple]:
        """Where the children of the spans of this width begin, in each side."""
        return (0, 0), (width - 1, self.n - width + 1)

    def own(self, width: Array) -> tuple[tuple, tuple]:
        """Where those spans themselves are."""
        return (0, width - 1), (width - 1, self.n - width)

    def children(self, sides: tuple[Side, Side], width: Array) -> tuple[Side, ...]:
        sizes = self.starts, int(self.widths[-1]) - 1
        return tuple(
            Side(
                _read(side.vectors, at, sizes),
                _read(side.scales, at, sizes),
                tuple(_read(array, at[:1], sizes[:1]) for array in side.extra),
            )
            for side, at in zip(sides, self.corners(width), strict=True)
        )


def _stages(n: int) -> Iterator[_Stage]:
    count = min(-(-(n - 1) // _WIDTHS_A_STAGE), _MOST_STAGES)
    for low, high in pairwise(np.linspace(2, n + 1, count + 1).astype(int)):
        yield _Stage(np.arange(low, high, dtype=np.int32), n)


def _index(array: Array, at: tuple) -> list[Array]:
    return [jnp.int32(i) for i in (0, *at, *[0] * (array.ndim - len(at) - 1))]


def _read(array: Array, at: tuple, sizes: tuple) -> Array:
    shape = len(array), *sizes, *array.shape[len(at) + 1 :]
    return lax.dynamic_slice(array, _index(array, at), shape, allow_negative_indices=False)


def _write(array: Array, at: tuple, values: Array) -> Array:
    return lax.dynamic_update_slice(array, values, _index(array, at), allow_negative_indices=False)


def _add(array: Array, at: tuple, values: Array) -> Array:
    return _write(array, at, _read(array, at, values.shape[1 : len(at) + 1]) + values)


def _items(grammar: Grammar, width: Array, tables: Any, children: tuple, scores: Array) -> tuple:
    """The spans of one width as left and right children, the first one's vector, and the scales."""
    left, right = children
    splits = lax.stop_gradient(left.scales + right.scales)
    top = splits.max(-1)
    vectors = grammar.join(tables, left, right, share(splits, top[..., None]), width)
    peak, fixed = lax.stop_gradient((vectors.max(-1), scores))
    vectors *= (jnp.exp(finite(scores) - finite(fixed)) / nonzero(peak))[..., None]
    return (*grammar.as_children(tables, vectors), vectors[:, 0]), top + jnp.log(peak) + fixed


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def prefixes(
    grammar: Grammar, tables: Any, words: tuple[Side, Side], scores: Float[Array, "width batch n"]
) -> tuple[Float[Array, "width batch dim"], Float[Array, "width batch"]]:
    """The vectors and scales of the first 2, 3, ... n words. Memory is O(n^2), gradient included.

    `scores[width - 2, :, start]` is added to the log-weight of that span.
    """
    return _inside(grammar, tables, words, scores)[0]


def _inside(grammar: Grammar, tables: Any, words: tuple[Side, Side], scores: Array) -> tuple:
    n = scores.shape[-1]
    spare = max(len(stage.widths) for stage in _stages(n))

    def chart(side: Side, column: int) -> Side:
        rows, columns = ((0, 0), (0, spare)), (column, n + spare - column - 1)
        return Side(
            jnp.pad(side.vectors[:, :, None], (*rows, columns, (0, 0))),
            jnp.pad(side.scales[:, :, None], (*rows, columns), constant_values=-jnp.inf),
            tuple(jnp.pad(array, (*rows, *[(0, 0)] * (array.ndim - 2))) for array in side.extra),
        )

    def step(stage: _Stage, sides: tuple, width: Array) -> tuple:
        own = scores[width - 2, :, : stage.starts]
        (*both, first), scales = _items(grammar, width, tables, stage.children(sides, width), own)
        sides = tuple(
            side._replace(
                vectors=_write(side.vectors, at, vectors[:, :, None]),
                scales=_write(side.scales, at, scales[:, :, None]),
            )
            for side, at, vectors in zip(sides, stage.own(width), both, strict=True)
        )
        return sides, (first, scales[:, 0])

    sides, found = (chart(words[0], 0), chart(words[1], n - 1)), []
    firsts: tuple
    for stage in _stages(n):
        sides, firsts = lax.scan(partial(step, stage), sides, stage.widths)
        found.append(firsts)
    return tuple(map(jnp.concat, zip(*found, strict=True))), (tables, sides, scores)


def _outside(grammar: Grammar, saved: tuple, gradients: tuple) -> tuple:
    """No item is ever overwritten, so each step can be redone from the finished chart."""
    tables, sides, scores = saved
    n = scores.shape[-1]

    def step(stage: _Stage, carry: tuple, width: Array) -> tuple:
        d_tables, d_sides = carry
        inputs = tables, stage.children(sides, width), scores[width - 2, :, : stage.starts]
        _, pull_back, _ = jax.vjp(partial(_items, grammar, width), *inputs, has_aux=True)
        d_own = (
            _read(side.vectors, at, (stage.starts, 1))[:, :, 0]
            for side, at in zip(d_sides, stage.own(width), strict=True)
        )
        more, d_children, d_scores = pull_back((*d_own, gradients[0][width - 2]))
        d_sides = tuple(
            side._replace(
                vectors=_add(side.vectors, at, part.vectors),
                extra=jax.tree.map(lambda a, b, at=at: _add(a, at[:1], b), side.extra, part.extra),
            )
            for side, at, part in zip(d_sides, stage.corners(width), d_children, strict=True)
        )
        d_scores = jnp.pad(d_scores, ((0, 0), (0, n - stage.starts)))
        return (jax.tree.map(jnp.add, d_tables, more), d_sides), d_scores

    carry, d_scores = jax.tree.map(jnp.zeros_like, (tables, sides)), []
    found: Array
    for stage in reversed(list(_stages(n))):
        carry, found = lax.scan(partial(step, stage), carry, stage.widths, reverse=True)
        d_scores.append(found)
    d_words = tuple(
        Side(
            side.vectors[:, :n, column],
            side.scales[:, :n, column],
            tuple(array[:, :n] for array in side.extra),
        )
        for side, column in zip(carry[1], (0, n - 1), strict=True)
    )
    return carry[0], d_words, jnp.concat(d_scores[::-1])


prefixes.defvjp(_inside, _outside)
