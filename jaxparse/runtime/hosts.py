"""Several processes as one run, on `jax.distributed`. With one process, nothing here costs time.

All but `join` and `is_lead` are collective: every host must call them, in the same order.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from jaxparse.errors import JaxparseError

ROUND = 2048
"""How many items `shared_out` gives each host at once."""


def join(hosts: str, host: int | None = None, coordinator: str | None = None) -> None:
    """Connects this process to the others, before JAX has run anything.

    Args:
        hosts: How many there are, or "auto" on a TPU slice or under Slurm.
        host: Which one this is, from 0.
        coordinator: The ADDRESS:PORT of host 0, which listens there alone.
    """
    # The trainer saves on SIGTERM, which JAX's own handler would swallow.
    jax.config.update("jax_enable_preemption_service", False)
    given: dict[str, Any] = {}
    if (hosts, host, coordinator) != ("auto", None, None):
        if not (hosts.isdecimal() and host in range(int(hosts)) and ":" in (coordinator or "")):
            raise JaxparseError(
                "give --hosts auto, or --hosts N with --host (0 to N-1) and --coordinator "
                "ADDRESS:PORT"
            )
        given = {"num_processes": int(hosts), "process_id": host}
        given |= dict.fromkeys(["coordinator_address", "coordinator_bind_address"], coordinator)
        given["cluster_detection_method"] = "deactivate"
    try:
        jax.distributed.initialize(**given)
    except (ValueError, RuntimeError) as error:
        raise JaxparseError(f"could not join the other hosts: {error}") from None


def several() -> bool:
    return jax.process_count() > 1


def is_lead() -> bool:
    """Whether this is the one host that logs, and writes all but the checkpoints."""
    return jax.process_index() == 0


def from_all(value: Any) -> list:
    """Each host's value, which is anything that JSON holds. The lead's is first."""
    if not several():
        return [value]
    text = json.dumps(value).encode()
    longest = int(multihost_utils.process_allgather(np.int32(len(text))).max())
    padded = np.frombuffer(text.ljust(1 << longest.bit_length()), np.uint8)  # Few sizes compile.
    return [json.loads(row.tobytes()) for row in multihost_utils.process_allgather(padded)]


def wait() -> None:
    """Returns once every host has come this far, and so has written what it had to."""
    from_all(None)


def whole(arrays: Any) -> Any:
    """Arrays that lie on several hosts' devices, as ones that this host holds whole."""
    return multihost_utils.process_allgather(arrays, tiled=True) if several() else arrays


def shared_out[Item](work: Callable[[Iterable[Item]], Iterable], items: Iterable[Item]) -> Iterator:
    """What `work(items)` yields, one result an item, with each host doing a part."""
    if not several():
        yield from work(items)
        return
    count, rest = jax.process_count(), iter(items)
    while some := list(islice(rest, ROUND * count)):
        parts = from_all(list(work(some[jax.process_index() :: count])))
        yield from (parts[place % count][place // count] for place in range(len(some)))
