"""`jaxparse parse`."""

import argparse
import io
import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator

from jaxparse.cli.compile_cache import enable_compile_cache
from jaxparse.data.sources import read_sentences
from jaxparse.draw.progress import progress_bar
from jaxparse.draw.terminal import draw_tree, printable
from jaxparse.io import formats
from jaxparse.io.lines import decode_lines, read_lines
from jaxparse.io.treebank import TreebankReader
from jaxparse.runtime.allocator import keep_freed_memory
from jaxparse.runtime.loading import load
from jaxparse.syntax import Sentence

log = logging.getLogger(__name__)

_WRITERS: dict[str, Callable[[Sentence], str]] = {
    "brackets": formats.to_brackets,
    "json": formats.to_json,
    "drawn": lambda sentence: f"{draw_tree(sentence.tree)}\n" if sentence.tree else "",
}


def _source(arguments: argparse.Namespace) -> tuple[Iterable[str], str]:
    if arguments.text is not None:
        return decode_lines(io.BytesIO(os.fsencode(arguments.text)), "--text"), "--text"
    if arguments.file in (None, "-"):
        return decode_lines(sys.stdin.buffer, "standard input"), "standard input"
    return read_lines(arguments.file), arguments.file


def _sentences(arguments: argparse.Namespace) -> Iterator[Sentence]:
    lines, name = _source(arguments)
    kind = arguments.input or formats.default_input_format(name)
    reader = TreebankReader(name, arguments.normalisation, arguments.skip_bad)
    return read_sentences(lines, kind, reader)


def run(arguments: argparse.Namespace) -> int:
    keep_freed_memory()
    enable_compile_cache()
    settings = {} if arguments.pruned is None else {"pruned": arguments.pruned}
    parser = load(
        arguments.model, precision=arguments.precision, max_length=arguments.max_length, **settings
    )
    on_terminal = sys.stdout.isatty()
    write = _WRITERS[arguments.output or ("drawn" if on_terminal else "brackets")]
    unparsed = 0
    with progress_bar("parsing", show=not on_terminal) as bar:
        for sentence in parser.stream(_sentences(arguments)):
            print(printable(write(sentence)) if on_terminal else write(sentence))
            bar.advance(1, len(sentence.words))
            unparsed += len(sentence.words) > parser.max_length
    if unparsed:
        log.error("%d sentence(s) were too long and have no tree in the output", unparsed)
    return int(unparsed > 0)
