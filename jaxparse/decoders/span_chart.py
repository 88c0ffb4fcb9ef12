"""The CYK recurrence, its backtrace and its outside pass.

Arrays here are indexed `[width, start, batch]`, with m = n+1. Each chart is also mirrored, as
`[n - width, end, batch]`. The left children of all spans of one width are then one slice of
the chart and their right children one slice of the mirror, so a step needs no gather.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

# A scan's slices must fit its widest step. Running it in stages with tighter slices halves
# the work; more stages than this only add compile time.
_STAGES = 4


class Chart(NamedTuple):
    """The value of every span, twice. Cells that are no span hold -inf."""

    by_start: Float[Array, "m m batch"]
    by_end: Float[Array, "rows columns batch"]


class _Stage(NamedTuple):
    """A run of widths, and the slice that is large enough for each of them."""

    first: int
    stop: int
    splits: int
    starts: int


def _stages(n: int) -> list[_Stage]:
    count = min(_STAGES, 1 + n // 12)
    edges = sorted({2 + (n - 1) * stage // count for stage in range(count + 1)})
    return [_Stage(first, stop, stop - 2, n - first + 1) for first, stop in pairwise(edges)]


def _left(by_start: Array, stage: _Stage) -> Array:
    """`[split, start, batch]`: the left children of spans of any width."""
    return by_start[1 : stage.splits + 1, : stage.starts]


def _right(by_end: Array, stage: _Stage, n: int, width: Array) -> Array:
    """`[split, start, batch]`: the right children of the spans of one width."""
    size = (stage.splits, stage.starts, by_end.shape[2])
    return lax.dynamic_slice(by_end, (n - width + 1, width, 0), size, allow_negative_indices=False)


def _write(array: Array, block: Array, row: Array | int, column: Array | int) -> Array:
    return lax.dynamic_update_slice(array, block, (row, column, 0), allow_negative_indices=False)


def _finite(values: Array) -> Array:
    """Replaces -inf by 0, so that subtracting the result from -inf gives no NaN."""
    return jnp.where(values == -jnp.inf, 0.0, values)


def log_sum_exp(values: Array, axis: int) -> Array:
    """Like `jax.nn.logsumexp`, but with a zero gradient where every value is -inf."""
    top = lax.stop_gradient(values.max(axis))
    total = jnp.exp(values - jnp.expand_dims(_finite(top), axis)).sum(axis)
    return top + jnp.log(jnp.where(total == 0, 1.0, total))


def share(values: Array, total: Array) -> Array:
    """Each value's probability given the log of their sum; 0 where that is -inf."""
    return jnp.exp(values - _finite(total))


def inside(scores: Float[Array, "m m batch"], reduce: Callable[[Array, int], Array]) -> Chart:
    """Fills the chart bottom up: with `jnp.max` for best trees, `log_sum_exp` for sums."""
    n, batch = scores.shape[0] - 1, scores.shape[2]
    stages = _stages(n)
    # The slices of a stage overhang the mirror by up to the stage's length.
    side = n + 1 + max((stage.stop - stage.first for stage in stages), default=0)

    def store(chart: Chart, width: Array | int, row: Array) -> Chart:
        return Chart(
            _write(chart.by_start, row, width, 0), _write(chart.by_end, row, n - width, width)
        )

    empty = Chart(jnp.full_like(scores, -jnp.inf), jnp.full((side, side, batch), -jnp.inf, "f4"))
    chart = store(empty, 1, scores[1:2, :n])
    for stage in stages:

        def step(chart: Chart, width: Array, stage: _Stage = stage) -> tuple[Chart, None]:
            splits = _left(chart.by_start, stage) + _right(chart.by_end, stage, n, width)
            own = lax.dynamic_slice(scores, (width, 0, 0), (1, stage.starts, batch))
            return store(chart, width, own + reduce(splits, 0)), None

        chart, _ = lax.scan(step, chart, jnp.arange(stage.first, stage.stop))
    return chart


def root(chart: Chart, lengths: Int[Array, " batch"]) -> Float[Array, " batch"]:
    """The value of each whole sentence; 0 for one with no words."""
    values = jnp.take_along_axis(chart.by_start[:, 0], lengths[None], axis=0, mode="clip")[0]
    return jnp.where(lengths == 0, 0.0, values)


def outside(
    scores: Float[Array, "m m batch"], chart: Chart, lengths: Int[Array, " batch"]
) -> Float[Array, "m m batch"]:
    """Span marginals: each span hands its probability down to its children, split by split.

    Differentiating `inside` gives the same numbers, but keeps a chart for every step.
    """
    n, batch = scores.shape[0] - 1, scores.shape[2]
    # The sum over each span's splits, without its own score.
    split_totals = jnp.where(scores == -jnp.inf, jnp.inf, chart.by_start - _finite(scores))
    index = jnp.arange(n + 1)
    is_root = (index[:, None, None] == lengths) & (index[:, None] == 0)
    is_root &= (lengths > 0) & (root(chart, lengths) > -jnp.inf)
    # What each span has received as a left child (or as the root), and as a right child.
    mass = Chart(is_root.astype(jnp.float32), jnp.zeros_like(chart.by_end))

    def received(mass: Chart, width: Array | int, starts: int) -> Array:
        size = (1, starts, batch)
        as_left = lax.dynamic_slice(mass.by_start, (width, 0, 0), size)
        return as_left + lax.dynamic_slice(mass.by_end, (n - width, width, 0), size)

    rows: list[Array] = []
    for stage in reversed(_stages(n)):

        def step(mass: Chart, width: Array, stage: _Stage = stage) -> tuple[Chart, Array]:
            own = received(mass, width, stage.starts)
            splits = _left(chart.by_start, stage) + _right(chart.by_end, stage, n, width)
            total = lax.dynamic_slice(split_totals, (width, 0, 0), own.shape)
            given = own * share(splits, total)
            lefts = _left(mass.by_start, stage) + given
            rights = _right(mass.by_end, stage, n, width) + given
            by_end = _write(mass.by_end, rights, n - width + 1, width)
            return Chart(_write(mass.by_start, lefts, 1, 0), by_end), own[0]

        mass, found = lax.scan(step, mass, jnp.arange(stage.first, stage.stop), reverse=True)
        rows.insert(0, found)
    rows = [jnp.zeros((1, 0, batch), jnp.float32), received(mass, 1, n), *rows]
    return jnp.concat([jnp.pad(row, ((0, 0), (0, n + 1 - row.shape[1]), (0, 0))) for row in rows])


def _backtrace_one(by_start: Array, by_end: Array, length: Array) -> Array:
    n = by_start.shape[0] - 1
    posts = jnp.arange(n + 1)

    def step(ends: Array, _: None) -> tuple[Array, Array]:
        # `ends[i]` is the end of the unsplit span that starts at i. Preorder takes the first
        # one that is wider than a word.
        start = jnp.where(ends > posts + 1, posts, n).min()
        end = ends[start]
        width = end - start
        sizes = posts[1:]
        splits = by_start[1:, start] + by_end[jnp.minimum(n - width + sizes, n), end]
        middle = start + 1 + jnp.where(sizes < width, splits, -jnp.inf).argmax()
        ends = jnp.where(posts == start, middle, jnp.where(posts == middle, end, ends))
        return ends.at[n].set(n), jnp.stack([start, end])

    ends = jnp.where(posts == 0, length, posts)
    _, phrases = lax.scan(step, ends, length=n - 1)

    # A node's place in preorder is the number of phrases and of words that come before it.
    starts, words, nowhere = phrases[:, 0], posts[:n], 2 * n
    phrase_places = jnp.where(starts < n, posts[: n - 1] + starts, nowhere)
    word_places = jnp.where(words < length, words + (starts <= words[:, None]).sum(1), nowhere)
    nodes = jnp.concat([phrases, jnp.stack([words, words + 1], axis=1)])
    places = jnp.concat([phrase_places, word_places])
    return jnp.full((2 * n - 1, 2), -1, jnp.int32).at[places].set(nodes.astype("i4"), mode="drop")


def backtrace(chart: Chart, lengths: Int[Array, " batch"]) -> Int[Array, "batch node 2"]:
    """The best tree's spans in preorder. Only its n-1 phrases have their splits searched."""
    return jax.vmap(_backtrace_one, in_axes=(2, 2, 0))(chart.by_start, chart.by_end, lengths)
