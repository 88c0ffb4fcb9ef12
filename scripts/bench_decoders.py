"""Times the decoders on random scores, beside their peers if the `bench` extra is installed.

It runs on whichever device is present, and checks that the answers agree before it times them.
"""

import argparse
import importlib.util
import os
import time
from collections.abc import Callable, Iterable
from itertools import product

import jax
import numpy as np

from jaxparse import decoders

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # Leave PyTorch some GPU.

# ufal, the fastest peer of `mst`, allows many roots.
SINGLE_ROOT = {
    "cyk": None,
    "cyk_marginals": None,
    "eisner": True,
    "eisner_marginals": True,
    "mst": False,
    "mst_marginals": True,
}
SHAPES = ["1x25", "128x20", "128x40", "32x100", "8x256"]
HEADINGS = ["function", "batch x words", "compile, s", "ms", "peak, MB"]
PEER_HEADINGS = ["peers, ms", "fastest peer's peak, MB", "ratio"]


def milliseconds(action: Callable[[], object], seconds: float = 0.5) -> float:
    """The fastest of as many calls as fit in the time, and of two at least."""
    times: list[float] = []
    while len(times) < 2 or sum(times) < seconds:
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return 1000 * min(times)


def measure(name: str, batch: int, n: int, with_peers: bool) -> list[str]:
    scores = np.random.default_rng(n).normal(size=(batch, n + 1, n + 1)).astype(np.float32)
    inputs, function = jax.device_put((scores, np.full(batch, n))), getattr(decoders, name)
    options = {} if SINGLE_ROOT[name] is None else {"single_root": SINGLE_ROOT[name]}

    def run() -> jax.Array | decoders.SpanTree | decoders.ArcTree:
        return jax.block_until_ready(function(*inputs, **options))

    start = time.perf_counter()
    found = run()
    first = time.perf_counter() - start
    rivals = []
    if with_peers:
        import decoder_peers

        rivals = decoder_peers.peers(name, bool(SINGLE_ROOT[name]), scores)
    for rival in rivals:
        ours, theirs = getattr(found, "score", found), rival.answer(rival.run())
        np.testing.assert_allclose(ours, theirs, atol=2e-3, err_msg=f"{name}, {rival.name}")

    own = milliseconds(run)
    memory = function.lower(*inputs, **options).compile().memory_analysis()
    peak = memory.temp_size_in_bytes + memory.output_size_in_bytes
    row = [f"`{name}`", f"{batch} x {n}", f"{first:.1f}", f"{own:.2f}", f"{peak / 1e6:.1f}"]
    if rivals:
        times = [milliseconds(rival.run) for rival in rivals]
        their_peak = decoder_peers.peak_bytes(rivals[np.argmin(times)])
        row.append(", ".join(f"{r.name} {t:.2f}" for r, t in zip(rivals, times, strict=True)))
        row += [f"{their_peak / 1e6:.1f}" if their_peak else "", f"{min(times) / own:.1f}"]
    return row


def table(shapes: Iterable[str], functions: Iterable[str]) -> None:
    with_peers = importlib.util.find_spec("supar") is not None
    headings = HEADINGS + PEER_HEADINGS * with_peers
    print("|", " | ".join(headings), "|\n" + "|---" * len(headings) + "|")
    for name, shape in product(functions, shapes):
        batch, n = map(int, shape.split("x"))
        print("|", " | ".join(measure(name, batch, n, with_peers)), "|", flush=True)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--functions", nargs="+", choices=SINGLE_ROOT, default=SINGLE_ROOT)
    arguments.add_argument("--shapes", nargs="+", default=SHAPES, metavar="BATCHxWORDS")
    chosen = arguments.parse_args()
    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}\n")
    table(chosen.shapes, chosen.functions)


if __name__ == "__main__":
    main()
