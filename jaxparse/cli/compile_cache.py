"""JAX's persistent compile cache, which commands turn on and the library leaves alone."""

import os
from pathlib import Path

import jax


def enable_compile_cache() -> None:
    """Caches up to 1 GB of programs, unless the user has set up JAX's cache already."""
    if jax.config.values["jax_compilation_cache_dir"]:
        return
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "jaxparse")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return  # A read-only home costs only speed.
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
    jax.config.update("jax_compilation_cache_max_size", 2**30)
