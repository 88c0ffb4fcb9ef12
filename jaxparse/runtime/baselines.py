"""Left-branching, right-branching and balanced trees, as parsers that need no weights."""

import sys
from collections.abc import Iterator
from dataclasses import replace

from jaxparse.parsers.interface import Request
from jaxparse.runtime.base import BaseParser
from jaxparse.syntax import Sentence
from jaxparse.syntax.bracketing import BASELINES, PUNCTUATION_TAGS, unlabelled_tree, widen


class Baseline(BaseParser):
    """One of `syntax.bracketing.BASELINES`, by name."""

    def __init__(self, name: str, max_length: int | None = None) -> None:
        super().__init__(sys.maxsize if max_length is None else max_length)
        self.name = name

    def _parse(self, sentences: Iterator[Sentence], request: Request) -> Iterator[Sentence]:
        return (self._bracketed(each) if self._fits(each) else each for each in sentences)

    def _bracketed(self, sentence: Sentence) -> Sentence:
        count, places = len(sentence.words), self._places(sentence)
        spans = [widen(span, places, count) for span in BASELINES[self.name](len(places))]
        return replace(sentence, tree=unlabelled_tree(sentence, spans))

    def _places(self, sentence: Sentence) -> list[int]:
        """The tokens to bracket. Only a balanced tree's score depends on skipping punctuation."""
        places = range(len(sentence.words))
        if self.name != "balanced":
            return list(places)
        if tags := sentence.tags:
            return [place for place in places if tags[place] not in PUNCTUATION_TAGS]
        return [place for place in places if any(map(str.isalnum, sentence.words[place]))]
