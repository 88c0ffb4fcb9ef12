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
from jaxtyping import Array

_LANES = 8  # float32 values in a vector register, as XLA compiles for CPUs.


class Tiling(NamedTuple):
    """Access to arrays of `[symbol, row, column]` cells, each holding one value per sentence.

    Attributes:
        size: The number of positions.
        splits: Rows in a tile. Arrays have this many spare rows, so that no tile overhangs.
        starts: Columns in a tile, and spare columns.
        batch_axis: 3 to vectorise over sentences, or 2 to vectorise over columns.
    """

    size: int
    splits: int
    starts: int
    batch_axis: int

    def _order(self, symbol: Any, row: Any, column: Any, batch: Any) -> tuple:
        return (
            (symbol, row, column, batch) if self.batch_axis == 3 else (symbol, row, batch, column)
        )

    def loop(self, stop: Array, stride: int, step: Callable, state: Any) -> Any:
        """`for index in range(0, stop, stride): state = step(index, state)`, for 0 < stop < size."""
        if stride >= self.size - 1:
            return step(jnp.int32(0), state)
        return lax.while_loop(
            lambda carry: carry[0] < stop,
            lambda carry: (carry[0] + stride, step(*carry)),
            (jnp.int32(0), state),
        )[1]

    def read(self, array: Array, place: tuple, rows: int = 1) -> Array:
        """The tile of `rows` rows whose corner is `place`."""
        shape = self._order(1, rows, self.starts, array.shape[self.batch_axis])
        corner = self._order(*place, np.int32(0))
        return lax.dynamic_slice(array, corner, shape, allow_negative_indices=False)[0]

    def write(self, array: Array, place: tuple, tile: Array) -> Array:
        corner = self._order(*place, np.int32(0))
        return lax.dynamic_update_slice(array, tile[None], corner, allow_negative_indices=False)

    def add(self, array: Array, place: tuple, tile: Array) -> Array:
        return self.write(array, place, self.read(array, place, len(tile)) + tile)

    def pick(self, array: Array, symbol: Array, row: Array, column: Array) -> Array:
        """Each sentence's own cells. The indices have the batch axis first."""
        one = lambda cells, *index: cells.at[index].get(mode="clip", wrap_negative_indices=False)  # noqa: E731
        return jax.vmap(one, in_axes=(self.batch_axis, 0, 0, 0))(array, symbol, row, column)

    def column(self, array: Array, symbol: Array, row: Array, column: Array) -> Array:
        return self.pick(array, symbol, row + jnp.arange(self.size - 1, dtype=jnp.int32), column)

    def mark(self, array: Array, symbol: int, rows: Array, column: int) -> Array:
        """A mask of one cell for each sentence."""
        symbols, row, columns = (
            lax.broadcasted_iota(jnp.int32, array.shape, axis)
            for axis in (0, 1, 5 - self.batch_axis)
        )
        wanted = rows.reshape(self._order(1, 1, 1, len(rows)))
        return (symbols == symbol) & (row == wanted) & (columns == column)

    def lay_out(self, items: Array, item_at: Callable) -> Array:
        """Moves `[symbol, batch, start, end]` into cells; `item_at(row, column)` is the item."""
        rows, columns = jnp.arange(self.size + self.splits), jnp.arange(self.size + self.starts)
        return self._gather(jnp.moveaxis(items, 1, 3), item_at(rows[:, None], columns), -jnp.inf)

    def _gather(self, items, index, fill):
        start, end = jnp.broadcast_arrays(*index)
        real = (start >= 0) & (start <= end) & (end < self.size)
        cells = items.at[:, start, end].get(mode="clip", wrap_negative_indices=False)
        return jnp.moveaxis(jnp.where(real[..., None], cells, fill), 3, self.batch_axis)

    def collect(self, array: Array, cell_of: Callable) -> Array:
        """The inverse of `lay_out`, with 0 where `start > end`."""
        start, end = jnp.arange(self.size)[:, None], jnp.arange(self.size)
        row, column = jnp.broadcast_arrays(*cell_of(start, end))
        cells = jnp.moveaxis(array, self.batch_axis, 3)
        items = cells.at[:, row, column].get(mode="clip", wrap_negative_indices=False)
        return jnp.moveaxis(jnp.where((start <= end)[..., None], items, 0.0), 3, 1)


def tiled(function: Callable, size: int, batch: int) -> Any:
    """Returns `function(tiling)`, with the tiling that suits the device it is compiled for."""
    batch_last = batch % _LANES == 0 or batch > 3 * _LANES
    starts = min(size, max(-(-size // 8), 256 // max(batch, 1)))
    starts = -(-size // -(-size // starts))  # The same number of tiles, evenly filled.
    if not batch_last:
        starts = -(-starts // _LANES) * _LANES
    cpu = Tiling(size, 8, starts, 3 if batch_last else 2)
    accelerator = Tiling(size, size, size, 3 if batch >= size else 2)
    return lax.platform_dependent(cpu=lambda: function(cpu), default=lambda: function(accelerator))
