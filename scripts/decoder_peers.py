"""SuPar, Torch-Struct and ufal.chu_liu_edmonds behind one interface, for bench_decoders.py."""

import warnings
from collections.abc import Callable
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import torch
import torch_struct
from supar import structs
from ufal.chu_liu_edmonds import chu_liu_edmonds

warnings.filterwarnings("ignore", message=".*(arg_constraints|non-tuple sequence)")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Peer(NamedTuple):
    """`run` is timed. `answer` turns its result into best scores, or marginals in our layout."""

    name: str
    run: Callable[[], Any]
    answer: Callable[[Any], np.ndarray]


def _waited(action: Callable[[], Any]) -> Callable[[], Any]:
    def run() -> Any:
        result = action()
        if DEVICE == "cuda":
            torch.cuda.synchronize()
        return result

    return run


def peers(function: str, single_root: bool, scores: np.ndarray) -> list[Peer]:
    """The peers of one of our functions. Each gets its input ready, in its own layout."""
    batch, n = len(scores), scores.shape[1] - 1
    lengths, many = torch.full((batch,), n, device=DEVICE), not single_root
    by_dependent = np.ascontiguousarray(scores.transpose(0, 2, 1))
    spans, arcs, words = (
        torch.tensor(array, device=DEVICE).requires_grad_()
        for array in (scores, by_dependent, scores[:, :-1, 1:, None].copy())
    )
    # Torch-Struct has ROOT's arcs on the diagonal.
    diagonal = np.eye(n, dtype=bool)
    rooted = torch.tensor(np.where(diagonal, scores[:, :1, 1:], scores[:, 1:, 1:]), device=DEVICE)
    doubles = by_dependent.astype(np.float64)

    def host(tensor: torch.Tensor) -> np.ndarray:
        return tensor.detach().cpu().numpy()

    def best(crf: Any) -> torch.Tensor:  # Quicker than SuPar's `argmax`, which also makes lists.
        return torch.autograd.grad(crf.max.sum(), crf.scores)[0]

    def summed(crf: Any) -> torch.Tensor:  # Quicker than `marginals`, which keeps a graph.
        return torch.autograd.grad(crf.log_partition.sum(), crf.scores)[0]

    def from_words(chart: torch.Tensor) -> np.ndarray:
        return np.pad(host(chart)[..., 0], ((0, 0), (0, 1), (1, 0)))

    def from_rooted(marginals: torch.Tensor) -> np.ndarray:
        found = host(marginals)
        rows = found.diagonal(0, 1, 2)[:, None], np.where(diagonal, 0, found)
        return np.pad(np.concatenate(rows, axis=1), ((0, 0), (0, 0), (1, 0)))

    def from_arcs(table: torch.Tensor) -> np.ndarray:
        return host(table).transpose(0, 2, 1)

    def worth(table: Callable[[Any], np.ndarray]) -> Callable[[Any], np.ndarray]:
        return lambda result: (table(result) * scores).sum((1, 2))

    def heads_worth(heads: Any) -> np.ndarray:
        return np.take_along_axis(scores, np.asarray(heads)[:, None], 1)[:, 0, 1:].sum(-1)

    found = {
        "cyk": [
            ("SuPar", lambda: best(structs.ConstituencyCRF(spans, lengths)), worth(host)),
            (
                "Torch-Struct",
                lambda: torch_struct.TreeCRF(words, lengths).argmax,
                worth(from_words),
            ),
        ],
        "cyk_marginals": [
            ("SuPar", lambda: summed(structs.ConstituencyCRF(spans, lengths)), host),
            ("Torch-Struct", lambda: torch_struct.TreeCRF(words, lengths).marginals, from_words),
        ],
        # Torch-Struct's Eisner fails on current PyTorch.
        "eisner": [("SuPar", lambda: best(structs.DependencyCRF(arcs, lengths)), worth(from_arcs))],
        "eisner_marginals": [
            ("SuPar", lambda: summed(structs.DependencyCRF(arcs, lengths)), from_arcs)
        ],
        "mst": [
            (
                "SuPar",
                lambda: structs.MatrixTree(arcs.detach().clone(), lengths, many).argmax.cpu(),
                heads_worth,
            ),
            ("ufal", lambda: [chu_liu_edmonds(one)[0] for one in doubles], heads_worth),
        ],
        "mst_marginals": [
            ("SuPar", lambda: summed(structs.MatrixTree(arcs, lengths)), from_arcs),
            (
                "Torch-Struct",
                lambda: torch_struct.NonProjectiveDependencyCRF(rooted).marginals,
                from_rooted,
            ),
        ],
    }[function]
    return [Peer(name, _waited(run), answer) for name, run, answer in found]


def peak_bytes(peer: Peer) -> int:
    """The most that PyTorch allocates during one call. It cannot see ufal's memory."""
    if DEVICE == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        peer.run()
        return torch.cuda.max_memory_allocated() - before
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        peer.run()
    events = [event for event in profile.kineto_results.events() if event.name() == "[memory]"]
    events.sort(key=lambda event: event.start_ns())
    return max(accumulate((event.nbytes() for event in events), initial=0))
