"""Times the PCFG inside pass with its gradient, beside Torch-Struct's `SentCFG`.

It needs the `bench` extra, and checks that the answers agree before it times them.
"""

import argparse
import time
import warnings

import jax
import numpy as np
import torch
import torch_struct
from bench_decoders import milliseconds

from jaxparse import decoders

warnings.filterwarnings("ignore", message=".*(arg_constraints|non-tuple sequence)")
SHAPES = ["1x10", "4x20", "4x40", "16x20", "32x30"]


@jax.jit
@jax.value_and_grad
def ours(grammar: tuple, lengths: np.ndarray) -> jax.Array:
    return decoders.pcfg_log_partition(*grammar, lengths).sum()


def measure(batch: int, n: int, count: int, preterminals: int, shared: bool) -> str:
    random, own, symbols = np.random.default_rng(n), (batch,) * (not shared), count + preterminals
    shapes = (*own, count), (*own, count, symbols, symbols), (batch, n, preterminals)
    grammar = tuple(random.normal(-5, size=shape).astype(np.float32) for shape in shapes)
    inputs, tensors = jax.device_put((grammar, np.full(batch, n))), [*map(torch.tensor, grammar)]
    roots, rules, words = (tensor.requires_grad_() for tensor in tensors)

    def theirs() -> tuple:
        potentials = words, rules.expand(batch, -1, -1, -1), roots.expand(batch, -1)
        total = torch_struct.SentCFG(potentials, torch.full((batch,), n)).partition.sum()
        return total.detach(), torch.autograd.grad(total, tensors)

    start = time.perf_counter()
    found = jax.block_until_ready(ours(*inputs))
    first = time.perf_counter() - start
    for one, other in zip(*map(jax.tree.leaves, (found, theirs())), strict=True):
        np.testing.assert_allclose(one, other.numpy(), rtol=2e-3, atol=1e-4)
    time_ours = milliseconds(lambda: jax.block_until_ready(ours(*inputs)))
    time_theirs = milliseconds(theirs)
    return (
        f"| {'shared' if shared else 'one a sentence'} | {batch} x {n} | {first:.1f} | "
        f"{time_ours:.1f} | {time_theirs:.0f} | {time_theirs / time_ours:.1f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", default=SHAPES, metavar="BATCHxWORDS")
    parser.add_argument("--symbols", nargs=2, type=int, default=[30, 60])
    arguments = parser.parse_args()
    print(f"JAX {jax.__version__}, PyTorch {torch.__version__}\n")
    print("| grammar | batch x words | compile, s | ms | Torch-Struct, ms | ratio |")
    print("|---" * 6 + "|")
    for shared in (True, False):
        for shape in arguments.shapes:
            batch, n = map(int, shape.split("x"))
            print(measure(batch, n, *arguments.symbols, shared), flush=True)


if __name__ == "__main__":
    main()
