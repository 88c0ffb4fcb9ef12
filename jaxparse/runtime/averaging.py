"""Tree averaging (Shayegh et al. 2024): the binary tree that shares most spans with several others.

Parsers hang punctuation in different places, which would split their votes. So the first CYK runs
over the words alone, and a second one puts the punctuation where most of them have it.
"""

import math
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import tee, zip_longest
from typing import Any

import jax
import numpy as np

from jaxparse import decoders
from jaxparse.data.batching import Example
from jaxparse.errors import JaxparseError
from jaxparse.parsers.interface import Request
from jaxparse.runtime.base import BaseParser
from jaxparse.runtime.scheduler import Scheduler, Task
from jaxparse.syntax import Sentence, Tree
from jaxparse.syntax.bracketing import Extent, narrowing, unlabelled_tree
from jaxparse.syntax.punctuation import break_penalties, word_places

MOST_WORDS = 1024
_BATCH = 1024


def average(
    *parses: Iterable[Sentence | Tree],
    soft: bool = False,
    punctuation: float = 0.0,
    names: Sequence[str] = (),
) -> Generator[Sentence]:
    """Yields, for each sentence, the unlabelled tree whose spans have the most votes.

    Among equally good trees, it takes the one nearest the first parser's, and then the leftmost
    split. Each result's `span_scores` are the shares of the votes that its spans got.

    Args:
        *parses: Each parser's trees, for the same sentences in the same order.
        soft: Whether a result that has `marginals` votes with those, instead of with its tree.
        punctuation: The share of the votes that a span loses if it straddles a comma or the like.
        names: What messages call the parsers.
    """
    if not 0 <= punctuation < math.inf:
        raise JaxparseError(f"punctuation must be a number from 0 up, not {punctuation}")
    if not parses:
        raise JaxparseError("there are no trees to average")
    names = names or [f"parser {number}" for number in range(1, len(parses) + 1)]
    rows = (_checked(row, number, names) for number, row in enumerate(zip_longest(*parses), 1))

    def run(batch: Example) -> Example:
        return {"spans": jax.device_get(decoders.cyk(batch["votes"], batch["length"]).spans)}

    scheduler = Scheduler(run, lambda example: len(example["votes"]), _BATCH)
    return scheduler.results((len(row[0].words), _averaged(row, soft, punctuation)) for row in rows)


def _checked(row: tuple, number: int, names: Sequence[str]) -> list[Sentence]:
    if None in row:
        raise JaxparseError(
            f"{names[row.index(None)]}: ends after {number - 1} trees, and the others go on; "
            "all must have one tree for each sentence"
        )
    given = [Sentence.from_tree(item) if isinstance(item, Tree) else item for item in row]
    places = [
        s.origin or f"{name}, sentence {number}" for s, name in zip(given, names, strict=True)
    ]
    for sentence, place in zip(given, places, strict=True):
        if sentence.words and not sentence.tree:
            raise JaxparseError(f"{place}: has no constituency tree to average")
        for index, (ours, first) in enumerate(zip_longest(sentence.words, given[0].words), 1):
            if ours != first:
                here, there = (repr(word) if word else "missing" for word in (ours, first))
                raise JaxparseError(f"{place}: word {index} is {here}, but {there} in {places[0]}")
    if len(given[0].words) > MOST_WORDS:
        raise JaxparseError(
            f"{places[0]}: its {len(given[0].words)} words are over the limit of {MOST_WORDS}"
        )
    return given


def _chart(spans: Iterable[Extent], n: int) -> np.ndarray:
    chart = np.zeros((n + 1, n + 1), np.float32)
    for span in spans:
        chart[span] = 1
    return chart


def _votes(charts: Sequence[np.ndarray], n: int) -> np.ndarray:
    """Each span's votes. The first parser's are worth more, by less than one over a whole tree."""
    return np.triu(np.sum(charts, 0) + charts[0] / (2 * n + 1), 2)


def _best(votes: np.ndarray) -> Task[list[Extent]]:
    n = len(votes) - 1
    # Compiling a size takes longer than decoding thousands of sentences, so sizes double from 32.
    padded = np.zeros((max(32, 1 << (n - 1).bit_length()) + 1,) * 2, np.float32)
    padded[: n + 1, : n + 1] = votes
    (row,) = yield [{"length": np.array(n, np.int32), "votes": padded}]
    return [(start, end) for start, end in row["spans"].tolist() if end - start > 1]


def _averaged(parses: list[Sentence], soft: bool, punctuation: float) -> Task[Sentence]:
    first, count = parses[0], len(parses[0].words)
    if not count:
        return first
    places = word_places(first.words)
    narrow, n = narrowing(places, count), len(places)
    exact = [{span[:2] for span in parse.gold_tree().spans} for parse in parses]
    charts = [_chart(map(narrow, spans), n) for spans in exact]
    for chart, parse in zip(charts, parses, strict=True):
        if soft and parse.marginals is not None:
            chart[:] = parse.marginals
    penalties = punctuation * len(parses) * break_penalties(first.words, n + 1)
    spans = yield from _best(_votes(charts, n) - penalties)
    if n < count:
        spans = yield from _punctuated(spans, exact, places, count)
    shares = np.mean(charts, 0)
    scores = {span: shares.item(narrow(span)) for span in spans} | {(0, count): 1.0}
    return replace(first.bare(), tree=unlabelled_tree(first, scores), span_scores=scores)


def _punctuated(
    spans: list[Extent], exact: list[set[Extent]], places: list[int], count: int
) -> Task[list[Extent]]:
    """Spans over all the tokens that stand for these over the words."""
    narrow, votes = narrowing(places, count), _votes([_chart(own, count) for own in exact], count)
    posts = np.searchsorted(places, np.arange(len(votes)))
    allowed = np.tri(len(places) + 1, k=1, dtype=bool)  # Those over one word or none.
    for start, end in spans:
        allowed[start, end] = True
        votes[places[start], places[end - 1] + 1] += 0.25 / (2 * count + 1)
    found = yield from _best(np.where(allowed[np.ix_(posts, posts)], votes, -np.inf))
    # A span that nobody voted for is needed only as the one stand-in of a span of words.
    kept = {span for span in found if votes[span] >= 1} | {(0, count)}
    narrowest = {narrow(span): span for span in found}
    return [*kept, *(narrowest[span] for span in set(spans) - set(map(narrow, kept)))]


class Averaged(BaseParser):
    """Several parsers as one. `options` are those of `average`."""

    def __init__(self, parsers: Sequence[BaseParser], **options: Any) -> None:
        super().__init__(min(MOST_WORDS, *(parser.max_length for parser in parsers)))
        self.parsers, self.options, self.hyphens = parsers, options, parsers[0].hyphens

    def _parse(self, sentences: Iterator[Sentence], request: Request) -> Iterator[Sentence]:
        votes = Counter(self.parsers)  # One that is named twice still parses once.
        marked, *copies = tee(((s, self._fits(s)) for s in sentences), 1 + len(votes))
        parses: list[Iterator[Sentence]] = []
        for (parser, count), copy in zip(votes.items(), copies, strict=True):
            # All must parse the same sentences, so none may split one further.
            parses += tee(
                parser.stream(replace(s, spacing=None) for s, fits in copy if fits), count
            )
        found = average(*parses, **self.options)
        for sentence, fits in marked:
            yield replace(next(found), spacing=sentence.spacing) if fits else sentence
