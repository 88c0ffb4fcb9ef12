"""The stream of batches: order, fullness and how far it reads ahead."""

import random
from itertools import count, islice

import numpy as np

from jaxparse.runtime.scheduler import Scheduler


def doubling(batches, **options):
    def run(batch):
        batches.append(batch["x"])
        return {"x": 2 * batch["x"]}

    return Scheduler(run, lambda example: len(example["x"]), 16, **options)


def task(number, size, rounds):
    """Doubles a number so many times, in two copies after the first."""
    for copies in [1, 2, 2][:rounds]:
        *_, row = yield [{"x": np.full(size, number)}] * copies
        number = row["x"][0]
    return number


def test_results_come_in_order_from_nearly_full_batches():
    generator, batches = random.Random(0), []
    plan = [(n, generator.choice([1, 2, 4, 32]), generator.randrange(4)) for n in range(1, 3000)]
    results = doubling(batches).results((each[1], task(*each)) for each in plan)
    assert list(results) == [number * 2**rounds for number, _, rounds in plan]
    assert {batch.shape for batch in batches} == {(16, 1), (8, 2), (4, 4), (1, 32)}
    assert np.mean([np.mean(batch > 0) for batch in batches]) > 0.95


def test_an_endless_stream_is_read_a_fixed_way_ahead():
    read = count()
    results = doubling([]).results((4, task(number, 4, number % 2)) for number in read)
    assert len(list(islice(results, 5000))) == 5000
    assert next(read) < 5000 + 1000


def test_only_a_short_input_runs_singly():
    for tasks, rows in (3, 1), (300, 4):
        batches = []
        list(doubling(batches, singly=True).results((4, task(1, 4, 1)) for _ in range(tasks)))
        assert {len(batch) for batch in batches} == {rows}
