"""Items numbered by frequency."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Self


class Vocabulary[Item: Hashable]:
    """Numbers items from 0. An item it has not seen gets 0, so reserve that number."""

    def __init__(self, items: Iterable[Item]) -> None:
        self.items = list(items)
        self._numbers = {item: number for number, item in enumerate(self.items)}

    @classmethod
    def from_counts(cls, counts: Counter[Item], reserved: Sequence[Item] = ()) -> Self:
        """The reserved items, then the others from most to least frequent."""
        return cls([*reserved, *(item for item, _ in counts.most_common() if item not in reserved)])

    def __len__(self) -> int:
        return len(self.items)

    def numbers(self, items: Iterable[Item]) -> list[int]:
        return [self._numbers.get(item, 0) for item in items]

    def lookup(self, numbers: Iterable[int]) -> list[Item]:
        return [self.items[number] for number in numbers]
