"""Bracket scores as a summary, as tables, and in the layout of the EVALB program."""

from collections.abc import Sequence
from typing import Any

from jaxparse.metrics import evalb
from jaxparse.metrics.evalb import Brackets, SentenceScore, Status, Totals, percent
from jaxparse.metrics.evalb_parameters import Parameters

_COLUMNS = ("f1", "precision", "recall", "matched", "gold", "predicted")


def _brackets(counts: Brackets) -> dict[str, float]:
    return {column: getattr(counts, column) for column in _COLUMNS}


def _figures(total: Totals) -> dict[str, float]:
    valid = total.statuses[Status.VALID]
    return {
        **_brackets(total),
        "sentences": total.statuses.total(),
        "errors": total.statuses[Status.ERROR],
        "skipped": total.statuses[Status.SKIPPED],
        "valid": valid,
        "complete_match": percent(total.complete, valid),
        "average_crossing": total.crossing / max(valid, 1),
        "no_crossing": percent(total.no_crossing, valid),
        "two_or_less_crossing": percent(total.at_most_two_crossing, valid),
        "tag_accuracy": percent(total.correct_tags, total.words),
    }


def _short(scores: Sequence[SentenceScore], parameters: Parameters) -> Totals:
    return Totals.of(score for score in scores if score.length <= parameters.cutoff_length)


def summarise(
    scores: Sequence[SentenceScore], convention: str, parameters: Parameters
) -> dict[str, Any]:
    """Every figure, with shares as percentages, and the `tallies` that `significance` takes."""
    counts = [(len(s.matched), len(s.gold), len(s.predicted)) for s in scores]
    lengths = evalb.by_length(scores) | {
        f"<={parameters.cutoff_length}": _short(scores, parameters)
    }
    return {
        "convention": convention,
        **_figures(Totals.of(scores)),
        "by_length": {band: _figures(total) for band, total in lengths.items()},
        "by_label": {label: _brackets(counts) for label, counts in evalb.by_label(scores).items()},
        "tallies": {
            "f1": [(2 * matched, gold + given) for matched, gold, given in counts],
            "precision": [(matched, given) for matched, _, given in counts],
            "recall": [(matched, gold) for matched, gold, _ in counts],
        },
    }


def _table(title: str, rows: dict[str, dict[str, float]]) -> list[str]:
    width = max([10, *map(len, rows)])
    lines = ["", title.ljust(width) + "".join(f"{column:>11}" for column in ("F1", *_COLUMNS[1:]))]
    for name, row in rows.items():
        shares = "".join(f"{row[column]:11.2f}" for column in _COLUMNS[:3])
        lines.append(name.ljust(width) + shares + "".join(f"{row[c]:11d}" for c in _COLUMNS[3:]))
    return lines


def format_summary(summary: dict[str, Any]) -> str:
    """A summary for people to read."""
    head = (
        "{convention}\n"
        "{sentences} sentences, {skipped} with no prediction (their brackets count as missed)\n\n"
        "F1 {f1:.2f}, precision {precision:.2f}, recall {recall:.2f}\n"
        "brackets: {matched} matched, {gold} gold, {predicted} predicted\n"
        "complete match {complete_match:.2f}, tag accuracy {tag_accuracy:.2f}\n"
        "crossing brackets: mean {average_crossing:.2f}, none in {no_crossing:.2f}%, "
        "at most two in {two_or_less_crossing:.2f}%"
    ).format(**summary)
    tables = [*_table("length", summary["by_length"]), *_table("label", summary["by_label"])]
    return "\n".join([head, *tables])


_CLASSIC_HEAD = """\
  Sent.                        Matched  Bracket   Cross        Correct Tag
 ID  Len.  Stat. Recal  Prec.  Bracket gold test Bracket Words  Tags Accracy"""
_CLASSIC_BLOCK = """
-- {title} --
Number of sentence        = {sentences:6d}
Number of Error sentence  = {errors:6d}
Number of Skip  sentence  = {skipped:6d}
Number of Valid sentence  = {valid:6d}
Bracketing Recall         = {recall:6.2f}
Bracketing Precision      = {precision:6.2f}
Complete match            = {complete_match:6.2f}
Average crossing          = {average_crossing:6.2f}
No crossing               = {no_crossing:6.2f}
2 or less crossing        = {two_or_less_crossing:6.2f}
Tagging accuracy          = {tag_accuracy:6.2f}"""


def classic_report(scores: Sequence[SentenceScore], parameters: Parameters) -> str:
    """The report of EVALB's `sample.rsl`: a row a sentence, then two blocks of totals."""
    rule = "=" * 76
    lines = [_CLASSIC_HEAD, rule]
    for number, score in enumerate(scores, 1):
        one = Totals.of([score])
        lines.append(
            f"{number:4d}  {score.length:3d}    {score.status:d}  {one.recall:6.2f} "
            f"{one.precision:6.2f}   {one.matched:3d}    {one.gold:3d}  {one.predicted:3d}    "
            f"{score.crossing:3d}   {score.words:4d}  {score.correct_tags:4d}   "
            f"{percent(score.correct_tags, score.words):6.2f}"
        )
    total = Totals.of(scores)
    # Under the crossing column, that report totals the sentences with no crossing.
    lines += [
        rule,
        f"{total.recall:22.2f} {total.precision:6.2f} {total.matched:6d} {total.gold:6d} "
        f"{total.predicted:4d} {total.no_crossing:6d} {total.words:6d} {total.correct_tags:5d} "
        f"{percent(total.correct_tags, total.words):8.2f}",
        "=== Summary ===",
        _CLASSIC_BLOCK.format(title="All", **_figures(total)),
        _CLASSIC_BLOCK.format(
            title=f"len<={parameters.cutoff_length}", **_figures(_short(scores, parameters))
        ),
    ]
    return "\n".join(lines)
