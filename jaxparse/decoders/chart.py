"""The one chart recurrence behind CYK and Eisner: inside for max and sum, and outside.

An item is a symbol over the positions `start` to `start + width`, both included. It is built
from a left child that shares its start and a right child that shares its end, in `width` ways.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from jaxparse.decoders.logspace import finite, larger, nonzero
from jaxparse.decoders.tiling import Tiling, tiled


class Grammar(NamedTuple):
    """One binary rule per symbol. Within a width, symbols are built in order; the last is the goal.

    Attributes:
        left: Each symbol's left child.
        right: Each symbol's right child.
        least: The width of each symbol's narrowest item.
    """

    left: tuple[int, ...]
    right: tuple[int, ...]
    least: tuple[int, ...]

    def children(self, symbol: Array) -> tuple[Array, Array, Array, Array]:
        """The left child's symbol and least width, then the right child's."""
        least = np.array(self.least)
        tables = self.left, least[list(self.left)], self.right, least[list(self.right)]
        left, left_least, right, right_least = (
            lax.select_n(symbol, *(lax.full_like(symbol, value) for value in table))
            for table in tables
        )
        return left, left_least, right, right_least


class Sides(NamedTuple):
    """A value for each item as a left child, and one for it as a right child.

    The goal counts as a left child. Outside this module both are `[symbol, batch, start, end]`.
    """

    left: Array
    right: Array


class Chart(NamedTuple):
    """The value of every item, laid out so that the children of a run of items are two slices.

    Attributes:
        values: Left children by `[symbol, width, start]`, and right children by
            `[symbol, size - 1 - width, end]`. Cells that are no item hold -inf.
        best: Each item's best split, without its own score, by `[symbol, width, start]`.
        total: The sum of exp(split - best). Kept apart from `best`, it lets probabilities sum
            to 1 however large the scores are.
    """

    values: Sides
    best: Array | None
    total: Array | None


class _Run(NamedTuple):
    """Neighbouring items of one symbol and width, as many as a tile holds."""

    grammar: Grammar
    tiling: Tiling
    symbol: Array
    width: Array
    start: Array

    @property
    def own(self) -> tuple[tuple, tuple]:
        """Where the items lie on each side."""
        mirrored = self.tiling.size - 1 - self.width, self.start + self.width
        return (self.symbol, self.width, self.start), (self.symbol, *mirrored)

    def over_splits(self, values: Sides, step: Callable, state: Any) -> Any:
        """Calls `step(state, splits, places)` on each block; `places` are the children's."""
        tiling = self.tiling
        left, left_least, right, right_least = self.grammar.children(self.symbol)

        def block(split: Array, state: Any) -> Any:
            # Splits past the last one meet the -inf that follows the narrowest right child.
            row = tiling.size - self.width - right_least + split
            places = (left, left_least + split, self.start), (right, row, self.start + self.width)
            lefts, rights = (
                tiling.read(*side, tiling.splits) for side in zip(values, places, strict=True)
            )
            return step(state, lefts + rights, places)

        return tiling.loop(self.width, tiling.splits, block, state)


def _sweep(grammar: Grammar, tiling: Tiling, step: Callable, state: Any, *, upward: bool) -> Any:
    """Calls `step(run, state)` on every item wider than 0, children first or parents first."""
    symbols = len(grammar.left)

    def row(state: Any, index: Array) -> tuple[Any, None]:
        width, symbol = lax.div(index, np.int32(symbols)), lax.rem(index, np.int32(symbols))

        def tile(start: Array, state: Any) -> Any:
            return step(_Run(grammar, tiling, symbol, width, start), state)

        return tiling.loop(tiling.size - width, tiling.starts, tile, state), None

    if tiling.size == 1:
        return state
    rows = jnp.arange(symbols, symbols * tiling.size, dtype=jnp.int32)
    return lax.scan(row, state, rows, reverse=not upward)[0]


def _add(tiling: Tiling, sides: Sides, places: tuple, block: Array) -> Sides:
    return Sides(*(tiling.add(*side, block) for side in zip(sides, places, strict=True)))


def inside(grammar: Grammar, tiling: Tiling, scores: Sides, *, summed: bool) -> Chart:
    """Fills the chart bottom up, with each item's best score or, if `summed`, its log-sum."""
    last = tiling.size - 1
    values = Sides(
        tiling.lay_out(scores.left, lambda row, column: (column, column + row)),
        tiling.lay_out(scores.right, lambda row, column: (column - last + row, column)),
    )

    def step(run: _Run, chart: Chart) -> Chart:
        def fold(term: Callable, combine: Callable, empty: float) -> Array:
            def block(so_far: Array, splits: Array, _: tuple) -> Array:
                reduced = lax.reduce(term(splits), np.float32(empty), combine, [0])
                return combine(so_far, reduced[None])

            start = jnp.full_like(tiling.read(chart.values.left, run.own[0]), empty)
            return run.over_splits(chart.values, block, start)

        best = fold(lax.stop_gradient, larger, -np.inf)
        if chart.best is None or chart.total is None:
            return Chart(_add(tiling, chart.values, run.own, best), None, None)
        base = finite(best)
        # A lambda, unlike `lax.add`, keeps the sum fused with its terms on a CPU.
        total = nonzero(fold(lambda splits: jnp.exp(splits - base), lambda a, b: a + b, 0.0))
        return Chart(
            _add(tiling, chart.values, run.own, best + jnp.log(total)),
            tiling.write(chart.best, run.own[0], base),
            tiling.write(chart.total, run.own[0], total),
        )

    kept = jnp.ones_like(values.left) if summed else None
    return _sweep(grammar, tiling, step, Chart(values, kept, kept), upward=True)


def goal(tiling: Tiling, chart: Chart, widths: Int[Array, " batch"]) -> Float[Array, " batch"]:
    """The value of each sentence's goal item, which starts at 0 and has the given width."""
    zeros = jnp.zeros_like(widths)
    return tiling.pick(chart.values.left, zeros + len(chart.values.left) - 1, widths, zeros)


def outside(grammar: Grammar, tiling: Tiling, chart: Chart, widths: Int[Array, " batch"]) -> Sides:
    """Each item's probability: parents hand theirs down to their children, split by split.

    Differentiating `inside` gives the same numbers, but keeps a chart for every step.
    """
    best, total, last = chart.best, chart.total, tiling.size - 1
    assert best is not None and total is not None, "outside needs a chart of sums"

    def step(run: _Run, mass: Sides) -> Sides:
        own = tiling.read(mass.left, run.own[0]) + tiling.read(mass.right, run.own[1])
        weight, base = own / tiling.read(total, run.own[0]), tiling.read(best, run.own[0])

        def block(mass: Sides, splits: Array, places: tuple) -> Sides:
            return _add(tiling, mass, places, weight * jnp.exp(splits - base))

        return run.over_splits(chart.values, block, mass)

    is_goal = tiling.mark(total, len(total) - 1, widths) & (chart.values.left > -jnp.inf)
    mass = Sides(is_goal.astype(jnp.float32), jnp.zeros_like(total))
    mass = _sweep(grammar, tiling, step, mass, upward=False)
    return Sides(
        tiling.collect(mass.left, lambda start, end: (end - start, start)),
        tiling.collect(mass.right, lambda start, end: (last - end + start, end)),
    )


def sums(grammar: Grammar, scores: Sides, widths: Int[Array, " batch"]) -> tuple[Array, Sides]:
    """Each sentence's log-partition, and each item's probability."""

    def run(tiling: Tiling) -> tuple[Array, Sides]:
        chart = inside(grammar, tiling, scores, summed=True)
        return goal(tiling, chart, widths), outside(grammar, tiling, chart, widths)

    return tiled(run, scores.left.shape[-1], len(widths))
