"""What a run's weights depend on besides its recipe and data."""

import hashlib
import platform
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import jax

from jaxparse.io.vectors import is_vector_file
from jaxparse.nn.pretrained import fetch
from jaxparse.training.recipe import Recipe, flattened

_PACKAGES = "jaxparse jax jaxlib libtpu flax optax orbax-checkpoint numpy tokenizers nltk"


def versions() -> dict[str, str]:
    """Those of Python and the packages, and the devices."""
    found = {"python": platform.python_version()}
    for name in _PACKAGES.split():
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found | {"devices": f"{jax.device_count()} x {jax.local_devices()[0].device_kind}"}


def revisions(recipe: Recipe) -> dict[str, str]:
    """For each setting that names a checkpoint, its commit on the hub, or else its hash."""
    return {
        key: _revision(source)
        for key, source in flattened(recipe).items()
        if key.endswith((".pretrained", ".vectors")) and source and not is_vector_file(source)
    }


def _revision(source: str) -> str:
    if not Path(source).is_dir():
        return fetch(source, "config.json").parent.name
    with fetch(source, "model.safetensors").open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
