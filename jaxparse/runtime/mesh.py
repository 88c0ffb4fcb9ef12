"""The device mesh: batches are split over all devices, and weights copied to each."""

from typing import NamedTuple

import jax
from jax.sharding import AxisType, NamedSharding, PartitionSpec


class Placement(NamedTuple):
    """The shardings of data parallelism."""

    batch: NamedSharding
    weights: NamedSharding

    @property
    def devices(self) -> int:
        return self.batch.mesh.size


def data_parallel() -> Placement:
    # Explicit axes, the default, break embeddings and zero carries.
    mesh = jax.make_mesh((jax.device_count(),), ("data",), axis_types=(AxisType.Auto,))
    return Placement(
        NamedSharding(mesh, PartitionSpec("data")), NamedSharding(mesh, PartitionSpec())
    )
