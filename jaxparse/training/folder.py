"""A run's folder: what was trained (`run.json`) and how it went (`metrics.jsonl`)."""

import json
from pathlib import Path
from typing import Any

from jaxparse.errors import JaxparseError
from jaxparse.runtime.saved import FORMAT_VERSION, write_atomically
from jaxparse.syntax.sentence import Structure
from jaxparse.training.recipe import BUDGET, Recipe, flattened

ANNOTATIONS = {"constituency": "trees.mrg", "dependency": "trees.conllu", "joint": "trees.conllu"}
"""The treebank that an `annotate` stage writes in its folder, by the kind of its trees."""

# These may change when a run resumes. Data and starting weights are compared by content.
_FREE = (*BUDGET, "log_every", "eval_every", "checkpoint_every", "data.", "start_from", "share")


def annotations_in(folder: Path, wanted: Structure = "constituency") -> Path | None:
    """The folder's treebank of the wanted kind, or else of any."""
    names = ANNOTATIONS[wanted], *ANNOTATIONS.values()
    return next((path for name in names if (path := folder / name).exists()), None)


def refuse_other_trees(path: Path, ours: str) -> None:
    """Guards a treebank in the folder, unless a file named `ours` shows that the run wrote it."""
    if (found := annotations_in(path)) and not (path / ours).exists():
        raise JaxparseError(f"{found}: is no work of this run; choose another output folder")


def _refuse_other_model(path: Path) -> None:
    if (path / "model.json").exists() or (path / "run.json").exists():
        raise JaxparseError(f"{path}: already holds a model; choose another output folder")


class Pipeline:
    """The folder of a recipe with stages: a run for each, their metrics, and the latest model."""

    def __init__(self, path: Path, stages: list[str]) -> None:
        self.path, self.stages = path, stages
        if not (path / "stages.json").exists():
            _refuse_other_model(path)
        path.mkdir(parents=True, exist_ok=True)
        write_atomically(path / "stages.json", json.dumps(stages).encode())

    def publish_metrics(self) -> None:
        files = [self.path / stage / "metrics.jsonl" for stage in self.stages]
        joined = b"".join(file.read_bytes() for file in files if file.exists())
        write_atomically(self.path / "metrics.jsonl", joined)

    def publish_model(self, stage: str) -> None:
        for name in ("model.safetensors", "model.json"):
            write_atomically(self.path / name, (self.path / stage / name).read_bytes())


class RunFolder:
    """Opens a new run, or an old one after checking that it is the same run.

    Attributes:
        path: The folder.
        record: The content of `run.json`: the recipe, data hashes, planned steps, seconds taken,
            and the saved model's dev scores.
    """

    def __init__(
        self, path: Path, recipe: Recipe, data: dict[str, str], pipeline: Pipeline | None = None
    ) -> None:
        self.path, self._pipeline = path, pipeline
        self.record: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "recipe": flattened(recipe),
            "data": data,
            "steps": None,
            "seconds": 0,
            "scores": {},
        }
        if (path / "run.json").exists():
            self._resume(json.loads((path / "run.json").read_bytes()))
        else:
            _refuse_other_model(path)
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
            if digest != self.record["data"].get(name)
        ]
        # A run that never saved anything, perhaps through a bad setting, has nothing to lose.
        saved = any(self.path.glob("checkpoints/[0-9]*")) or annotations_in(self.path)
        if changes and saved:
            raise JaxparseError(
                f"{self.path}: holds another run ({'; '.join(changes)}); "
                "choose another output folder"
            )
        if not changes and all(then[key] == now[key] for key in BUDGET):
            self.record["steps"] = old["steps"]
        if not changes:
            self.record |= {name: old[name] for name in ("seconds", "scores") if name in old}

    def update(self, **fields: Any) -> None:
        """Changes fields of `run.json`."""
        self.record |= fields
        write_atomically(self.path / "run.json", json.dumps(self.record, indent=1).encode())

    def log(self, metrics: dict[str, Any]) -> None:
        stage = self.path.name if self._pipeline else "train"
        with (self.path / "metrics.jsonl").open("a", encoding="utf-8") as file:
            file.write(json.dumps({"stage": stage, **metrics}) + "\n")
        if self._pipeline:
            self._pipeline.publish_metrics()

    def figures(self) -> dict[str, float]:
        """The saved model's dev scores, and the loss logged last."""
        last = json.loads((self.path / "metrics.jsonl").read_bytes().splitlines()[-1])
        scores = {f"dev_{name}": value for name, value in self.record["scores"].items()}
        return scores | {"loss": last["loss"]}

    def rewind(self, step: int) -> None:
        """Drops the metrics after a step, since a resumed run repeats them."""
        path = self.path / "metrics.jsonl"
        lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        kept = [line + b"\n" for line in lines if json.loads(line)["step"] <= step]
        write_atomically(path, b"".join(kept))
