"""`jaxparse evaluate`."""

import argparse
import json
import logging
from collections.abc import Iterable, Sized
from typing import Any

from jaxparse.draw.terminal import printable
from jaxparse.errors import JaxparseError
from jaxparse.io.formats import treebank_structure
from jaxparse.io.lines import read_lines
from jaxparse.io.treebank import TreebankReader
from jaxparse.metrics import attachment, evalb, evalb_report, significance, unlabelled
from jaxparse.metrics.evalb_parameters import COLLINS, parse_parameters
from jaxparse.syntax import Sentence, Tree
from jaxparse.syntax.tree import side_by_side

log = logging.getLogger(__name__)

_ATTACHMENT = ("ud", "ptb-sd")
_MOST_SAMPLES = 1_000_000


class _Scorer:
    """Scores files against the gold one. Each is read once, since it may be a pipe."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        found, lines = treebank_structure(arguments.gold, read_lines(arguments.gold))
        self.arguments, self.parameters = arguments, COLLINS
        self.metric: Any = arguments.metric or ("ud" if found == "dependency" else "evalb")
        if arguments.params and self.metric != "evalb":
            raise JaxparseError(f"--params holds EVALB's settings, which {self.metric} has none of")
        if arguments.params:
            self.parameters = parse_parameters(read_lines(arguments.params), arguments.params)
        self.as_program = arguments.exact and self.metric == "evalb"
        self.gold = self._read(arguments.gold, lines)

    def score(self, name: str) -> tuple[dict[str, Any], str]:
        """The file's summary, and its report."""
        predicted, parameters = self._read(name, read_lines(name)), self.parameters
        if self.metric in _ATTACHMENT:
            self._require_sentences(name, self.gold, predicted)
            summary = attachment.summarise(self.gold, predicted, self.metric)
            return summary, attachment.format_summary(summary)
        if self.metric == "unlabelled":
            summary = unlabelled.summarise(
                *self._pairs(name, predicted), exact=self.arguments.exact
            )
            return summary, unlabelled.format_summary(summary)
        if self.as_program:
            scores = self._score_exactly(name, predicted)
            rules = "exactly as the program: trees as stored, punctuation by each tree's own tags"
        else:
            scores = evalb.score_sentences(*self._pairs(name, predicted), parameters)
            rules = f"normalisation {self.arguments.normalisation}, punctuation by gold tags"
        convention = f"EVALB with {parameters.name}, {rules}"
        summary = evalb_report.summarise(scores, convention, parameters)
        if self.as_program:
            return summary, evalb_report.classic_report(scores, parameters)
        return summary, evalb_report.format_summary(summary)

    def _read(self, name: str, lines: Iterable[str]) -> Any:
        options = self.arguments
        reader = TreebankReader(
            name, options.normalisation, options.skip_bad, options.several_roots
        )
        if self.metric in _ATTACHMENT:
            return list(reader.conll_sentences(reader.lines_of("dependency", lines), gold=True))
        lines = reader.lines_of("constituency", lines)
        found = _by_line(reader, lines) if self.as_program else list(reader.all_sentences(lines))
        reader.warn()
        return found

    def _require_sentences(self, name: str, gold: Sized, predicted: Sized) -> None:
        for file, trees in ((self.arguments.gold, gold), (name, predicted)):
            if not trees:
                raise JaxparseError(f"{file}: holds no sentences")

    def _require_pairs(self, name: str, gold: Sized, predicted: Sized) -> None:
        self._require_sentences(name, gold, predicted)
        if len(gold) != len(predicted):
            raise JaxparseError(
                f"{self.arguments.gold} has {len(gold)} gold trees but {name} has "
                f"{len(predicted)} predicted trees; they must pair up one to one"
            )

    def _pairs(self, name: str, given: list[Sentence]) -> tuple[list[Sentence], list[Sentence]]:
        gold = [sentence for sentence in self.gold if sentence.words]
        predicted = [sentence for sentence in given if sentence.words]
        if len(predicted) < len(gold):
            # Other parsers write an empty tree, such as (()), where they fail.
            if len(given) == len(gold):
                predicted = given
            elif len(given) == len(self.gold):
                pairs = zip(self.gold, given, strict=True)
                predicted = [guess for truth, guess in pairs if truth.words]
        self._require_pairs(name, gold, predicted)
        return gold, predicted

    def _score_exactly(self, name: str, given: dict[int, list[Tree]]) -> list[evalb.SentenceScore]:
        gold, parameters = self.gold, self.parameters
        if len(gold) != len(given):  # Then blank lines are only layout.
            gold, given = ({n: row for n, row in side.items() if row} for side in (gold, given))
        self._require_pairs(name, gold, given)
        scores, errors = [], 0
        for truth, (line, guess) in zip(gold.values(), given.items(), strict=True):
            scores.append(evalb.score_exactly(side_by_side(truth), side_by_side(guess), parameters))
            if problem := scores[-1].problem:
                log.warning("%s, line %d: %s", name, line, problem)
                if (errors := errors + 1) > parameters.max_errors:
                    raise JaxparseError(
                        f"more than MAX_ERROR ({parameters.max_errors}) sentences differ"
                    )
        return scores


def _by_line(reader: TreebankReader, text: Iterable[str]) -> dict[int, list[Tree]]:
    """The trees that start on each line. To EVALB, a blank line is a sentence too."""
    lines: dict[int, list[Tree]] = {}
    for line, tree, _ in reader.entries(text):
        lines.setdefault(line, []).extend([tree] if tree else [])
    return lines


def run(arguments: argparse.Namespace) -> int:
    if not 1 <= (samples := arguments.samples) <= _MOST_SAMPLES:
        raise JaxparseError(f"--samples must be from 1 to {_MOST_SAMPLES:,}, not {samples}")
    scorer = _Scorer(arguments)
    summary, report = scorer.score(arguments.pred)
    tallies = summary.pop("tallies")
    if arguments.against:
        theirs = scorer.score(arguments.against)[0]["tallies"]
        if len({len(rows) for rows in (*tallies.values(), *theirs.values())}) > 1:
            raise JaxparseError(f"{arguments.against}: has other blank lines than {arguments.pred}")
        summary["against"] = arguments.against
        summary["paired"] = significance.paired(tallies, theirs, samples)
    if arguments.bootstrap or arguments.against:
        summary |= {"samples": samples, "intervals": significance.intervals(tallies, samples)}
        report += "\n" + significance.format_summary(summary)
    if scorer.as_program and not arguments.json:
        log.info("%s; F1 %.2f", summary["convention"], summary["f1"])
    print(json.dumps(summary) if arguments.json else printable(report))
    return 0
