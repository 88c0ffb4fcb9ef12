"""The record that parsers read and return."""

from dataclasses import dataclass, field
from typing import Self

from jaxparse.syntax.tree import Tree


@dataclass(frozen=True, slots=True)
class Sentence:
    """Words, and whatever is known about them. What is not known is None.

    Attributes:
        words: The tokens, exactly as they were given.
        tags: A part of speech for each word.
        tree: The constituency tree. `str(tree)` is its bracketed form.
        heads: Each word's dependency head, counting from 1, with 0 for the root.
        relations: The label of each word's arc.
        origin: Where the sentence came from, such as "dev.mrg, line 3", for messages.
        span_scores: The score of each of the tree's phrases, by start and end.
    """

    words: list[str]
    tags: list[str] | None = None
    tree: Tree | None = None
    heads: list[int] | None = None
    relations: list[str] | None = None
    origin: str | None = field(default=None, compare=False, repr=False)
    span_scores: dict[tuple[int, int], float] | None = field(
        default=None, compare=False, repr=False
    )

    @classmethod
    def from_tree(cls, tree: Tree, origin: str | None = None) -> Self:
        return cls(tree.words, tree.tags, tree, origin=origin)

    def bare(self) -> Self:
        """The words and tags alone: all that a parser may see of a gold sentence."""
        return type(self)(self.words, self.tags, origin=self.origin)
