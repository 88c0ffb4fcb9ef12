"""Saved models: `model.json` and `model.safetensors`. Loading one runs no code from it."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from jaxparse.errors import JaxparseError
from jaxparse.io.lines import PathLike
from jaxparse.nn.layers import Precision
from jaxparse.nn.pretrained import fetch
from jaxparse.parsers import family_named
from jaxparse.parsers.interface import Family, Params
from jaxparse.syntax.bracketing import BASELINES

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parents[1] / "models"

_PEAK = ":peak"


@contextmanager
def atomically(path: Path) -> Iterator[BinaryIO]:
    """Leaves the old file or the new one, never half of one, if the process is killed."""
    partial = path.with_name(path.name + ".partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with atomically(path) as file:
        file.write(content)


def save_model(folder: PathLike, family: Family, params: Params, *, int8: bool = False) -> None:
    """Writes a model. With `int8`, matrices take a byte a weight, and two a vector."""
    tensors = {}
    for name, value in flatten_dict(family.to_store(params), sep="/").items():
        tensors[name] = array = np.ascontiguousarray(value, np.float32)
        if int8 and array.ndim == 2 and array.size >= 4096:
            axis = 1 if name.endswith("embedding") else 0
            peak = np.maximum(np.abs(array).max(axis, keepdims=True), 1e-4).astype(np.float16)
            tensors[name] = np.round(127 * array / peak).astype(np.int8)
            tensors[name + _PEAK] = peak
    description = {"format_version": FORMAT_VERSION, "family": family.name, **family.to_json()}
    text = json.dumps(description, ensure_ascii=False, separators=(",", ":"))
    Path(folder).mkdir(parents=True, exist_ok=True)
    write_atomically(Path(folder, "model.safetensors"), save(tensors))
    write_atomically(Path(folder, "model.json"), text.encode())


def require_format(version: Any, name: PathLike) -> None:
    if version != FORMAT_VERSION:
        raise JaxparseError(
            f"{name}: saved in format {version}, and this jaxparse reads format "
            f"{FORMAT_VERSION}; upgrade jaxparse"
        )


def _locate(model: PathLike) -> str:
    shipped = sorted(path.parent.name for path in SHIPPED.glob("*/model.json"))
    if model in shipped:
        return str(SHIPPED / model)
    if not Path(model).is_dir() and (not isinstance(model, str) or model.count("/") != 1):
        raise JaxparseError(
            f"{model}: no such model; give a shipped name ({', '.join(shipped)}), a baseline "
            f"({', '.join(BASELINES)}), a folder, or a Hugging Face repository like owner/name"
        )
    return str(model)


def load_model(
    model: PathLike, precision: Precision = "auto", settings: dict[str, Any] | None = None
) -> tuple[Family, Params]:
    """Reads a shipped model, a folder or a Hugging Face repository, changing the given settings."""
    source = _locate(model)
    try:
        description = json.loads(fetch(source, "model.json").read_bytes())
        require_format(description["format_version"], model)
        for name, value in (settings or {}).items():
            if name not in description["config"]:
                raise JaxparseError(f"{model}: this model has no setting {name!r}")
            description["config"][name] = value
        family = family_named(description["family"]).from_json(description, precision)
        tensors = load_file(fetch(source, "model.safetensors"))
    except (json.JSONDecodeError, UnicodeError, KeyError, TypeError, SafetensorError) as error:
        raise JaxparseError(f"{model}: the saved model is damaged: {error!r:.200}") from None
    for name in [name for name, array in tensors.items() if array.dtype == np.int8]:
        tensors[name] = tensors[name] * (tensors.pop(name + _PEAK).astype(np.float32) / 127)
    return family, family.from_store(unflatten_dict(tensors, sep="/"))
