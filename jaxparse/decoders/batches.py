"""From any leading batch axes, `vmap` and shardings down to one flat batch on one device."""

from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_batching import custom_vmap
from jax.sharding import NamedSharding, PartitionSpec
from jaxtyping import Array, ArrayLike

Integers = ArrayLike | Sequence
"""Lengths, heads or spans as the caller has them: an array, a number or nested lists."""


def integers(name: str, values: Integers) -> Array:
    """Returns `values` as int32, or says that the argument called `name` holds no integers."""
    array = jnp.asarray(values)
    if array.size and not jnp.issubdtype(array.dtype, jnp.integer):
        raise ValueError(f"{name} must be integers; got {array.dtype}")
    return array.astype(jnp.int32)


def pairs(name: str, values: Integers, lengths: Array, *, trees: bool = False) -> Array:
    """Returns int32 `[*batch, count, 2]`. With `trees`, more axes may follow the batch axes."""
    array, rank = integers(name, values), lengths.ndim + 2
    if array.shape == (*lengths.shape, 0):  # Empty lists have no axis for the pair.
        return array.reshape(*lengths.shape, 0, 2)
    if (
        array.shape[: lengths.ndim] != lengths.shape
        or (array.ndim < rank if trees else array.ndim != rank)
        or array.shape[-1] != 2
    ):
        raise ValueError(
            f"{name} must be [*batch, count, 2], padded with -1, where *batch is the shape of "
            f"lengths, {lengths.shape}; got {array.shape}"
        )
    return array


def tree_count(name: str, count: int) -> int:
    if isinstance(count, bool) or not isinstance(count, int | np.integer) or count < 1:
        raise ValueError(f"{name} must be a positive Python integer; got {count!r}")
    return int(count)


def uniforms(key: Array, lengths: Array, samples: int | None, *shape: int) -> Array:
    """`[*batch, sample, *shape]` random numbers, drawn whole so that sharding changes none."""
    count = 1 if samples is None else tree_count("samples", samples)
    return jax.random.uniform(key, (*lengths.shape, count, *shape), jnp.float32)


def single(trees: Any, lengths: Array) -> Any:
    """Drops the axis of size 1 that follows the batch axes."""
    return jax.tree.map(lambda array: array.squeeze(lengths.ndim), trees)


def with_axes(values: Array, rank: int) -> Array:
    """Appends axes of size 1, so that a value per sentence broadcasts against that rank."""
    return jnp.expand_dims(values, range(values.ndim, rank))


def unsharded() -> bool:
    """Whether the batch is sure to lie on one device. On automatic axes, its type does not say."""
    return jax.device_count() == 1


def over_sentences(function: Callable) -> Callable:
    """Lifts `function(scores, lengths, *arrays, **settings)` from one batch axis to any.

    The batch axes are those of `lengths`; they lead every array and every result. `vmap` only
    adds to them, so a mapped call runs the same loops, in the same layout, as a batched one.
    """

    @wraps(function)
    def lifted(*arrays: Array, **settings: Any) -> Any:
        mapped = custom_vmap(partial(_shard_by_shard, partial(function, **settings)))

        @mapped.def_vmap
        def add_axis(size: int, has_axis: Sequence[bool], *arrays: Array) -> tuple:
            whole = (
                array if has else jnp.broadcast_to(array, (size, *array.shape))
                for array, has in zip(arrays, has_axis, strict=True)
            )
            results = lifted(*whole, **settings)
            return results, jax.tree.map(lambda _: True, results)

        return mapped(*arrays)

    return lifted


def _shard_by_shard(function: Callable, *arrays: Array) -> Any:
    """Gives each device its own sentences, where the sharding is part of the scores' type.

    On automatic mesh axes the compiler does the same, since no loop's length depends on data.
    """
    sharding = jax.typeof(arrays[0]).sharding
    if not any(sharding.spec):
        return _flattened(function, *arrays)
    batch = PartitionSpec(*sharding.spec[: arrays[1].ndim])
    local = jax.shard_map(
        partial(_flattened, function), mesh=sharding.mesh, in_specs=batch, out_specs=batch
    )
    return local(*jax.sharding.reshard(arrays, NamedSharding(sharding.mesh, batch)))


def _flattened(function: Callable, *arrays: Array) -> Any:
    batch, size = arrays[1].shape, arrays[1].size
    results = function(*(array.reshape(size, *array.shape[len(batch) :]) for array in arrays))
    return jax.tree.map(lambda result: result.reshape(batch + result.shape[1:]), results)
