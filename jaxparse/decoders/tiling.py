"""How a chart lies in memory, and how much of it one step of a loop takes.

A CPU is fastest on small tiles that stay in its cache and follow the chart's triangle. An
accelerator pays for each step, so it takes all the splits of a width at once.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from jaxparse.decoders.batches import unsharded

# A CPU's tile: this many splits, of at least this many items over all the sentences.
_SPLITS, _ITEMS = 8, 256
# A batch this large vectorises well on an axis of its own, where it is also quicker to lay out.
_WIDE = 96


class Tiling(NamedTuple):
    """Access to arrays of `[symbol, row, column]` cells, each holding one value per sentence.

    Attributes:
        size: The number of positions.
        batch: The number of sentences.
        splits: Rows in a tile. Arrays have this many spare rows, so that no tile overhangs.
        starts: Columns in a tile, and spare columns.
        fused: Whether columns and sentences share one axis, which vectorises a small batch.
            A sharded batch needs an axis of its own.
    """

    size: int
    batch: int
    splits: int
    starts: int
    fused: bool

    def loop(self, stop: Array, stride: int, step: Callable, state: Any) -> Any:
        """`for index in range(0, stop, stride): state = step(index, state)`; 0 < stop < size."""
        if stride >= self.size - 1:
            return step(jnp.int32(0), state)
        return lax.while_loop(
            lambda carry: carry[0] < stop,
            lambda carry: (carry[0] + stride, step(*carry)),
            (jnp.int32(0), state),
        )[1]

    def read(self, array: Array, place: tuple, rows: int = 1) -> Array:
        """The tile of `rows` rows whose corner is `place`."""
        shape = (1, rows, *self._row(self.starts))
        return lax.dynamic_slice(array, self._corner(*place), shape, allow_negative_indices=False)[
            0
        ]

    def write(self, array: Array, place: tuple, tile: Array) -> Array:
        corner = self._corner(*place)
        return lax.dynamic_update_slice(array, tile[None], corner, allow_negative_indices=False)

    def add(self, array: Array, place: tuple, tile: Array) -> Array:
        return self.write(array, place, self.read(array, place, len(tile)) + tile)

    def pick(self, array: Array, symbol: Array, row: Array, column: Array) -> Array:
        """Each sentence's own cells. The indices have the batch axis first."""
        return jax.vmap(clipped_at, in_axes=(3, 0))(self._cells(array), (symbol, row, column))

    def mark(self, array: Array, symbol: int, rows: Array) -> Array:
        """A mask of one cell for each sentence, in the first column."""
        symbols, row, column, _ = jnp.indices(self._cells(array).shape, sparse=True)
        return ((symbols == symbol) & (row == rows) & (column == 0)).reshape(array.shape)

    def lay_out(self, items: Float[Array, "symbol batch start end"], item_at: Callable) -> Array:
        """Puts the item `item_at(row, column)` in each cell, or -inf if there is none."""
        rows, columns = self.size + self.splits, self.size + self.starts
        start, end = item_at(*jnp.indices((rows, columns)))
        real = (start >= 0) & (start <= end) & (end < self.size)
        cells = clipped_at(jnp.moveaxis(items, 1, 3), np.s_[:, start, end])
        cells = jnp.where(real[..., None], cells, -jnp.inf)
        return cells.reshape(len(items), rows, *self._row(columns))

    def collect(self, array: Array, cell_of: Callable) -> Float[Array, "symbol batch start end"]:
        """The inverse of `lay_out`, with 0 where `start > end`."""
        start, end = jnp.indices((self.size, self.size))
        items = clipped_at(self._cells(array), (slice(None), *cell_of(start, end)))
        return jnp.moveaxis(jnp.where((start <= end)[..., None], items, 0.0), 3, 1)

    def _row(self, columns: int) -> tuple[int, ...]:
        return (columns * self.batch,) if self.fused else (columns, self.batch)

    def _corner(self, symbol: Array, row: Array, column: Array) -> tuple:
        within_row = (column * self.batch,) if self.fused else (column, np.int32(0))
        return symbol, row, *within_row

    def _cells(self, array: Array) -> Array:
        return array.reshape(*array.shape[:2], self.size + self.starts, self.batch)


def clipped_at(array: Array, index: tuple) -> Array:
    """`array[index]`, with an index past either end moved to that end."""
    return array.at[index].get(mode="clip", wrap_negative_indices=False)


def tiled(function: Callable, size: int, batch: int) -> Any:
    """Returns `function(tiling)`, with the tiling that suits the device it is compiled for."""
    tiles = -(-size // max(_ITEMS // max(batch, 1), 1))
    cpu = Tiling(size, batch, _SPLITS, -(-size // tiles), unsharded() and batch < _WIDE)
    accelerator = cpu._replace(splits=size, starts=size)
    return lax.platform_dependent(cpu=lambda: function(cpu), default=lambda: function(accelerator))
