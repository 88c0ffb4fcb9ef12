"""Traced programs, kept beside JAX's compile cache.

That cache is looked up by the traced program, so a new process still traces and lowers each
shape, which takes longer than parsing a page. These are looked up by what they were traced from.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

import flax
import jax
from jax import export

from jaxparse.nn.compiling import compiler_options

_MOST_KEPT = 500


class Program:
    """A jitted function of arrays that is traced once for all processes, if JAX has a cache.

    Args:
        function: It may depend only on this package's code and on what `describe` returns.
        describe: Says what tells this function from any other. None if nothing can.
    """

    def __init__(self, function: Callable, describe: Callable[[], str] | None) -> None:
        self._function, self._describe = function, describe and cache(describe)
        self._jitted = _jit(function)
        self._loaded: dict[tuple, Callable] = {}
        self._locks: dict[tuple, Lock] = {}

    def __call__(self, *arguments: Any) -> Any:
        folder = jax.config.values["jax_compilation_cache_dir"]
        if not folder or "://" in folder or not self._describe:
            return self._jitted(*arguments)
        arrays, structure = jax.tree.flatten(arguments)
        shapes = structure, *((array.shape, array.dtype) for array in arrays)
        if shapes not in self._loaded:
            with self._locks.setdefault(shapes, Lock()):  # Two threads need not both compile it.
                if shapes not in self._loaded:
                    exported = self._exported(Path(folder, "traced"), self._describe(), arguments)
                    self._loaded[shapes] = _jit(exported.call).lower(*arguments).compile()
        return self._loaded[shapes](*arguments)

    def _exported(self, folder: Path, description: str, arguments: tuple) -> export.Exported:
        identity = _code(), description, jax.tree.map(jax.typeof, arguments)
        path = folder / hashlib.sha256(repr(identity).encode()).hexdigest()
        with suppress(OSError):
            stored = path.read_bytes()
            if stored[:32] == hashlib.sha256(stored[32:]).digest():
                return export.deserialize(bytearray(stored[32:]))
        content = export.export(jax.jit(self._function))(*arguments).serialize()
        with suppress(OSError):  # A full or read-only disk costs only speed.
            folder.mkdir(parents=True, exist_ok=True)
            path.write_bytes(hashlib.sha256(content).digest() + content)
            for old in sorted(folder.iterdir(), key=lambda p: p.stat().st_mtime)[:-_MOST_KEPT]:
                old.unlink()
        return export.deserialize(content)


def _jit(function: Callable) -> jax.stages.Wrapped:
    return jax.jit(function, compiler_options=compiler_options("parsing"))


@cache
def _code() -> str:
    """What every program depends on: our source, the libraries that trace it, and the devices."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    settings = [
        jax.config.values[name] for name in ("jax_enable_x64", "jax_default_matmul_precision")
    ]
    return repr((digest, jax.__version__, flax.__version__, jax.local_devices(), settings))
