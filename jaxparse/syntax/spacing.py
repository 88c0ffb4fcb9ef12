"""Where the words of a sentence stood in raw text."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple


class Spacing(NamedTuple):
    """The white space around a sentence's words, and its place in the text.

    Attributes:
        gaps: What stands before the first word, then what stands after each word. The space
            between two sentences belongs to the first.
        start: The offset of the first gap in the text, in characters.
        name: The text's name in messages.
        line: The line on which the first gap begins, counting from 1.
        running: Whether it was cut from running text, and so may really be several sentences.
    """

    gaps: Sequence[str]
    start: int = 0
    name: str = "the text"
    line: int = 1
    running: bool = False

    @property
    def origin(self) -> str:
        line = self.line + self.gaps[0].count("\n")
        return f"{self.name}, line {line}"

    def around(self, words: Sequence[str]) -> str:
        """The words with all their gaps."""
        return self.gaps[0] + "".join(map(str.__add__, words, self.gaps[1:], strict=False))

    def offsets(self, words: Sequence[str]) -> list[tuple[int, int]]:
        steps = (len(word) + len(gap) for word, gap in zip(words, self.gaps[1:], strict=True))
        starts = accumulate(steps, initial=self.start + len(self.gaps[0]))
        return [(start, start + len(word)) for word, start in zip(words, starts, strict=False)]

    def after(self, text: str, gaps: Sequence[str]) -> Spacing:
        """The spacing of a sentence with these `gaps`, if `text` stands from here up to it."""
        return self._replace(
            gaps=gaps, start=self.start + len(text), line=self.line + text.count("\n")
        )
