"""Trees out of a filled chart: one top-down walk gives the best, a sample or the k best.

The walk visits a tree's items in preorder and picks a split for each, so it weighs O(n^2)
splits, not the chart's O(n^3).
"""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jaxparse.decoders import chart
from jaxparse.decoders.batches import unsharded
from jaxparse.decoders.chart import Grammar, Sides
from jaxparse.decoders.logspace import draw, finite, first_best
from jaxparse.decoders.tiling import Tiling, tiled


class Items(NamedTuple):
    """The items wider than 0 of some trees, in preorder, padded with width 0.

    Attributes:
        regret: How far each of the k best trees is behind the best, as a negative number; 0 for
            other searches. It is -inf where there is no such tree.
    """

    is_right: Bool[Array, "batch tree item"]
    symbol: Int[Array, "batch tree item"]
    start: Int[Array, "batch tree item"]
    width: Int[Array, "batch tree item"]
    regret: Float[Array, "batch tree"]


def best(grammar: Grammar, scores: Sides, widths: Array) -> Items:
    """The best tree. Ties go to the leftmost split."""

    def choose(_: Array, splits: Array, regret: Array, items: Array) -> tuple:
        return first_best(splits), regret, items

    return _search(grammar, scores, widths, choose, jnp.zeros(1, jnp.float32), summed=False)


def sample(
    grammar: Grammar, scores: Sides, widths: Array, uniforms: Float[Array, "batch tree item"]
) -> Items:
    """Independent exact samples, from one uniform number for each item."""

    def choose(place: Array, splits: Array, regret: Array, items: Array) -> tuple:
        return draw(splits, uniforms[:, :, place]), regret, items

    regret = jnp.zeros(uniforms.shape[1], jnp.float32)
    return _search(grammar, scores, widths, choose, regret, summed=True)


def k_best(grammar: Grammar, scores: Sides, widths: Array, *, k: int) -> Items:
    """The k best trees, best first.

    This is a beam search, and it is exact: the chart gives the best completion of every partial
    tree, so whatever leaves the beam has k better trees ahead of it.
    """

    def choose(_: Array, splits: Array, regret: Array, items: Array) -> tuple:
        return extend_beam(splits, regret, items)

    regret = jnp.full(k, -jnp.inf, jnp.float32).at[0].set(0.0)
    return _search(grammar, scores, widths, choose, regret, summed=False)


def extend_beam(
    options: Float[Array, "batch tree option"],
    regret: Float[Array, "batch tree"],
    history: Int[Array, "batch tree item"],
) -> tuple[Array, Array, Array]:
    """Keeps the best pairs of tree and option. Returns their options, regrets and histories."""
    batch, trees, count = options.shape
    extended = regret[..., None] + (options - finite(options.max(-1, keepdims=True)))
    flat = extended.reshape(batch, trees * count)
    # `top_k` is the faster, but the compiler gathers a sharded batch for it.
    order = lax.top_k(flat, trees)[1] if unsharded() else (-flat).argsort(stable=True)
    chosen = order[:, :trees].astype(jnp.int32)
    regret = jnp.take_along_axis(flat, chosen, 1)
    return chosen % count, regret, jnp.take_along_axis(history, chosen[..., None] // count, 1)


def _search(
    grammar: Grammar, scores: Sides, widths: Array, choose: Callable, regret: Array, *, summed: bool
) -> Items:
    def run(tiling: Tiling) -> Items:
        filled = chart.inside(grammar, tiling, scores, summed=summed)
        possible = chart.goal(tiling, filled, widths)[:, None] > -jnp.inf
        start = jnp.where(possible, regret, -jnp.inf)
        return _walk(grammar, tiling, filled.values, widths, choose, start)

    return tiled(run, scores.left.shape[-1], len(widths))


def _walk(
    grammar: Grammar, tiling: Tiling, values: Sides, widths: Array, choose: Callable, regret: Array
) -> Items:
    """Calls `choose(place, splits, regret, items) -> (split, regret, items)` for each item."""
    size, symbols = tiling.size, len(grammar.left)
    # A tree has this many items for each unit of width, so a right child's place is known as
    # soon as its sibling's width is, and the walk needs no stack.
    per_width = 1 + max(grammar.least)
    places = jnp.arange(per_width * (size - 1), dtype=jnp.int32)
    offsets = jnp.arange(size - 1, dtype=jnp.int32)
    bits = size.bit_length()

    def pack(is_right: int, symbol: Array | int, start: Array | int, width: Array) -> Array:
        return (((symbol << 1 | is_right) << bits | start) << bits) | width

    def unpack(item: Array) -> tuple[Array, Array, Array, Array]:
        kind, mask = item >> 2 * bits, (1 << bits) - 1
        return kind & 1 == 1, kind >> 1, item >> bits & mask, item & mask

    def step(state: tuple[Array, Array], place: Array) -> tuple[tuple[Array, Array], None]:
        items, regret = state
        _, symbol, start, width = unpack(lax.dynamic_slice_in_dim(items, place, 1, axis=2))
        left, left_least, right, right_least = grammar.children(symbol)
        lefts = tiling.pick(values.left, left, left_least + offsets, start)
        rights = tiling.pick(
            values.right, right, size - width - right_least + offsets, start + width
        )
        # Padding has one choice, at no cost.
        splits = jnp.where(offsets < width, lefts + rights, jnp.where(offsets == 0, 0.0, -jnp.inf))
        split, regret, items = choose(place, splits, regret, items)

        _, symbol, start, width = unpack(lax.dynamic_slice_in_dim(items, place, 1, axis=2))
        left, left_least, right, right_least = grammar.children(symbol)
        left_width = left_least + split[..., None]
        right_width = right_least + width - 1 - split[..., None]
        right_place = place + 1 + per_width * left_width - left_least
        right_item = pack(1, right, start + width - right_width, right_width)
        items = jnp.where((places == right_place) & (right_width > 0), right_item, items)
        has_left = (places == place + 1) & (left_width > 0) & (width > 0)
        return (jnp.where(has_left, pack(0, left, start, left_width), items), regret), None

    root = pack(0, symbols - 1, 0, widths[:, None, None])
    items = jnp.where((places == 0) & (regret[..., None] > -jnp.inf), root, 0)
    if len(places):
        (items, regret), _ = lax.scan(step, (items, regret), places)
    return Items(*unpack(items), regret)
