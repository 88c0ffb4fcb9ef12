"""Unlabelled F1 as Kim, Dyer and Rush (2019) compute it, the measure of unsupervised parsers."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from jaxparse.metrics.evalb import Brackets, percent, require_same_words
from jaxparse.syntax import Sentence, Span, Tree
from jaxparse.syntax.bracketing import BASELINES, PUNCTUATION_TAGS, Extent

CONVENTION = (
    "unlabelled F1 (Kim et al. 2019) without punctuation (by gold tags), one-word spans and "
    "whole-sentence spans; one-word sentences are left out, and a sentence with no span on "
    "either side counts as 100"
)


def words_of(gold: Tree) -> list[bool]:
    return [tag not in PUNCTUATION_TAGS for tag in gold.tags]


def _phrases(tree: Tree, *, keep_root_chain: bool = False) -> list[Span]:
    # A normalised tree opens with TOP, and the phrase after that is the root.
    count = len(tree.words)
    wide = [span for span in tree.spans if 1 < span.end - span.start < count]
    roots = [span for span in tree.spans[1:] if span.end - span.start == count]
    return wide + roots[1:] if keep_root_chain else wide


def _brackets(gold: set[Extent], predicted: set[Extent]) -> Brackets:
    return Brackets(len(gold & predicted), len(gold), len(predicted))


def _f1(one: Brackets) -> float:
    return one.f1 if one.gold or one.predicted else 100.0


def _both_f1(sentences: Sequence[Brackets]) -> dict[str, float]:
    each = [_f1(one) for one in sentences]
    pooled = Brackets(
        *(sum(getattr(one, name) for one in sentences) for name in ("matched", "gold", "predicted"))
    )
    return {"sentence_f1": fmean(each) if each else 0.0, "corpus_f1": pooled.f1} | {
        name: getattr(pooled, name)
        for name in ("precision", "recall", "matched", "gold", "predicted")
    }


def summarise(
    gold: Iterable[Sentence], predicted: Iterable[Sentence], *, exact: bool = False
) -> dict[str, Any]:
    """Scores normalised trees in pairs, with the baselines on the same sentences.

    A sentence with no predicted tree scores 0, so that failing to parse never raises a score.

    Args:
        exact: Keep the published scorer's quirk: it removes one copy of the whole-sentence span,
            so a unary chain at the root leaves a gold span that nothing can match.
    """
    scores: dict[str, list[Brackets]] = {name: [] for name in ("system", *BASELINES, "oracle")}
    labels, found, skipped = Counter[str](), Counter[str](), 0
    for number, (truth, guess) in enumerate(zip(gold, predicted, strict=True), 1):
        whole = truth.gold_tree(f"sentence {number}")
        parsed = guess.tree if guess.words else None
        if parsed:
            require_same_words(truth, guess, number)
        keep = words_of(whole)
        if (count := sum(keep)) < 2:
            continue
        phrases = _phrases(whole.select(keep), keep_root_chain=exact)
        wanted = {span[:2] for span in phrases}
        given = {span[:2] for span in _phrases(parsed.select(keep))} if parsed else set()
        skipped += not parsed
        scores["system"].append(
            _brackets(wanted, given) if parsed else Brackets(0, max(len(wanted), 1), 0)
        )
        for name, baseline in BASELINES.items():
            scores[name].append(_brackets(wanted, set(baseline(count)) - {(0, count)}))
        # The best binary tree holds every gold span, among its n - 2.
        scores["oracle"].append(Brackets(len(wanted - {(0, count)}), len(wanted), count - 2))
        labels.update(span.label for span in set(phrases))
        found.update(span.label for span in set(phrases) if span[:2] in given)
    system = scores.pop("system")
    return {
        "convention": CONVENTION + "; a unary chain at the root leaves a gold span" * exact,
        "sentences": len(system),
        "skipped": skipped,
        **_both_f1(system),
        "baselines": {name: _both_f1(rows) for name, rows in scores.items()},
        "by_label": {
            label: {"gold": total, "recall": percent(found[label], total)}
            for label, total in sorted(labels.items(), key=lambda item: (-item[1], item[0]))
        },
        "tallies": {
            "sentence_f1": [(_f1(one) / 100, 1) for one in system],
            "corpus_f1": [(2 * one.matched, one.gold + one.predicted) for one in system],
        },
    }


def dev_figures(gold: Sequence[Sentence], parsed: Sequence[Sentence]) -> dict[str, float]:
    """What a training run logs."""
    summary = summarise(gold, parsed)
    return {name: summary[name] for name in ("sentence_f1", "corpus_f1")}


def format_summary(summary: dict[str, Any]) -> str:
    """A summary for people to read."""
    head = (
        "{convention}\n{sentences} sentences, {skipped} with no prediction (they score 0)\n\n"
        "sentence F1 {sentence_f1:.2f}\n"
        "corpus F1 {corpus_f1:.2f}, precision {precision:.2f}, recall {recall:.2f}\n"
        "spans: {matched} matched, {gold} gold, {predicted} predicted\n"
    ).format(**summary)
    lines = [head, f"{'baseline':<12}{'sentence F1':>12}{'corpus F1':>12}"]
    for name, row in summary["baselines"].items():
        lines.append(f"{name:<12}{row['sentence_f1']:>12.2f}{row['corpus_f1']:>12.2f}")
    lines.append(f"\n{'label':<12}{'gold':>12}{'recall':>12}")
    for label, row in summary["by_label"].items():
        lines.append(f"{label:<12}{row['gold']:>12}{row['recall']:>12.2f}")
    return "\n".join(lines)
