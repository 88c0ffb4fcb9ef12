"""Full batches from a stream of any length, with results in order and as early as they can be.

A task is a generator. It yields examples, is sent their rows, may ask again, and returns its
result. Examples wait by shape, and the next batch is always that of the earliest one waiting.
"""

import heapq
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from jaxparse.data.batching import Example, shapes_of, stack

type Task[Result] = Generator[list[Example], list[Example], Result]

# The input is read ahead until this many batches' worth of words is in hand.
_BATCHES_AHEAD = 100
# An input of at most this many batches' worth would leave most rows empty.
_FEW_BATCHES = 3


@dataclass
class _Job:
    number: int
    size: int
    task: Task
    rows: list = field(default_factory=list)
    missing: int = 0
    result: Any = None


@dataclass
class Scheduler:
    """Runs one stream of tasks.

    Attributes:
        run: From a batch to its arrays, on the host.
        cost: The cost of one example.
        budget: The cost of a full batch on each device.
        devices: How many share each batch.
        singly: Whether to run a short input an example at a time.
    """

    run: Callable[[Example], Example]
    cost: Callable[[Example], int]
    budget: int
    devices: int = 1
    singly: bool = False

    def __post_init__(self) -> None:
        self._waiting: dict[tuple, list[tuple[int, int, _Job, Example]]] = {}

    def results[Result](self, tasks: Iterable[tuple[int, Task[Result]]]) -> Generator[Result]:
        """Yields what each task returns. Each comes after its number of words."""
        unread, jobs, in_hand = enumerate(tasks), deque[_Job](), 0
        running = deque[tuple[list, Future]]()
        budget, small = self.budget * self.devices, None
        # With two threads the device works while the host builds trees. Several devices must
        # all see programs in one order, so they get one.
        pool = ThreadPoolExecutor(2 if self.devices == 1 else 1)
        try:
            while True:
                while in_hand < _BATCHES_AHEAD * budget and (item := next(unread, None)):
                    number, (words, task) = item
                    jobs.append(_Job(number, words + 1, task))
                    self._resume(jobs[-1], None)
                    in_hand += jobs[-1].size
                if not jobs:
                    return
                if small is None:
                    small = self.singly and in_hand <= _FEW_BATCHES * budget
                while self._waiting and len(running) < 3:
                    members, batch = self._next_batch(small)
                    running.append((members, pool.submit(self.run, batch)))
                if jobs[0].missing:
                    members, future = running.popleft()
                    self._hand_out(members, future.result())
                while jobs and not jobs[0].missing:
                    in_hand -= jobs[0].size
                    yield jobs.popleft().result
        finally:
            pool.shutdown(cancel_futures=True)

    def _resume(self, job: _Job, rows: Any) -> None:
        """Runs a task up to its next examples, and queues them."""
        try:
            examples = job.task.send(rows)
        except StopIteration as stop:
            job.result, examples = stop.value, []
        job.rows, job.missing = [None] * len(examples), len(examples)
        for place, example in enumerate(examples):
            queue = self._waiting.setdefault(shapes_of(example), [])
            heapq.heappush(queue, (job.number, place, job, example))

    def _next_batch(self, small: bool) -> tuple[list, Example]:
        shape, queue = min(self._waiting.items(), key=lambda item: item[1][0][:2])
        rows = 1 if small else max(self.budget // self.cost(queue[0][-1]), 1) * self.devices
        members = [heapq.heappop(queue) for _ in range(min(rows, len(queue)))]
        if not queue:
            del self._waiting[shape]
        return members, stack([member[-1] for member in members], rows)

    def _hand_out(self, members: list, arrays: Example) -> None:
        for row, (_, place, job, _) in enumerate(members):
            job.rows[place] = {name: array[row] for name, array in arrays.items()}
            job.missing -= 1
            if not job.missing:
                self._resume(job, job.rows)
