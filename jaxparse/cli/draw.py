"""`jaxparse draw`."""

import argparse
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import jaxparse
from jaxparse.data.sources import read_text
from jaxparse.draw import heatmap, plot
from jaxparse.draw.page import to_html
from jaxparse.draw.picture import to_svg
from jaxparse.errors import JaxparseError, require_positive
from jaxparse.io.treebank import TreebankReader, read_treebank
from jaxparse.metrics.evalb import require_same_words
from jaxparse.syntax import Sentence
from jaxparse.syntax.bracketing import BASELINES
from jaxparse.syntax.conll import ABSENT


def _chosen(name: str, read: Iterable[Sentence], number: int | None) -> list[Sentence]:
    """The sentence with this number, or all of them."""
    found = (sentence for sentence in read if sentence.words)
    sentences = list(islice(found, number - 1, number) if number else found)
    if not sentences:
        raise JaxparseError(f"{name}: has no sentence {number or 1}")
    for sentence in sentences:
        if sentence.conll and set(sentence.conll.heads) != {ABSENT}:
            sentence.arcs(several_roots=True)  # A broken tree must not pass for unparsed words.
    return sentences


def _predictions(arguments: argparse.Namespace, name: str, gold: list[Sentence]) -> list[Sentence]:
    options = {"normalisation": arguments.normalisation, "skip_bad": arguments.skip_bad}
    predicted = _chosen(name, read_treebank(name, gold=False, **options), arguments.sentence)
    for number, (truth, guess) in enumerate(zip(gold, predicted, strict=False), 1):
        require_same_words(truth, guess, arguments.sentence or number)
    if len(predicted) != len(gold):
        raise JaxparseError(
            f"{arguments.file} has {len(gold)} sentences but {name} has {len(predicted)}; "
            "they must pair up one to one"
        )
    return predicted


def _trees(
    arguments: argparse.Namespace,
    parses: dict[str, list[Sentence]],
    given: list[Sentence],
    page: bool,
) -> str:
    first = arguments.sentence or 1
    rows = {
        first + index: (
            {name: each[index] for name, each in parses.items()},
            sentence if sentence.has_tree or not parses else None,
        )
        for index, sentence in enumerate(given)
    }
    return to_html(arguments.file, rows, arguments.limit) if page else to_svg(*rows[first])


def _attention(arguments: argparse.Namespace, parser: Any, sentence: Sentence) -> str:
    maps = parser.attention(sentence)
    for name, most in (("layer", maps[-1].layer), ("head", len(maps[0].weights))):
        if (number := vars(arguments)[name]) and number > most:
            raise JaxparseError(f"--{name} is {number}, and this model's attention has {most}")
    heads = slice(arguments.head and arguments.head - 1, arguments.head)
    chosen = (each for each in maps if arguments.layer in (None, each.layer))
    return heatmap.to_svg([each._replace(weights=each.weights[heads]) for each in chosen])


def _check_options(arguments: argparse.Namespace, suffix: str) -> None:
    require_positive(arguments, "sentence", "limit", "layer", "head")
    pages = not (arguments.attention or arguments.by_length)
    if suffix != ".svg" and not (suffix == ".html" and pages):
        other = ", or .html for a page" * pages
        raise JaxparseError(f"{arguments.out}: the name must end in .svg for a picture{other}")
    models = arguments.model or []
    if arguments.attention and (len(models) != 1 or arguments.pred or models[0] in BASELINES):
        raise JaxparseError("--attention takes one trained --model, and no --pred")
    if (arguments.layer or arguments.head) and not arguments.attention:
        raise JaxparseError("--layer and --head go with --attention")
    if arguments.by_length and (arguments.sentence or not (models or arguments.pred)):
        raise JaxparseError("--by_length takes a --pred or a --model, and no --sentence")


def run(arguments: argparse.Namespace) -> int:
    out = Path(arguments.out)
    _check_options(arguments, out.suffix.lower())
    page = out.suffix.lower() == ".html"
    arguments.sentence = arguments.sentence or (None if page or arguments.by_length else 1)

    models = {name: jaxparse.load(name) for name in arguments.model or ()}
    reader = TreebankReader(arguments.file, arguments.normalisation, arguments.skip_bad)
    hyphens = all(parser.hyphens for parser in models.values())
    found = read_text(reader.name, arguments.input, reader, hyphens=hyphens)
    # All the parses must be of the same sentences, so no model may split one further.
    given = [replace(s, spacing=None) for s in _chosen(reader.name, found, arguments.sentence)]
    if arguments.attention:
        out.write_text(_attention(arguments, *models.values(), *given), encoding="utf-8")
        return 0
    if arguments.by_length and not all(sentence.has_tree for sentence in given):
        raise JaxparseError(f"{arguments.file}: --by_length needs gold trees to score against")
    parses = {name: _predictions(arguments, name, given) for name in arguments.pred}
    if not models and not parses and not any(sentence.has_tree for sentence in given):
        models = {"en": jaxparse.load("en")}
    parses |= {name: list(parser.stream(given)) for name, parser in models.items()}
    text = (
        plot.to_svg(parses, given)
        if arguments.by_length
        else _trees(arguments, parses, given, page)
    )
    out.write_text(text, encoding="utf-8")
    if bare := [parse for each in parses.values() for parse in each if not parse.has_tree]:
        raise JaxparseError(
            f"{out} shows {len(bare)} parse(s) with no tree; the first: {bare[0].where()}"
        )
    return 0
