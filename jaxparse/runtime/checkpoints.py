"""The latest training state, kept by Orbax."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import jax
import orbax.checkpoint as ocp

from jaxparse.errors import JaxparseError
from jaxparse.runtime import hosts


class Checkpoints:
    """Saves arrays and a JSON record together, in the background, each host its own shards.

    A checkpoint is removed only once the next one is whole. Leaving a `with` block waits for that.

    Args:
        place: A folder, or a `gs://` address.
    """

    def __init__(self, place: str) -> None:
        self.place = place if "://" in place else str(Path(place).resolve())
        policy = ocp.checkpoint_managers.LatestN(1)
        options = ocp.CheckpointManagerOptions(
            preservation_policy=policy, cleanup_tmp_directories=True
        )
        with self._failing("cannot be opened"):
            self._manager = ocp.CheckpointManager(self.place, options=options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, *_: Any) -> None:
        if not (kind and hosts.several()):  # After an error, the other hosts may never come.
            with self._failing():
                self._manager.close()

    def save(self, step: int, state: Any, record: dict[str, Any]) -> None:
        items = ocp.args.Composite(
            state=ocp.args.StandardSave(state), record=ocp.args.JsonSave(record)
        )
        with self._failing():
            self._manager.save(step, args=items, force=True)

    def restore(self, like: Any) -> tuple[Any, dict[str, Any]] | None:
        """The latest state and record, if any, sharded as `like` is, on any number of devices."""
        if (step := self._manager.latest_step()) is None:
            return None
        target = jax.tree.map(ocp.utils.to_shape_dtype_struct, like)
        items = ocp.args.Composite(
            state=ocp.args.StandardRestore(target), record=ocp.args.JsonRestore()
        )
        with self._failing(f"the checkpoint of step {step} is damaged"):
            restored = self._manager.restore(step, args=items)
        return restored["state"], restored["record"]

    @contextmanager
    def _failing(
        self, problem: str = "a checkpoint could not be written, and the last one is intact"
    ) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Orbax and TensorStore raise many kinds, one inside another.
            cause: BaseException = error
            while cause.__cause__:
                cause = cause.__cause__
            detail = str(cause).partition(" [source locations")[0]
            raise JaxparseError(f"{self.place}: {problem}: {detail:.500}") from error
