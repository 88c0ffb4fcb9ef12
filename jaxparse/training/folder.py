"""A run's folder: what was trained (`run.json`) and how it went (`metrics.jsonl`).

Every host reads it, and the lead alone writes it.
"""

import json
import logging
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from jaxparse.errors import JaxparseError
from jaxparse.io.lines import PathLike
from jaxparse.runtime import hosts
from jaxparse.runtime.saved import FORMAT_VERSION, require_format, write_atomically
from jaxparse.syntax.sentence import Structure
from jaxparse.training.provenance import revisions, versions
from jaxparse.training.recipe import BUDGET, Recipe, flattened

log = logging.getLogger(__name__)

ANNOTATIONS = {"constituency": "trees.mrg", "dependency": "trees.conllu", "joint": "trees.conllu"}
"""The treebank that an `annotate` stage writes in its folder, by the kind of its trees."""

# These may change when a run resumes. Data and starting weights are compared by content.
_FREE = (
    *BUDGET,
    "log_every",
    "eval_every",
    "checkpoint_every",
    "data.",
    "start_from",
    "share",
    "average.parsers",
    "mesh.",
    "tensorboard",
    "checkpoint_dir",
)


@contextmanager
def claimed(out: PathLike) -> Iterator[Path]:
    """Keeps other runs out of a folder. At the end, waits for the other hosts."""
    if "://" in str(out):
        raise JaxparseError(
            f"{out}: the output must be a folder; mount the bucket, and for the checkpoints give "
            "its address as --checkpoint_dir"
        )
    path = Path(out)
    try:
        with ExitStack() as stack:
            if hosts.is_lead():
                path.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(path / ".lock", timeout=0))
            hosts.wait()
            if not path.is_dir():
                raise JaxparseError(f"{path}: all the hosts must share this folder")
            yield path
            hosts.wait()
    except Timeout:
        raise JaxparseError(f"{path}: another process is running in this folder") from None
    except OSError as error:
        raise JaxparseError(
            f"{error.filename or path}: {error.strerror or error}; what the run had saved is "
            "intact, and the same command resumes it"
        ) from error


def publish(path: Path, content: bytes) -> None:
    if hosts.is_lead():
        write_atomically(path, content)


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
        publish(path / "stages.json", json.dumps(stages).encode())

    def publish_metrics(self) -> None:
        files = [self.path / stage / "metrics.jsonl" for stage in self.stages]
        joined = b"".join(file.read_bytes() for file in files if file.exists())
        publish(self.path / "metrics.jsonl", joined)

    def publish_model(self, stage: str) -> None:
        for name in ("model.safetensors", "model.json"):
            publish(self.path / name, (self.path / stage / name).read_bytes())


class RunFolder:
    """Opens a new run, or an old one after checking that it is the same run.

    Attributes:
        path: The folder.
        record: The content of `run.json`: the recipe, data hashes, revisions of checkpoints,
            package versions, planned steps, seconds taken, and the saved model's dev scores.
    """

    def __init__(
        self, path: Path, recipe: Recipe, data: dict[str, str], pipeline: Pipeline | None = None
    ) -> None:
        self.path, self._pipeline = path, pipeline
        self.record: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "recipe": flattened(recipe),
            "data": data,
            "revisions": revisions(recipe) if recipe.kind == "train" else {},
            "versions": versions(),
            "steps": None,
            "seconds": 0,
            "scores": {},
        }
        if recipe.checkpoint_dir:  # Stages, seeds and other runs may share that.
            own = f"{path.name}-{uuid.uuid4().hex[:8]}"
            self.record["checkpoints"] = f"{recipe.checkpoint_dir.rstrip('/')}/{own}"
        if (path / "run.json").exists():
            self._resume(_read_record(path / "run.json"))
        else:
            _refuse_other_model(path)
        records = hosts.from_all(self.record)
        for part in ("recipe", "data", "revisions"):
            if differences := [c for own in records for c in _changes(records[0][part], own[part])]:
                raise JaxparseError(f"{path}: the hosts differ in their {part}: {differences[0]}")
        self.record = records[0]
        path.mkdir(parents=True, exist_ok=True)

    @property
    def checkpoints(self) -> str:
        return self.record.get("checkpoints") or str(self.path / "checkpoints")

    def _resume(self, old: dict[str, Any]) -> None:
        then, now = old["recipe"], self.record["recipe"]
        changes = _changes({key: then[key] for key in then if not key.startswith(_FREE)}, now)
        changes += [
            f"the {name} data differ"
            for name, digest in old["data"].items()
            if digest != self.record["data"].get(name)
        ]
        changes += _changes(old.get("revisions", {}), self.record["revisions"], "the revision of ")
        # A run that never saved anything, perhaps through a bad setting, has nothing to lose.
        here = any(self.path.glob("checkpoints/[0-9]*"))
        if changes and (here or old.get("checkpoints") or annotations_in(self.path)):
            raise JaxparseError(
                f"{self.path}: holds another run ({'; '.join(changes)}); "
                "choose another output folder"
            )
        if changes:
            return
        if all(then[key] == now[key] for key in BUDGET):
            self.record["steps"] = old["steps"]
        if here:
            self.record.pop("checkpoints", None)
        self.record |= {key: old[key] for key in ("seconds", "scores", "checkpoints") if key in old}
        if others := _changes(old.get("versions", {}), self.record["versions"]):
            log.warning("%s: %s, so rounding may differ", self.path, "; ".join(others))
        if earlier := old.get("earlier_versions", []) + ([old["versions"]] if others else []):
            self.record["earlier_versions"] = earlier

    def update(self, **fields: Any) -> None:
        """Changes fields of `run.json`."""
        self.record |= fields
        publish(self.path / "run.json", json.dumps(self.record, indent=1).encode())

    def log(self, metrics: dict[str, Any]) -> None:
        if not hosts.is_lead():
            return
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
        publish(path, b"".join(line + b"\n" for line in lines if json.loads(line)["step"] <= step))


def _read_record(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
        require_format(record["format_version"], path)
    except (json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
        raise JaxparseError(f"{path}: is damaged: {error!r:.200}") from None
    return record


def _changes(then: dict[str, Any], now: dict[str, Any], prefix: str = "") -> list[str]:
    return [
        f"{prefix}{key} was {value!r} and is now {now.get(key)!r}"
        for key, value in then.items()
        if value != now.get(key)
    ]
