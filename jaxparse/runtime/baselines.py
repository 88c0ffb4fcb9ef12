"""Left-branching, right-branching and balanced trees, as parsers that need no weights."""

import sys
from collections.abc import Generator
from dataclasses import replace

from jaxparse.runtime.predictor import BaseParser
from jaxparse.syntax import Sentence
from jaxparse.syntax.bracketing import BASELINES, PUNCTUATION_TAGS, unlabelled_tree, widen


class Baseline(BaseParser):
    """One of `syntax.bracketing.BASELINES`, by name."""

    def __init__(self, name: str, max_length: int | None = None) -> None:
        super().__init__(sys.maxsize if max_length is None else max_length)
        self.name = name

    def _parse(self, sentences: list[Sentence]) -> Generator[Sentence, None, None]:
        for sentence in sentences:
            count, places = len(sentence.words), self._places(sentence)
            spans = [widen(span, places, count) for span in BASELINES[self.name](len(places))]
            yield replace(sentence, tree=unlabelled_tree(sentence, spans))

    def _places(self, sentence: Sentence) -> list[int]:
        """The tokens to bracket. Only a balanced tree's score depends on skipping punctuation."""
        places = range(len(sentence.words))
        if self.name != "balanced":
            return list(places)
        if tags := sentence.tags:
            return [place for place in places if tags[place] not in PUNCTUATION_TAGS]
        return [place for place in places if any(map(str.isalnum, sentence.words[place]))]
