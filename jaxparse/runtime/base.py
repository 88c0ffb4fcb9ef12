"""The calls that every parser answers: each way in, and results in order."""

import logging
import os
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat
from typing import Any, TypedDict, Unpack

from jaxparse.data.given import given_sentences, given_trees
from jaxparse.data.sources import read_sentences
from jaxparse.draw.progress import progress_bar
from jaxparse.errors import JaxparseError, require_positive
from jaxparse.io import formats
from jaxparse.io.lines import PathLike, clean_lines, read_lines
from jaxparse.io.treebank import TreebankReader
from jaxparse.parsers.interface import Request
from jaxparse.syntax import Sentence, Tree
from jaxparse.syntax.sentence import Structure
from jaxparse.text.splitting import split_text

log = logging.getLogger(__name__)

MOST_ALTERNATIVES = 100

_NEEDS = {
    "probabilities": "gives no probabilities or alternatives; `en` does, as do the biaffine "
    "recipes and the chart ones with the CRF loss",
    "brackets": "takes no fixed brackets; `en` and the chart recipes do",
    "arcs": "takes no fixed arcs; `en` and the biaffine recipes do",
}
_COLUMNS = {
    "constituency": ("tags", "tree"),
    "dependency": ("tags", "heads", "relations"),
    "joint": ("tags", "upos", "tree", "heads", "relations"),
}


class Options(TypedDict, total=False):
    """What each call may ask for.

    Attributes:
        probabilities: Whether to fill each result's `probabilities`.
        k: Fill its `alternatives` with so many of the most probable parses, and the above too.
        progress: Whether to show a bar on standard error.
    """

    probabilities: bool
    k: int
    progress: bool


class BaseParser(ABC):
    """Text, tokens, trees or sentences in; parsed sentences out, in order.

    Attributes:
        max_length: Longer sentences are returned unparsed, with a warning that names them.
        structure: The kind of tree that it gives: "constituency", "dependency" or "joint".
        hyphens: Whether it splits raw text at hyphens.
        offers: As `Family.offers`.
    """

    structure: Structure = "constituency"
    hyphens = False
    offers: frozenset[str] = frozenset()

    def __init__(self, max_length: int) -> None:
        self.max_length = max_length
        require_positive(self, "max_length")

    def parse(self, text: str, **options: Unpack[Options]) -> list[Sentence]:
        """Splits running text into sentences and words, and parses them."""
        return list(self.stream(self._split(text, "the text"), **options))

    def parse_texts(
        self, texts: Iterable[str], **options: Unpack[Options]
    ) -> Iterator[list[Sentence]]:
        """Yields what `parse` gives for each text, but lazily, and in batches across texts."""
        if isinstance(texts, str):
            raise JaxparseError("parse_texts takes several texts; for one, use parse")
        ends = repeat([Sentence([])])  # No other sentence of running text is empty.
        split = (self._split(text, f"text {number}") for number, text in enumerate(texts, 1))
        parsed = self.stream(chain.from_iterable(map(chain, split, ends, strict=False)), **options)
        found: list[Sentence] = []
        for sentence in parsed:
            if sentence.words:
                found.append(sentence)
            else:
                yield found
                found = []

    def parse_tokens(
        self,
        tokens: Iterable[Sequence[str]],
        tags: Iterable[Sequence[str]] | None = None,
        *,
        brackets: Iterable[Sequence[Sequence]] | None = None,
        arcs: Iterable[Sequence[Sequence]] | None = None,
        **options: Unpack[Options],
    ) -> list[Sentence]:
        """Parses sentences that are lists of words. The other lists have an item a sentence.

        Args:
            tags: Tags to keep, instead of predicted ones.
            brackets: Phrases that the tree must hold: `(start, end)` or `(start, end, label)`.
            arcs: Likewise, `(head, dependent)` or `(head, dependent, relation)`, counting words
                from 1 with 0 for ROOT.
        """
        given = given_sentences(tokens, tags=tags, brackets=brackets, arcs=arcs)
        return list(self.stream(given, **options))

    def parse_trees(
        self, trees: Iterable[Tree | Any], **options: Unpack[Options]
    ) -> list[Sentence]:
        """Parses anew the words and tags of bracketed strings, our trees or nltk's."""
        return list(self.stream(given_trees(trees), **options))

    def parse_file(
        self, source: PathLike | Iterable[str], input: str | None = None, **options: Unpack[Options]
    ) -> Iterator[Sentence]:
        """Lazily parses a path, an open text file or any iterator of lines, with a progress bar.

        Args:
            input: A format of `jaxparse parse --input`, which has the same default.
        """
        if isinstance(source, str | os.PathLike):
            name, lines = os.fspath(source), read_lines(source, ends=True)
        else:
            name = str(getattr(source, "name", "the text"))
            lines = clean_lines(source, name)
        kind = input or formats.default_input_format(name)
        sentences = read_sentences(lines, kind, TreebankReader(name), hyphens=self.hyphens)
        return self.stream(sentences, **Options(progress=True) | options)

    def parse_batch(
        self, batch: Mapping[str, Sequence], *, text: str = "", words: str = ""
    ) -> dict[str, list]:
        """New columns for `datasets.Dataset.map`, with `batched=True`. Name one input column.

        Args:
            text: A column of raw text. Each new cell is a list with an item a sentence.
            words: A column of lists of words. Each new cell describes that one sentence.
        """
        if bool(text) == bool(words) or (text or words) not in batch:
            raise JaxparseError(
                'name one column as fn_kwargs={"text": NAME} or {"words": NAME}; '
                f"the batch has {', '.join(batch)}"
            )
        names = _COLUMNS[self.structure]
        if words:
            parsed = self.parse_tokens(batch[words])
            return {name: [_cell(sentence, name) for sentence in parsed] for name in names}
        texts = list(self.parse_texts(batch[text]))
        return {
            name: [[_cell(sentence, name) for sentence in parsed] for parsed in texts]
            for name in ("words", "offsets", *names)
        }

    def stream(
        self,
        sentences: Iterable[Sentence],
        *,
        probabilities: bool = False,
        k: int = 0,
        progress: bool = False,
    ) -> Generator[Sentence]:
        """Yields a result for each sentence, in order. The model never sees a gold structure.

        Only a sentence fresh from `text.splitting.split_text` may come back as several.
        """
        if isinstance(k, bool) or not isinstance(k, int) or not 0 <= k <= MOST_ALTERNATIVES:
            raise JaxparseError(f"k must be a number from 0 to {MOST_ALTERNATIVES}, not {k!r}")
        request = Request(probabilities or k > 0, k)
        if request.probabilities:
            self._require("probabilities")
        return _shown(self._parse(map(self._admit, sentences), request), progress)

    def _split(self, text: str, name: str) -> Iterator[Sentence]:
        if not isinstance(text, str):
            raise JaxparseError(
                f"{name} must be one string, not {text!r:.60}; for lists of words use "
                "parse_tokens, and for several texts parse_texts"
            )
        return split_text([text], name, hyphens=self.hyphens)

    def _require(self, ability: str) -> None:
        if ability not in self.offers:
            raise JaxparseError(f"this model {_NEEDS[ability]}")

    def _admit(self, sentence: Sentence) -> Sentence:
        if not isinstance(sentence, Sentence):
            raise JaxparseError(
                f"stream takes Sentences, not {sentence!r:.60}; for strings use parse_texts or "
                "parse_file, and for lists of words parse_tokens"
            )
        for kind, parts in sentence.fixed._asdict().items() if sentence.fixed else ():
            if parts:
                self._require(kind)
        return sentence.bare()

    def _fits(self, sentence: Sentence) -> bool:
        if len(sentence.words) > self.max_length:
            log.warning(
                "%s: not parsed: its %d words are over the limit of %d (max_length)",
                sentence.origin or "a sentence",
                len(sentence.words),
                self.max_length,
            )
        return 0 < len(sentence.words) <= self.max_length

    @abstractmethod
    def _parse(self, sentences: Iterator[Sentence], request: Request) -> Iterator[Sentence]:
        """Lazily parses the sentences that `_fits`, and yields the others as they are."""


def _cell(sentence: Sentence, name: str) -> Any:
    value = getattr(sentence, name)
    return str(value) if isinstance(value, Tree) else value


def _shown(sentences: Iterator[Sentence], progress: bool) -> Generator[Sentence]:
    if not progress:
        yield from sentences
        return
    with progress_bar("parsing") as bar:
        for sentence in sentences:
            yield sentence
            bar.advance(1, len(sentence.words))
