"""The commands and their options."""

import argparse
from collections.abc import Sequence

from jaxparse.io.formats import INPUT_FORMATS, OUTPUT_FORMATS
from jaxparse.syntax.normalisation import NORMALISATIONS

_TRAIN_USAGE = """jaxparse train RECIPE --out DIR --data.train FILE [--data.dev FILE]
       [--data.skip_bad] [--seed N] [--max_steps N] [--max_minutes M] [--any.setting VALUE]"""


def _build() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="jaxparse", description="Syntactic parsing on JAX.")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    parse = command("parse", "parse text, one result a sentence, in order")
    source = parse.add_mutually_exclusive_group()
    source.add_argument("file", nargs="?", help="default: standard input")
    source.add_argument("--text", help="parse this text instead of a file")
    parse.add_argument(
        "--model",
        action="append",
        help="a shipped name, a folder or a hub repository (default: en); repeat it for an "
        "ensemble of seq2seq models",
    )
    parse.add_argument(
        "--input",
        choices=INPUT_FORMATS,
        help="running text, a sentence a line, a tokenised sentence a line, a treebank, or "
        "JSON objects with words and perhaps tags and the brackets and arcs to keep "
        "(default: conllu for .conllu, .conllx and .conll files; trees for .mrg, .psd, .ptb, "
        ".tree and .trees; else raw)",
    )
    parse.add_argument(
        "--output",
        choices=OUTPUT_FORMATS,
        help="default: drawn on a terminal, else brackets, or conllu for CoNLL input or a "
        "dependency parser; trace shows a transition parser's steps",
    )
    parse.add_argument(
        "--probabilities", action="store_true", help="of each bracket, arc and tree, in JSON"
    )
    parse.add_argument("--k", type=int, default=0, help="add the K most probable parses, in JSON")
    parse.add_argument(
        "--retag", action="store_true", help="replace a treebank's tags with predicted ones"
    )
    parse.add_argument(
        "--decoder", choices=["mst", "eisner"], help="for a graph-based parser, if not its own"
    )
    parse.add_argument(
        "--max_length", type=int, help="the most words a sentence, if not the model's"
    )
    parse.add_argument(
        "--pruned",
        action=argparse.BooleanOptionalAction,
        help="with constituency tests, test only the promising spans",
    )
    parse.add_argument("--beam", type=int, help="for a seq2seq model, if not its own")
    parse.add_argument(
        "--masked",
        action=argparse.BooleanOptionalAction,
        help="whether a seq2seq model may write only trees; if not, its output is repaired",
    )
    parse.add_argument(
        "--precision",
        choices=["auto", "float32", "bfloat16"],
        default="auto",
        help="of matrix products (default: bfloat16 where the device has it)",
    )
    parse.add_argument(
        "--shards",
        type=lambda text: int(text) if text.isdecimal() else text,
        default=1,
        help="over how many devices to split each matrix, or all (default: 1)",
    )

    train = commands.add_parser(
        "train",
        help="train a parser from a recipe, or resume",
        description="Trains a parser. Run again with the same --out, it resumes.",
        usage=_TRAIN_USAGE,
        allow_abbrev=False,
    )
    train.add_argument("recipe", help="a name, such as chart-minilm or tests-cpu, or a YAML file")
    train.add_argument("--out", metavar="DIR", help="the folder for the model and checkpoints")
    train.add_argument("--settings", action="store_true", help="list the recipe's settings")

    sweep = command("sweep", "train a recipe once for each seed, and tabulate the dev figures")
    sweep.add_argument("recipe", help="as for train, whose settings may follow")
    sweep.add_argument("--seeds", default="0,1,2,3", help="default: 0,1,2,3")
    sweep.add_argument("--out", metavar="DIR", required=True, help="gets a folder for each seed")
    for run in (train, sweep):
        run.add_argument("--hosts", metavar="N", help="how many run this command, or auto")
        run.add_argument("--host", type=int, help="which of them this is, from 0")
        run.add_argument("--coordinator", metavar="ADDRESS:PORT", help="where host 0 listens")

    silver = command("silver", "make a treebank of the sentences that two parsers agree on")
    silver.add_argument("file", nargs="+", help="a sentence a line, unless --input says otherwise")
    silver.add_argument(
        "--out", metavar="DIR", required=True, help="gets trees.mrg or trees.conllu, and resumes"
    )
    silver.add_argument(
        "--model", action="append", help="the parser (default: en); repeat it for the second"
    )
    silver.add_argument("--lengths_of", metavar="TREEBANK", help="resample to its sentence lengths")
    silver.add_argument("--input", choices=INPUT_FORMATS[:-1], help="the format of the files")
    silver.add_argument("--max_words", type=int, help="pass over longer sentences")
    silver.add_argument("--sentences", type=int, help="parse only the first so many of each file")
    silver.add_argument("--max_minutes", type=float, help="stop parsing after so long")

    average = command("average", "give the tree closest on average to several parsers' trees")
    average.add_argument("pred", nargs="+", help="a file of trees from each; ties go to the first")
    average.add_argument(
        "--punctuation",
        type=float,
        default=0.0,
        metavar="SHARE",
        help="of the votes, lost by a span that straddles a comma or the like (default: 0)",
    )
    average.add_argument("--output", choices=["brackets", "json"], help="json adds the votes")

    draw = command("draw", "draw trees, and mark the errors of parses against gold ones")
    draw.add_argument("file", help="a treebank, or a sentence a line")
    draw.add_argument(
        "--out",
        metavar="PICTURE",
        required=True,
        help="an .svg file of one sentence, or an .html page of many, the worst first",
    )
    draw.add_argument("--sentence", type=int, help="which one, counting from 1")
    draw.add_argument("--limit", type=int, default=200, help="sentences on a page (default: 200)")
    draw.add_argument("--model", action="append", help="add this model's parse; may be repeated")
    draw.add_argument(
        "--pred", action="append", default=[], help="add this file's trees; may be repeated"
    )
    draw.add_argument("--input", choices=INPUT_FORMATS, help="the file's format")

    instead = draw.add_mutually_exclusive_group()
    instead.add_argument(
        "--by_length", action="store_true", help="plot each parse's score against sentence length"
    )
    instead.add_argument("--attention", action="store_true", help="draw one model's attention")
    draw.add_argument("--layer", type=int, help="of the attention, from 1 (default: all)")
    draw.add_argument("--head", type=int, help="of the attention, from 1 (default: their mean)")

    evaluate = command("evaluate", "score predicted trees against gold ones")
    evaluate.add_argument("gold")
    evaluate.add_argument("pred")
    evaluate.add_argument(
        "--metric",
        choices=["evalb", "unlabelled", "ud", "ptb-sd"],
        help="default: evalb for bracketed files, ud for CoNLL ones",
    )
    evaluate.add_argument("--json", action="store_true", help="print one JSON object")
    evaluate.add_argument("--params", metavar="PRM", help="EVALB settings (default: COLLINS.prm)")
    evaluate.add_argument(
        "--exact",
        action="store_true",
        help="behave and report as the EVALB program does: no normalising, and each tree "
        "drops punctuation by its own tags; for unlabelled F1, keep the published scorer's quirk",
    )

    evaluate.add_argument("--bootstrap", action="store_true", help="add 95%% intervals")
    evaluate.add_argument(
        "--against", metavar="PRED", help="add those, and a paired test against this other system"
    )
    evaluate.add_argument("--samples", type=int, default=10_000, help="for both (default: 10000)")

    check = command("check", "list every fault in a treebank, then its statistics")
    check.add_argument("file")

    for reader in (parse, silver, average, draw, evaluate, check):
        reader.add_argument(
            "--normalisation",
            choices=["auto", *NORMALISATIONS],
            default="auto",
            help="what in a treebank is no word and no part of a label (default: auto)",
        )
    for reader in (parse, silver, draw, evaluate):
        reader.add_argument("--skip_bad", action="store_true", help="leave out malformed trees")
    for reader in (evaluate, check):
        reader.add_argument(
            "--several_roots", action="store_true", help="allow them in dependency trees"
        )
    return parser


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    """Reads the command line. `train` and `sweep` get their other options as `overrides`."""
    parser = _build()
    arguments, rest = parser.parse_known_args(argv)
    if rest and arguments.command not in ("train", "sweep"):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    arguments.overrides = rest
    return arguments
