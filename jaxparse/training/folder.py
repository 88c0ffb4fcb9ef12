"""A run's folder: what was trained (`run.json`) and how it went (`metrics.jsonl`)."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from jaxparse.errors import JaxparseError
from jaxparse.runtime.saved import FORMAT_VERSION, write_atomically
from jaxparse.training.recipe import Recipe, dotted

_BUDGET = ("epochs", "max_steps", "max_minutes")
# These may change when a run resumes. The data are compared by content, not by name.
_FREE = (*_BUDGET, "log_every", "eval_every", "checkpoint_every", "data.")


class RunFolder:
    """Opens a new run, or an old one after checking that it is the same run.

    Attributes:
        path: The folder.
        record: The content of `run.json`: the recipe, data hashes, planned steps, seconds taken.
    """

    def __init__(self, path: Path, recipe: Recipe, data: dict[str, str]) -> None:
        self.path = path
        settings = json.loads(json.dumps(dotted(asdict(recipe))))
        self.record: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "recipe": settings,
            "data": data,
            "steps": None,
            "seconds": 0,
        }
        if (path / "run.json").exists():
            self._resume(json.loads((path / "run.json").read_bytes()))
        elif (path / "model.json").exists():
            raise JaxparseError(f"{path}: already holds a model; choose another output folder")
        path.mkdir(parents=True, exist_ok=True)

    def _resume(self, old: dict[str, Any]) -> None:
        then, now = old["recipe"], self.record["recipe"]
        changes = [
            f"{key} was {value!r} and is now {now.get(key)!r}"
            for key, value in then.items()
            if value != now.get(key) and not key.startswith(_FREE)
        ]
        changes += [
            f"the {name} data differ"
            for name, digest in old["data"].items()
            if digest != self.record["data"][name]
        ]
        # A run that never saved anything, perhaps through a bad setting, has nothing to lose.
        if changes and any(self.path.glob("checkpoints/[0-9]*")):
            raise JaxparseError(
                f"{self.path}: holds another run ({'; '.join(changes)}); "
                "choose another output folder"
            )
        if not changes and all(then[key] == now[key] for key in _BUDGET):
            self.record["steps"] = old["steps"]
        self.record["seconds"] = 0 if changes else old["seconds"]

    def update(self, **fields: Any) -> None:
        """Changes fields of `run.json`."""
        self.record |= fields
        write_atomically(self.path / "run.json", json.dumps(self.record, indent=1).encode())

    def log(self, metrics: dict[str, Any]) -> None:
        with (self.path / "metrics.jsonl").open("a", encoding="utf-8") as file:
            file.write(json.dumps(metrics) + "\n")

    def rewind(self, step: int) -> None:
        """Drops the metrics after a step, since a resumed run repeats them."""
        path = self.path / "metrics.jsonl"
        lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        kept = [line + b"\n" for line in lines if json.loads(line)["step"] <= step]
        write_atomically(path, b"".join(kept))
