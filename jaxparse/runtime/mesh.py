"""The device mesh. A batch is split over all the devices; weights are copied, or split too."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import jax
import numpy as np
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from jaxparse.data.batching import Example
from jaxparse.errors import JaxparseError

Shards = int | Literal["all"]


@dataclass(frozen=True)
class MeshConfig:
    """How a run uses the devices of all its hosts.

    Attributes:
        shards: Over how many devices each matrix and its optimiser state are split. 1 is data
            parallelism, and "all" is full sharding.
    """

    shards: Shards = 1

    def __post_init__(self) -> None:
        if self.shards != "all" and (type(self.shards) is not int or self.shards < 1):
            raise JaxparseError(f'shards must be a number from 1 up or "all", not {self.shards!r}')


class Placement(NamedTuple):
    """A mesh with the axes "copies" and "shards", and where arrays go on it."""

    mesh: Mesh

    @classmethod
    def of(cls, shards: Shards = 1, *, local: bool = False) -> Placement:
        """Over the devices of all the hosts, or with `local`, over those of this one."""
        devices = jax.local_devices() if local else jax.devices()
        wanted = MeshConfig(shards).shards
        count = jax.device_count() if wanted == "all" else wanted
        if jax.device_count() % count:
            raise JaxparseError(f"{count} shards do not divide the {jax.device_count()} device(s)")
        count = math.gcd(count, len(devices))
        # Explicit axes, the default, break embeddings and zero carries.
        shape, kinds = (len(devices) // count, count), (AxisType.Auto,) * 2
        return cls(jax.make_mesh(shape, ("copies", "shards"), axis_types=kinds, devices=devices))

    @property
    def devices(self) -> int:
        return self.mesh.size

    @property
    def whole(self) -> NamedSharding:
        return NamedSharding(self.mesh, PartitionSpec())

    @property
    def rows(self) -> NamedSharding:
        return NamedSharding(self.mesh, PartitionSpec(self.mesh.axis_names))

    def shardings(self, weights: Any) -> Any:
        """For each matrix, a split along its longest axis that the shards divide."""
        count = self.mesh.shape["shards"]

        def sharding(array: Any) -> NamedSharding:
            sizes = [size * (size % count == 0) for size in np.shape(array)]
            if count == 1 or len(sizes) < 2 or not any(sizes):
                return self.whole
            return NamedSharding(self.mesh, PartitionSpec(*[None] * np.argmax(sizes), "shards"))

        return jax.tree.map(sharding, weights)

    def put_weights(self, weights: Any) -> Any:
        """Lays out weights, or a training state, which every host must hold alike."""
        return jax.tree.map(_put, weights, self.shardings(weights))

    def put_batch(self, batch: Example) -> dict[str, jax.Array]:
        """Each host sends its devices their own rows."""
        rows = self.rows
        return {name: _put(array, rows) for name, array in batch.items()}


def _put(array: Any, sharding: NamedSharding) -> jax.Array:
    if sharding.is_fully_addressable:
        return jax.device_put(array, sharding)
    # Here `device_put` would first gather the hosts' copies, to compare them.
    return jax.make_array_from_callback(np.shape(array), sharding, np.asarray(array).__getitem__)
