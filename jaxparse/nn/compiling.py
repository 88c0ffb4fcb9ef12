"""The compiler's options for our own programs. Any that `XLA_FLAGS` names is left to the user."""

import os

import jax

Options = dict[str, bool | int]

_ALWAYS: dict[str, Options] = {"gpu": {}}
# A first parse mostly waits for the compiler. This saves up to a quarter of that, and no speed is lost.
_PARSING: dict[str, Options] = {"cpu": {"xla_backend_optimization_level": 1}}


def compiler_options(*, parsing: bool = False) -> Options:
    """For `jax.jit`, which takes them only for a function that no other jitted one calls."""
    backend, flags = jax.default_backend(), os.environ.get("XLA_FLAGS", "")
    options = _ALWAYS.get(backend, {}) | (_PARSING.get(backend, {}) if parsing else {})
    return {name: value for name, value in options.items() if name not in flags}
