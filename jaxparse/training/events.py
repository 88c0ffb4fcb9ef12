"""A run's metrics as TensorBoard events."""

import json
from pathlib import Path
from typing import Any, Self

from jaxparse.errors import JaxparseError


class Events:
    """Keeps a run's `tensorboard` folder equal to its `metrics.jsonl`, within a `with` block."""

    def __init__(self, run: Path) -> None:
        try:
            from tensorboardX import SummaryWriter
        except ImportError:
            raise JaxparseError("tensorboard needs a writer: pip install tensorboardX") from None
        for old in run.glob("tensorboard/events.out.tfevents.*"):
            old.unlink()  # It may hold steps that a resumed run repeats.
        self._writer = SummaryWriter(str(run / "tensorboard"), flush_secs=10)
        for line in (run / "metrics.jsonl").read_bytes().splitlines():
            self.add(json.loads(line))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        self._writer.close()

    def add(self, line: dict[str, Any]) -> None:
        for name, value in line.items():
            if name not in ("stage", "step"):
                self._writer.add_scalar(name, value, line["step"])
