"""`jaxparse evaluate`."""

import argparse
import json
import logging
from collections.abc import Iterable, Sized
from typing import Any, NamedTuple

from jaxparse.draw.terminal import printable
from jaxparse.errors import JaxparseError
from jaxparse.io.formats import treebank_structure
from jaxparse.io.lines import read_lines
from jaxparse.io.treebank import TreebankReader
from jaxparse.metrics import attachment, evalb, evalb_report, unlabelled
from jaxparse.metrics.evalb_parameters import COLLINS, Parameters, parse_parameters
from jaxparse.syntax import Sentence, Tree
from jaxparse.syntax.tree import side_by_side

log = logging.getLogger(__name__)

_ATTACHMENT = ("ud", "ptb-sd")


class _File(NamedTuple):
    reader: TreebankReader
    lines: Iterable[str]


def _open(arguments: argparse.Namespace) -> tuple[Any, list[_File]]:
    """The metric, and the gold and the predicted file, each opened once: it may be a pipe."""
    found, gold = treebank_structure(arguments.gold, read_lines(arguments.gold))
    metric = arguments.metric or ("ud" if found == "dependency" else "evalb")
    files = []
    for name, lines in ((arguments.gold, gold), (arguments.pred, read_lines(arguments.pred))):
        reader = TreebankReader(
            name, arguments.normalisation, arguments.skip_bad, arguments.several_roots
        )
        lines = reader.lines_of("dependency" if metric in _ATTACHMENT else "constituency", lines)
        files.append(_File(reader, lines))
    return metric, files


def _require_sentences(arguments: argparse.Namespace, gold: Sized, predicted: Sized) -> None:
    for name, trees in ((arguments.gold, gold), (arguments.pred, predicted)):
        if not trees:
            raise JaxparseError(f"{name}: holds no sentences")


def _require_pairs(arguments: argparse.Namespace, gold: Sized, predicted: Sized) -> None:
    _require_sentences(arguments, gold, predicted)
    if len(gold) != len(predicted):
        raise JaxparseError(
            f"{arguments.gold} has {len(gold)} gold trees but {arguments.pred} has "
            f"{len(predicted)} predicted trees; they must pair up one to one"
        )


def _pairs(
    arguments: argparse.Namespace, files: list[_File]
) -> tuple[list[Sentence], list[Sentence]]:
    def read(reader: TreebankReader, lines: Iterable[str]) -> list[Sentence]:
        sentences = list(reader.all_sentences(lines))
        reader.warn()
        return sentences

    all_gold, all_predicted = (read(*file) for file in files)
    gold = [sentence for sentence in all_gold if sentence.words]
    predicted = [sentence for sentence in all_predicted if sentence.words]
    if len(predicted) < len(gold):
        # Other parsers write an empty tree, such as (()), where they fail.
        if len(all_predicted) == len(gold):
            predicted = all_predicted
        elif len(all_predicted) == len(all_gold):
            pairs = zip(all_gold, all_predicted, strict=True)
            predicted = [guess for truth, guess in pairs if truth.words]
    _require_pairs(arguments, gold, predicted)
    return gold, predicted


def _score_exactly(
    arguments: argparse.Namespace, files: list[_File], parameters: Parameters
) -> list[evalb.SentenceScore]:
    def read(reader: TreebankReader, text: Iterable[str]) -> dict[int, list[Tree]]:
        """The trees that start on each line. To EVALB, a blank line is a sentence too."""
        lines: dict[int, list[Tree]] = {}
        for line, tree, _ in reader.entries(text):
            lines.setdefault(line, []).extend([tree] if tree else [])
        reader.warn()
        return lines

    gold, predicted = (read(*file) for file in files)
    if len(gold) != len(predicted):  # Then blank lines are only layout.
        gold, predicted = ({n: row for n, row in side.items() if row} for side in (gold, predicted))
    _require_pairs(arguments, gold, predicted)
    scores, errors = [], 0
    for truth, (line, guess) in zip(gold.values(), predicted.items(), strict=True):
        scores.append(evalb.score_exactly(side_by_side(truth), side_by_side(guess), parameters))
        if problem := scores[-1].problem:
            log.warning("%s, line %d: %s", arguments.pred, line, problem)
            if (errors := errors + 1) > parameters.max_errors:
                raise JaxparseError(
                    f"more than MAX_ERROR ({parameters.max_errors}) sentences differ"
                )
    return scores


def run(arguments: argparse.Namespace) -> int:
    metric, files = _open(arguments)
    if arguments.params and metric != "evalb":
        raise JaxparseError(f"--params holds EVALB's settings, which {metric} has none of")
    if metric in _ATTACHMENT:
        gold, predicted = (list(r.conll_sentences(lines, gold=True)) for r, lines in files)
        _require_sentences(arguments, gold, predicted)
        summary = attachment.summarise(gold, predicted, metric)
        print(
            json.dumps(summary) if arguments.json else printable(attachment.format_summary(summary))
        )
        return 0
    if metric == "unlabelled":
        summary = unlabelled.summarise(*_pairs(arguments, files), exact=arguments.exact)
        print(
            json.dumps(summary) if arguments.json else printable(unlabelled.format_summary(summary))
        )
        return 0
    parameters = COLLINS
    if arguments.params:
        parameters = parse_parameters(read_lines(arguments.params), arguments.params)
    if arguments.exact:
        scores = _score_exactly(arguments, files, parameters)
        rules = "exactly as the program: trees as stored, punctuation by each tree's own tags"
    else:
        scores = evalb.score_sentences(*_pairs(arguments, files), parameters)
        rules = f"normalisation {arguments.normalisation}, punctuation by gold tags"
    summary = evalb_report.summarise(scores, f"EVALB with {parameters.name}, {rules}", parameters)
    if arguments.json:
        print(json.dumps(summary))
    elif arguments.exact:
        log.info("%s; F1 %.2f", summary["convention"], summary["f1"])
        print(evalb_report.classic_report(scores, parameters))
    else:
        print(printable(evalb_report.format_summary(summary)))
    return 0
