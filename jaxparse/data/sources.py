"""Sentences from any input format, or from whatever a caller has in memory."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import tee
from typing import Any

from jaxparse.errors import JaxparseError
from jaxparse.io import formats
from jaxparse.io.lines import read_lines
from jaxparse.io.treebank import TreebankReader
from jaxparse.syntax import Sentence, Tree
from jaxparse.text.splitting import split_text, split_words

_TREE = re.compile(r"\s*\([A-Z-]*\s*(\(|$)")


def read_sentences(lines: Iterable[str], kind: str, reader: TreebankReader) -> Iterator[Sentence]:
    """Reads one of `formats.INPUT_FORMATS`. `reader` names the source, and reads any trees."""
    if kind == "trees":
        return reader.sentences(lines)
    if kind == "conllu":
        return reader.conll_sentences(lines, gold=False)
    if kind == "raw":
        return split_text(lines, reader.name)
    split = formats.split_tokens if kind == "tokens" else split_words
    return (
        Sentence(split(line), origin=f"{reader.name}, line {number}")
        for number, line in enumerate(lines, 1)
    )


def read_text(source: Any, kind: str | None, reader: TreebankReader) -> Iterator[Sentence]:
    """The sentences of a file, a dataset, or a list of strings, word lists, trees or sentences.

    Args:
        kind: The format of the file or the strings. By default they are a treebank if the
            file's name or the first string says so, and otherwise a sentence each.
    """
    if isinstance(source, str | os.PathLike):
        items: Iterable = read_lines(source)
    elif columns := getattr(source, "column_names", None):
        known = [name for name in ("tree", "words", "text") if name in columns]
        if not known:
            raise JaxparseError(f"the dataset needs a 'text', 'words' or 'tree' column: {columns}")
        items = source[known[0]]
    else:
        items = source
    first, rest = tee(items)
    opening = next((item for item in first if item), "")
    del first  # Or it would hold on to every line.
    if isinstance(opening, str):
        default = formats.default_input_format(reader.name)
        if default == "raw":
            default = "trees" if _TREE.match(opening) else "lines"
        yield from read_sentences(rest, kind or default, reader)
        return
    for number, item in enumerate(rest, 1):
        sentence = Sentence.from_tree(item) if isinstance(item, Tree) else item
        if not isinstance(sentence, Sentence):
            sentence = Sentence(strings(item, number, "words"))
        yield replace(sentence, origin=sentence.origin or f"sentence {number}")


def strings(items: Sequence[str], number: int, name: str) -> list[str]:
    """A caller's list of words or tags, checked."""
    if isinstance(items, str) or not all(isinstance(item, str) and item for item in items):
        raise JaxparseError(
            f"sentence {number}: {name} must be a list of non-empty strings, not {items!r:.80}"
        )
    return list(items)
