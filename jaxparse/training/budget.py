"""How a time budget becomes a number of steps, and a number of steps a number of compiles."""

import logging
import sys
import time
from collections.abc import Callable

from jaxparse.data.batching import Batcher, Example
from jaxparse.runtime import hosts

log = logging.getLogger(__name__)

# Compiling a shape of batch takes as long as some 30 steps on a CPU.
_STEPS_A_SHAPE = 100


def shapes_for(steps: int) -> int:
    """How many shapes of batch are worth compiling in a run of this length."""
    return 3 + steps // _STEPS_A_SHAPE


def steps_until(
    deadline: float,
    rehearse: Callable[[Example], None],
    batcher_for: Callable[[int], Batcher],
    dev_batches: float,
    eval_every: int,
) -> int:
    """Measures how many steps fit, with their compiles and evaluations, before a deadline.

    Args:
        deadline: A value of `time.monotonic()`.
        rehearse: Takes a step that changes nothing, and waits for it.
        batcher_for: The batches of a run of a given length.
        dev_batches: The size of the dev data, in training batches.
        eval_every: Steps between evaluations.
    """

    def until(moment: float) -> float:
        """By the lead's clock, so that all the hosts take the same steps."""
        return hosts.from_all(moment - time.monotonic())[0]

    def seconds(batch: Example) -> float:
        start = time.monotonic()
        rehearse(batch)
        return -until(start)

    all_shapes = len(batcher_for(sys.maxsize).buckets)
    steps, compiling = 0, 0.0
    # The shapes depend on the steps, so first time the few shapes that any run needs.
    for _ in range(2):
        batcher = batcher_for(steps)
        firsts = [seconds(batcher.stack(ids[:rows], rows)) for ids, rows in batcher.buckets]
        times: list[float] = []
        for batch in batcher.shuffled(0):
            times.append(seconds(batch))
            if len(times) == 50 or sum(times) > until(deadline) / 100:
                break
        step = sum(times) / len(times)
        compiling = compiling or max(sum(firsts) / len(firsts) - step, 1e-9)
        # Parsing takes about a third of the time of training, to compile and to run.
        evaluation = step * dev_batches / 3
        left = until(deadline) - evaluation - bool(dev_batches) * all_shapes * compiling / 3
        step += evaluation / eval_every
        with_all_shapes = (left - (all_shapes - len(firsts)) * compiling) / step
        with_some = left / (step + compiling / _STEPS_A_SHAPE)
        steps = max(int(0.95 * max(with_all_shapes, with_some)), 0)  # The rest is for checkpoints.
    if not steps:
        log.warning("max_minutes covers no more than loading and compiling: taking one step only")
    return max(steps, 1)
