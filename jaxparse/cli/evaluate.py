"""`jaxparse evaluate`."""

import argparse
import json
import logging
from collections.abc import Sized

from jaxparse.draw.terminal import printable
from jaxparse.errors import JaxparseError
from jaxparse.io.lines import read_lines
from jaxparse.io.treebank import TreebankReader
from jaxparse.metrics import evalb, evalb_report, unlabelled
from jaxparse.metrics.evalb_parameters import COLLINS, Parameters, parse_parameters
from jaxparse.syntax import Sentence, Tree
from jaxparse.syntax.tree import side_by_side

log = logging.getLogger(__name__)


def _require_pairs(arguments: argparse.Namespace, gold: Sized, predicted: Sized) -> None:
    for name, trees in ((arguments.gold, gold), (arguments.pred, predicted)):
        if not trees:
            raise JaxparseError(f"{name}: holds no sentences")
    if len(gold) != len(predicted):
        raise JaxparseError(
            f"{arguments.gold} has {len(gold)} gold trees but {arguments.pred} has "
            f"{len(predicted)} predicted trees; they must pair up one to one"
        )


def _pairs(arguments: argparse.Namespace) -> tuple[list[Sentence], list[Sentence]]:
    def read(name: str) -> list[Sentence]:
        reader = TreebankReader(name, arguments.normalisation, arguments.skip_bad)
        sentences = list(reader.all_sentences(read_lines(name)))
        reader.warn()
        return sentences

    all_gold, all_predicted = read(arguments.gold), read(arguments.pred)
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
    arguments: argparse.Namespace, parameters: Parameters
) -> list[evalb.SentenceScore]:
    def read(name: str) -> dict[int, list[Tree]]:
        """The trees that start on each line. To EVALB, a blank line is a sentence too."""
        reader = TreebankReader(name, skip_bad=arguments.skip_bad)
        lines: dict[int, list[Tree]] = {}
        for line, tree, _ in reader.entries(read_lines(name)):
            lines.setdefault(line, []).extend([tree] if tree else [])
        reader.warn()
        return lines

    gold, predicted = read(arguments.gold), read(arguments.pred)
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
    if arguments.metric == "unlabelled":
        if arguments.params:
            raise JaxparseError("--params holds EVALB's settings, which unlabelled F1 has none of")
        summary = unlabelled.summarise(*_pairs(arguments), exact=arguments.exact)
        print(
            json.dumps(summary) if arguments.json else printable(unlabelled.format_summary(summary))
        )
        return 0
    parameters = COLLINS
    if arguments.params:
        parameters = parse_parameters(read_lines(arguments.params), arguments.params)
    if arguments.exact:
        scores = _score_exactly(arguments, parameters)
        rules = "exactly as the program: trees as stored, punctuation by each tree's own tags"
    else:
        scores = evalb.score_sentences(*_pairs(arguments), parameters)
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
