"""Labelled bracket scores, as EVALB (Sekine and Collins 1997) computes them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple, Self

from jaxparse.errors import JaxparseError
from jaxparse.metrics.evalb_parameters import COLLINS, Parameters
from jaxparse.syntax import Sentence, Span, Tree
from jaxparse.syntax.bracketing import crosses
from jaxparse.syntax.normalisation import cut_label


class Status(IntEnum):
    """EVALB's verdict on a pair of trees."""

    VALID = 0
    ERROR = 1  # The words differ.
    SKIPPED = 2  # The prediction has no words.


class SentenceScore(NamedTuple):
    """The comparison of one pair of trees. Brackets are listed by their labels.

    Attributes:
        length: The words of the gold tree, punctuation included.
        words: Its words without punctuation.
        crossing: The predicted brackets that cross a gold one.
        problem: How the words differ, if they do.
    """

    status: Status
    length: int
    words: int
    gold: Sequence[str] = ()
    predicted: Sequence[str] = ()
    matched: Sequence[str] = ()
    crossing: int = 0
    correct_tags: int = 0
    problem: str = ""


def percent(part: float, whole: float) -> float:
    return 100 * part / whole if whole else 0.0


@dataclass
class Brackets:
    """Counts of brackets, and the percentages that follow from them."""

    matched: int = 0
    gold: int = 0
    predicted: int = 0

    @property
    def precision(self) -> float:
        return percent(self.matched, self.predicted)

    @property
    def recall(self) -> float:
        return percent(self.matched, self.gold)

    @property
    def f1(self) -> float:
        return percent(2 * self.matched, self.gold + self.predicted)


@dataclass
class Totals(Brackets):
    """Counts pooled over sentences."""

    statuses: Counter[Status] = field(default_factory=Counter)
    complete: int = 0
    crossing: int = 0
    no_crossing: int = 0
    at_most_two_crossing: int = 0
    words: int = 0
    correct_tags: int = 0

    @classmethod
    def of(cls, scores: Iterable[SentenceScore]) -> Self:
        total = cls()
        for score in scores:
            total.statuses[score.status] += 1
            total.matched += len(score.matched)
            total.gold += len(score.gold)
            total.predicted += len(score.predicted)
            if score.status == Status.VALID:
                total.complete += len(score.matched) == len(score.gold) == len(score.predicted)
                total.crossing += score.crossing
                total.no_crossing += score.crossing == 0
                total.at_most_two_crossing += score.crossing <= 2
                total.words += score.words
                total.correct_tags += score.correct_tags
        return total


def by_label(scores: Iterable[SentenceScore]) -> dict[str, Brackets]:
    """Counts for each label, the most frequent in the gold trees first."""
    gold, predicted, matched = Counter[str](), Counter[str](), Counter[str]()
    for score in scores:
        gold.update(score.gold)
        predicted.update(score.predicted)
        matched.update(score.matched)
    labels = sorted(gold | predicted, key=lambda label: (-gold[label], label))
    return {label: Brackets(matched[label], gold[label], predicted[label]) for label in labels}


def by_length(scores: Iterable[SentenceScore]) -> dict[str, Totals]:
    """Totals for sentences of 1-10 words, 11-20, and so on to 61 or more."""
    bands: dict[int, list[SentenceScore]] = {}
    for score in scores:
        bands.setdefault(min(max(score.length - 1, 0) // 10, 6), []).append(score)
    return {
        f"{10 * band + 1}-{10 * band + 10}" if band < 6 else "61+": Totals.of(bands[band])
        for band in sorted(bands)
    }


def _brackets(tree: Tree, parameters: Parameters) -> Counter[Span]:
    return Counter(
        Span(start, end, parameters.label_class(label) if parameters.labelled else "")
        for start, end, full_label in tree.spans
        if (label := cut_label(full_label)) not in parameters.delete_labels
    )


def _crossing(gold: Counter[Span], predicted: Counter[Span]) -> int:
    extents = {span[:2] for span in gold}
    return sum(
        count
        for (i, j, _), count in predicted.items()
        if (i, j) not in extents and crosses((i, j), extents)
    )


def _difference(gold: list[str], predicted: list[str], parameters: Parameters) -> str:
    """Says where two lists of words first differ, or nothing if they do not."""
    if gold != predicted:
        for number, (ours, theirs) in enumerate(zip(gold, predicted, strict=False), 1):
            if parameters.word_class(ours) != parameters.word_class(theirs):
                return (
                    f"word {number} is {ours!r} in the gold tree and {theirs!r} in the prediction"
                )
    if len(gold) == len(predicted):
        return ""
    extra = max(gold, predicted, key=len)[min(len(gold), len(predicted))]
    return (
        f"the gold tree has {len(gold)} words and the prediction {len(predicted)}; "
        f"the first one over is {extra!r}"
    )


def kept_words(tree: Tree, parameters: Parameters) -> list[bool]:
    return [tag not in parameters.delete_labels for tag in tree.tags]


def _length(tree: Tree, parameters: Parameters) -> int:
    return sum(tag not in parameters.delete_for_length for tag in tree.tags)


def _compare(gold: Tree, predicted: Tree, length: int, parameters: Parameters) -> SentenceScore:
    """Scores two trees over the same words, with punctuation already removed."""
    ours, theirs = _brackets(gold, parameters), _brackets(predicted, parameters)
    labels = ([span.label for span in side.elements()] for side in (ours, theirs, ours & theirs))
    same = parameters.label_class
    correct = sum(same(a) == same(b) for a, b in zip(gold.tags, predicted.tags, strict=True))
    score = SentenceScore(Status.VALID, length, len(gold.words), *labels)  # type: ignore[arg-type]
    return score._replace(crossing=_crossing(ours, theirs), correct_tags=correct)


def require_same_words(
    truth: Sentence, guess: Sentence, number: int, parameters: Parameters = COLLINS
) -> None:
    if problem := _difference(truth.words, guess.words, parameters):
        place = truth.origin or f"sentence {number}"
        raise JaxparseError(f"{place} and {guess.origin or 'its prediction'}: {problem}")


def score_sentences(
    gold: Iterable[Sentence], predicted: Iterable[Sentence], parameters: Parameters = COLLINS
) -> list[SentenceScore]:
    """Scores normalised trees in pairs. Gold tags decide what is punctuation, on both sides.

    A sentence with no predicted tree is reported as skipped, and its gold brackets as missed,
    so that failing to parse never raises a score. Words that differ raise `JaxparseError`.
    """
    scores = []
    for number, (truth, guess) in enumerate(zip(gold, predicted, strict=True), 1):
        whole = truth.gold_tree(f"sentence {number}")
        keep, length = kept_words(whole, parameters), _length(whole, parameters)
        kept = whole.select(keep)
        if guess.tree is None or not guess.words:
            missed = [span.label for span in _brackets(kept, parameters).elements()]
            scores.append(SentenceScore(Status.SKIPPED, length, sum(keep), missed))
        else:
            require_same_words(truth, guess, number, parameters)
            scores.append(_compare(kept, guess.tree.select(keep), length, parameters))
    return scores


def _restore_quotes(sides: Sequence[Tree], keeps: Sequence[list[bool]], labels: frozenset) -> None:
    """Keeps on both sides each quotation mark that the tags of only one side would delete."""
    quotes = []
    for tree, keep in zip(sides, keeps, strict=True):
        marks = [i for i, word in enumerate(tree.words) if word in ("'", '"', "/")]
        quotes.append([(keep, i, tree.tags[i] in labels) for i in marks])
    for (ours, i, listed), (theirs, j, also_listed) in zip(*quotes, strict=False):
        if listed and also_listed:
            ours[i] = theirs[j] = ours[i] or theirs[j]


def score_exactly(gold: Tree, predicted: Tree, parameters: Parameters = COLLINS) -> SentenceScore:
    """Scores two stored trees as the EVALB program does: each drops words by its own tags."""
    keeps = kept_words(gold, parameters), kept_words(predicted, parameters)
    if sum(keeps[0]) != sum(keeps[1]):
        _restore_quotes((gold, predicted), keeps, parameters.quote_labels)
    length = _length(gold, parameters)
    gold, predicted = gold.select(keeps[0]), predicted.select(keeps[1])
    if not predicted.words:
        return SentenceScore(Status.SKIPPED, length, len(gold.words))
    if problem := _difference(gold.words, predicted.words, parameters):
        return SentenceScore(Status.ERROR, length, len(gold.words), problem=problem)
    return _compare(gold, predicted, length, parameters)


def dev_figures(gold: Sequence[Sentence], parsed: Sequence[Sentence]) -> dict[str, float]:
    """What training logs of a constituency parser."""
    total = Totals.of(score_sentences(gold, parsed))
    return {"f1": total.f1, "precision": total.precision, "recall": total.recall}
