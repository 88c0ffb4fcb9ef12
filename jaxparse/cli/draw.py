"""`jaxparse draw`."""

import argparse
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path

import jaxparse
from jaxparse.data.sources import read_text
from jaxparse.draw.page import to_html
from jaxparse.draw.picture import to_svg
from jaxparse.errors import JaxparseError, require_positive
from jaxparse.io.treebank import TreebankReader, read_treebank
from jaxparse.metrics.evalb import require_same_words
from jaxparse.syntax import Sentence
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


def run(arguments: argparse.Namespace) -> int:
    require_positive(arguments, "sentence", "limit")
    out = Path(arguments.out)
    page = out.suffix.lower() == ".html"
    if not page and out.suffix.lower() != ".svg":
        raise JaxparseError(f"{out}: the name must end in .svg for a picture, or .html for a page")
    arguments.sentence = arguments.sentence or (None if page else 1)

    models = {name: jaxparse.load(name) for name in arguments.model or ()}
    reader = TreebankReader(arguments.file, arguments.normalisation, arguments.skip_bad)
    hyphens = all(parser.hyphens for parser in models.values())
    found = read_text(reader.name, arguments.input, reader, hyphens=hyphens)
    # All the parses must be of the same sentences, so no model may split one further.
    given = [replace(s, spacing=None) for s in _chosen(reader.name, found, arguments.sentence)]
    parses = {name: _predictions(arguments, name, given) for name in arguments.pred}
    if not models and not parses and not any(sentence.has_tree for sentence in given):
        models = {"en": jaxparse.load("en")}
    parses |= {name: list(parser.stream(given)) for name, parser in models.items()}
    first = arguments.sentence or 1
    rows = {
        first + index: (
            {name: each[index] for name, each in parses.items()},
            sentence if sentence.has_tree or not parses else None,
        )
        for index, sentence in enumerate(given)
    }
    text = to_html(arguments.file, rows, arguments.limit) if page else to_svg(*rows[first])
    out.write_text(text, encoding="utf-8")
    if bare := [parse for each in parses.values() for parse in each if not parse.has_tree]:
        raise JaxparseError(
            f"{out} shows {len(bare)} parse(s) with no tree; the first: {bare[0].where()}"
        )
    return 0
