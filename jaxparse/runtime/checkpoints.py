"""The latest training state, kept by Orbax."""

from pathlib import Path
from typing import Any

import jax
import orbax.checkpoint as ocp


class Checkpoints:
    """Saves arrays and a JSON record together, in the background. Close it to wait for that."""

    def __init__(self, folder: Path) -> None:
        policy = ocp.checkpoint_managers.LatestN(1)
        options = ocp.CheckpointManagerOptions(
            preservation_policy=policy, cleanup_tmp_directories=True
        )
        self._manager = ocp.CheckpointManager(folder.resolve(), options=options)

    def save(self, step: int, state: Any, record: dict[str, Any]) -> None:
        items = ocp.args.Composite(
            state=ocp.args.StandardSave(state), record=ocp.args.JsonSave(record)
        )
        self._manager.save(step, args=items, force=True)

    def restore(self, like: Any) -> tuple[Any, dict[str, Any]] | None:
        """The latest state and record, if any, sharded as `like` is, on any number of devices."""
        if (step := self._manager.latest_step()) is None:
            return None
        target = jax.tree.map(ocp.utils.to_shape_dtype_struct, like)
        items = ocp.args.Composite(
            state=ocp.args.StandardRestore(target), record=ocp.args.JsonRestore()
        )
        restored = self._manager.restore(step, args=items)
        return restored["state"], restored["record"]

    def close(self) -> None:
        self._manager.close()
