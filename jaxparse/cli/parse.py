"""`jaxparse parse`."""

import argparse
import io
import logging
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial

from jaxparse.cli.compile_cache import enable_compile_cache
from jaxparse.data.sources import read_sentences
from jaxparse.draw.terminal import draw_sentence, draw_transitions, printable
from jaxparse.errors import JaxparseError
from jaxparse.io import formats
from jaxparse.io.conll import to_conllu
from jaxparse.io.lines import decode_lines, read_lines
from jaxparse.io.treebank import TreebankReader
from jaxparse.parsers.arc_standard import ArcStandardParser
from jaxparse.runtime.allocator import keep_freed_memory
from jaxparse.runtime.base import BaseParser
from jaxparse.runtime.loading import load
from jaxparse.syntax import Sentence

log = logging.getLogger(__name__)


def _source(arguments: argparse.Namespace) -> tuple[Iterable[str], str]:
    if arguments.text is not None:
        return decode_lines(io.BytesIO(os.fsencode(arguments.text)), "--text", ends=True), "--text"
    if arguments.file in (None, "-"):
        return decode_lines(sys.stdin.buffer, "standard input", ends=True), "standard input"
    return read_lines(arguments.file, ends=True), arguments.file


def _writer(
    arguments: argparse.Namespace, parser: BaseParser, on_terminal: bool
) -> Callable[[Sentence, int], str]:
    """From a result and its number to its lines, in a format that the parser can fill."""
    own = "conllu" if parser.structure == "dependency" else "brackets"
    if parser.structure == "joint" and arguments.input == "conllu":
        own = "conllu"
    weighed = arguments.probabilities or arguments.k
    name = arguments.output or ("json" if weighed else "drawn" if on_terminal else own)
    if weighed and name != "json":
        raise JaxparseError(f"--output {name} cannot hold probabilities or alternatives; use json")
    if name in ("brackets", "conllu") and name != own and parser.structure != "joint":
        raise JaxparseError(
            f"{arguments.model} gives {parser.structure} trees, which --output {name} cannot "
            f"hold; use {own} or json"
        )
    if name == "trace" and not isinstance(getattr(parser, "family", None), ArcStandardParser):
        raise JaxparseError(f"{arguments.model} is no transition parser, so it has no trace")
    writers: dict[str, Callable[[Sentence, int], str]] = {
        "brackets": lambda sentence, _: formats.to_brackets(sentence) + "\n",
        "conllu": partial(to_conllu, retag=arguments.retag),
        "json": lambda sentence, _: formats.to_json(sentence) + "\n",
        "drawn": lambda sentence, _: _paragraph(draw_sentence(sentence)),
        "trace": lambda sentence, _: _paragraph(draw_transitions(sentence)),
    }
    return writers[name]


def _paragraph(text: str) -> str:
    return text + "\n\n" if text else "\n"


def run(arguments: argparse.Namespace) -> int:
    keep_freed_memory()
    enable_compile_cache()
    settings = {name: vars(arguments)[name] for name in ("pruned", "decoder", "beam", "masked")}
    models = arguments.model or ["en"]
    arguments.model = " + ".join(models)
    parser = load(
        models,
        precision=arguments.precision,
        max_length=arguments.max_length,
        shards=arguments.shards,
        **{name: value for name, value in settings.items() if value is not None},
    )
    on_terminal = sys.stdout.isatty()
    lines, name = _source(arguments)
    arguments.input = arguments.input or formats.default_input_format(name)
    write = _writer(arguments, parser, on_terminal)
    reader = TreebankReader(name, arguments.normalisation, arguments.skip_bad)
    sentences = read_sentences(lines, arguments.input, reader, hyphens=parser.hyphens)
    if arguments.retag:
        sentences = (replace(sentence, tags=None) for sentence in sentences)
    parsed = parser.stream(
        sentences, probabilities=arguments.probabilities, k=arguments.k, progress=not on_terminal
    )
    unparsed = 0
    with closing(parsed):
        for number, sentence in enumerate(parsed, 1):
            text = write(sentence, number)
            sys.stdout.write(printable(text) if on_terminal else text)
            unparsed += bool(sentence.words) and not sentence.has_tree
    if unparsed:
        log.error("%d sentence(s) were too long and have no tree in the output", unparsed)
    return int(unparsed > 0)
