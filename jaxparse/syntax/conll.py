"""All that a CoNLL-U or CoNLL-X file holds of a sentence, so that it can be written back."""

from collections.abc import Sequence
from typing import NamedTuple, Self

ABSENT = "_"
"""A field with no value."""


def known(column: Sequence[str]) -> list[str] | None:
    """A column's values, or None if it has none."""
    values = [value or ABSENT for value in column] if "" in column else list(column)
    return values if values.count(ABSENT) < len(values) else None


class Conll(NamedTuple):
    """The columns of the word rows from the third on, as typed, and the lines between them.

    Attributes:
        others: Each comment, multiword range and empty node, after its place among the
            sentence's lines, counting from 0.
        file: The name of the source.
        line: The sentence's first line there, counting from 1.
    """

    lemmas: Sequence[str]
    upos: Sequence[str]
    xpos: Sequence[str]
    feats: Sequence[str]
    heads: Sequence[str]
    relations: Sequence[str]
    deps: Sequence[str]
    misc: Sequence[str]
    others: Sequence[tuple[int, str]] = ()
    file: str = ""
    line: int = 1

    @classmethod
    def blank(cls, words: int) -> Self:
        column = (ABSENT,) * words
        return cls(column, column, column, column, column, column, column, column)

    def without_tree(self) -> Self:
        column = (ABSENT,) * len(self.heads)
        return self._replace(heads=column, relations=column)

    def line_of(self, word: int) -> int:
        """The line of the word with this index."""
        for place, _ in self.others:
            word += place <= word
        return self.line + word

    def comment(self, key: str) -> str | None:
        """The value in the first comment of the form `# key = value`."""
        for _, line in self.others:
            name, equals, value = line[1:].partition("=")
            if line[0] == "#" and equals and name.strip() == key:
                return value.strip()
        return None

    def multiword_tokens(self) -> dict[int, tuple[int, str]]:
        """The end and the form of each range row, by the index of its first word."""
        tokens = {}
        for _, line in self.others:
            if line[0] != "#":
                number, form, _ = line.split("\t", 2)
                first, dash, last = number.partition("-")
                if dash:
                    tokens[int(first) - 1] = int(last), form
        return tokens
