"""Sentences from any input format, or from whatever a caller has in memory."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import tee
from typing import Any

from jaxparse.data.given import given_sentence, strings
from jaxparse.errors import JaxparseError
from jaxparse.io import formats
from jaxparse.io.lines import clean_lines, read_lines, without_end
from jaxparse.io.treebank import TreebankReader
from jaxparse.syntax import Sentence, Tree
from jaxparse.text.splitting import split_lines, split_text

_TREE = re.compile(r"\s*\([A-Z-]*\s*(\(|$)")


def read_sentences(
    lines: Iterable[str], kind: str, reader: TreebankReader, *, hyphens: bool = False
) -> Iterator[Sentence]:
    """Reads lines, with their ends, in one of `formats.INPUT_FORMATS`.

    Args:
        reader: Names the source, and reads any trees.
        hyphens: Whether to split untokenised text at hyphens.
    """
    if kind not in formats.INPUT_FORMATS:
        raise JaxparseError(f"unknown input {kind!r}; known: {', '.join(formats.INPUT_FORMATS)}")
    if kind in ("raw", "lines"):
        return (split_text if kind == "raw" else split_lines)(lines, reader.name, hyphens=hyphens)
    lines = map(without_end, lines)
    if kind == "trees":
        return reader.sentences(lines)
    if kind == "conllu":
        return reader.conll_sentences(lines, gold=False)
    read = _from_json if kind == "json" else _from_tokens
    return (read(line, f"{reader.name}, line {number}") for number, line in enumerate(lines, 1))


def _from_tokens(line: str, where: str) -> Sentence:
    return Sentence(formats.split_tokens(line), origin=where)


def _from_json(line: str, where: str) -> Sentence:
    try:
        fields = json.loads(line) if line.strip() else {"words": []}
    except (ValueError, RecursionError) as error:
        raise JaxparseError(f"{where}: not a JSON object on one line: {error}") from None
    if not isinstance(fields, dict) or "words" not in fields:
        raise JaxparseError(f'{where}: expected a JSON object with "words": {line!r:.60}')
    return given_sentence(where, fields["words"], *map(fields.get, ("tags", "brackets", "arcs")))


def read_text(
    source: Any, kind: str | None, reader: TreebankReader, *, hyphens: bool = False
) -> Iterator[Sentence]:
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
        lines = clean_lines(rest, reader.name)
        yield from read_sentences(lines, kind or default, reader, hyphens=hyphens)
        return
    for number, item in enumerate(rest, 1):
        sentence = Sentence.from_tree(item) if isinstance(item, Tree) else item
        if not isinstance(sentence, Sentence):
            sentence = Sentence(strings(item, f"sentence {number}", "words"))
        yield replace(sentence, origin=sentence.origin or f"sentence {number}")
