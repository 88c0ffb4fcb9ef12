"""The one batcher.

An example is a dict of arrays that its parser has already padded to the bucket ladder, so its
shapes depend on nothing but its own sentence. Batches stack examples of equal shapes and are
filled up with rows of zeros, which stand for sentences of length 0. Padding an example further
with zeros must not change its meaning.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from operator import le
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

Example = dict[str, np.ndarray]

ACCELERATOR_BATCH = 8192
"""The cost of a batch that is parsed on one GPU or TPU."""
_LADDER = (8, 12, 16, 20, 24, 32, 40, 48, 64, 96, 128, 256)


def bucket(size: int) -> int:
    """The padded size of an axis: the next rung of the ladder, then multiples of its last."""
    return next((rung for rung in _LADDER if rung >= size), _round_up(size, _LADDER[-1]))


def pad(values: ArrayLike, size: int, fill: int = 0, dtype: DTypeLike = np.int32) -> np.ndarray:
    """Pads the first axis to `size`."""
    array = np.asarray(values, dtype)
    padded = np.full((size, *array.shape[1:]), fill, dtype)
    padded[: len(array)] = array
    return padded


def _round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def shapes_of(example: Example) -> tuple[int, ...]:
    """Examples with the same shapes can share a batch."""
    return tuple(size for array in example.values() for size in array.shape)


def stack(examples: Sequence[Example], rows: int) -> Example:
    """One batch of examples of the same shapes."""
    return {
        name: pad([example[name] for example in examples], rows, dtype=array.dtype)
        for name, array in examples[0].items()
    }


def _widen(example: Example, like: Example) -> Example:
    wide = {name: np.zeros_like(array) for name, array in like.items()}
    for name, array in example.items():
        wide[name][tuple(map(slice, array.shape))] = array
    return wide


def coarsen(
    examples: Sequence[Example], cost: Callable[[Example], int], shapes: int
) -> list[Example]:
    """Pads examples further until only so many shapes are left, adding the least cost each time."""
    counts = Counter(map(shapes_of, examples))
    like = {shapes_of(example): example for example in examples}
    target = {shape: shape for shape in counts}
    while len(counts) > shapes:
        merges = [
            (counts[small] * (cost(like[large]) - cost(like[small])), small, large)
            for small, large in pairwise(sorted(counts))
            if all(map(le, small, large, strict=True))
        ]
        if not merges:
            break
        _, small, large = min(merges)
        counts[large] += counts.pop(small)
        target = {shape: large if to == small else to for shape, to in target.items()}
    return [
        example if (shape := shapes_of(example)) in counts else _widen(example, like[target[shape]])
        for example in examples
    ]


class Bucket(NamedTuple):
    """The indices of the examples that share a shape, and the rows in a batch of them."""

    members: np.ndarray
    rows: int

    @property
    def batches(self) -> int:
        return -(-len(self.members) // self.rows)


class Batcher:
    """Groups examples into batches of about equal cost, with one shape a bucket.

    Args:
        examples: Encoded sentences.
        cost: The cost of one example, in about the units of one padded token.
        budget: The cost of a full batch. A costlier example gets a batch to itself.
        multiple: Batches are padded to a multiple of this many rows: the number of devices. It
            has no say in which examples they hold.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        cost: Callable[[Example], int],
        budget: int,
        multiple: int = 1,
    ) -> None:
        self.examples, self.multiple = examples, multiple
        groups: dict[tuple, list[int]] = {}
        for index, example in enumerate(examples):
            groups.setdefault(shapes_of(example), []).append(index)
        self.buckets = []
        for _, members in sorted(groups.items()):
            rows = max(budget // cost(examples[members[0]]), 1)
            self.buckets.append(Bucket(np.array(members), min(rows, len(members))))

    def __len__(self) -> int:
        """The number of batches in an epoch."""
        return sum(bucket.batches for bucket in self.buckets)

    def stack(self, members: np.ndarray, rows: int) -> Example:
        """One batch of the examples with these indices."""
        return stack([self.examples[index] for index in members], _round_up(rows, self.multiple))

    def occupancy(self) -> float:
        """The share of an epoch's rows that hold an example."""
        rows = sum(each.batches * _round_up(each.rows, self.multiple) for each in self.buckets)
        return len(self.examples) / rows

    def in_order(self) -> Iterator[tuple[np.ndarray, Example]]:
        """Yields every example once: a batch, after the indices of its real rows."""
        for members, rows in self.buckets:
            for start in range(0, len(members), rows):
                chosen = members[start : start + rows]
                yield chosen, self.stack(chosen, rows)

    def shuffled(self, seed: int, step: int = 0) -> Iterator[Example]:
        """Yields batches without end, from `step` on. Their order follows from seed and epoch."""
        epoch, skip = divmod(step, len(self))
        while True:
            random = np.random.default_rng([seed, epoch])
            plan = [
                (members, bucket.rows)
                for bucket in self.buckets
                for members in np.array_split(random.permutation(bucket.members), bucket.batches)
            ]
            for index in random.permutation(len(plan))[skip:]:
                yield self.stack(*plan[index])
            epoch, skip = epoch + 1, 0
