"""`jaxparse average`."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import closing

from jaxparse.cli.compile_cache import enable_compile_cache
from jaxparse.errors import JaxparseError
from jaxparse.io import formats
from jaxparse.io.lines import read_lines
from jaxparse.io.treebank import TreebankReader
from jaxparse.runtime.averaging import average
from jaxparse.syntax import Sentence


def _trees(name: str, arguments: argparse.Namespace) -> Iterator[Sentence]:
    reader = TreebankReader(name, arguments.normalisation)
    return reader.sentences(reader.lines_of("constituency", read_lines(name)))


def run(arguments: argparse.Namespace) -> int:
    enable_compile_cache()
    names, count = arguments.pred, 0
    write = formats.to_json if arguments.output == "json" else formats.to_brackets
    parses = (_trees(name, arguments) for name in names)
    with closing(average(*parses, punctuation=arguments.punctuation, names=names)) as trees:
        for sentence in trees:
            sys.stdout.write(write(sentence) + "\n")
            count += 1
    if not count:
        raise JaxparseError(f"{names[0]}: holds no sentences")
    return 0
