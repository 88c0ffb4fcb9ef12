"""Times `cyk` and `cyk_marginals` on random scores, beside Torch-Struct and SuPar if installed."""

import importlib.util
import time
import timeit
from collections.abc import Callable
from functools import partial

import jax
import numpy as np

from jaxparse import decoders

SHAPES = [(1, 25), (128, 20), (128, 40), (32, 100), (8, 256)]


def milliseconds(action: Callable[[], object]) -> float:
    return 1000 * min(timeit.repeat(action, number=1, repeat=15))


def peers(scores: np.ndarray, lengths: np.ndarray, best: bool) -> list[Callable[[], np.ndarray]]:
    """Each peer as a function that returns a `[batch, n+1, n+1]` chart."""
    if not importlib.util.find_spec("supar"):
        return []
    import torch
    from supar.structs import ConstituencyCRF
    from torch_struct import TreeCRF

    sizes = torch.tensor(lengths)

    def supar() -> np.ndarray:
        crf = ConstituencyCRF(torch.tensor(scores, requires_grad=True), sizes)
        return (crf.backward(crf.max.sum()) if best else crf.marginals).detach().numpy()

    def torch_struct() -> np.ndarray:
        crf = TreeCRF(torch.tensor(scores[:, :-1, 1:, None]), sizes)
        chart = (crf.argmax if best else crf.marginals).detach().numpy()[..., 0]
        return np.pad(chart, ((0, 0), (0, 1), (1, 0)))

    return [supar, torch_struct]


def main() -> None:
    print("| function | batch x words | compile, s | ms | fastest peer, ms | ratio |")
    for decoder in (decoders.cyk, decoders.cyk_marginals):
        for batch, n in SHAPES:
            scores = np.random.default_rng(n).normal(size=(batch, n + 1, n + 1)).astype(np.float32)
            lengths, best = np.full(batch, n), decoder is decoders.cyk
            run = partial(decoder, *jax.device_put((scores, lengths)))
            start = time.perf_counter()
            found = jax.block_until_ready(run())
            first = time.perf_counter() - start
            ours = milliseconds(lambda run=run: jax.block_until_ready(run()))
            row = f"| `{decoder.__name__}` | {batch} x {n} | {first:.1f} | {ours:.2f} |"
            if rivals := peers(scores, lengths, best):
                for rival in rivals:
                    theirs = (rival() * scores).sum((1, 2)) if best else rival()
                    np.testing.assert_allclose(found.score if best else found, theirs, atol=2e-3)
                fastest = min(map(milliseconds, rivals))
                row += f" {fastest:.1f} | {fastest / ours:.1f} |"
            print(row, flush=True)


if __name__ == "__main__":
    main()
