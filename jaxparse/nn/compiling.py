"""The compiler's options for our own programs. Any that `XLA_FLAGS` names is left to the user."""

import os
from typing import Literal

import jax

Options = dict[str, bool | int]

# Products go to cuBLAS, with no race between kernels: that is slow, and its winner may vary.
_GPU: Options = {"xla_gpu_enable_triton_gemm": False, "xla_gpu_autotune_level": 0}
_OPTIONS: dict[tuple[str, str], Options] = {
    # A first parse mostly waits for the compiler. This saves up to a quarter, and runs as fast.
    ("parsing", "cpu"): {"xla_backend_optimization_level": 1},
    ("parsing", "gpu"): _GPU,
    # Or else the gradient of an embedding is added up in whatever order the threads arrive.
    ("training", "gpu"): _GPU | {"xla_gpu_deterministic_ops": True},
}


def compiler_options(job: Literal["parsing", "training"]) -> Options:
    """For `jax.jit`, which takes them only for a function that no other jitted one calls."""
    options, flags = _OPTIONS.get((job, jax.default_backend()), {}), os.environ.get("XLA_FLAGS", "")
    return {name: value for name, value in options.items() if name not in flags}
