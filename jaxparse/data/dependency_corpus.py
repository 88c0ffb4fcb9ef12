"""Gold dependency trees from a file, or from whatever a caller has in memory."""

import logging
import os
from collections.abc import Iterator
from dataclasses import replace

import datasets

from jaxparse.data.corpus import Source
from jaxparse.data.given import strings
from jaxparse.errors import JaxparseError
from jaxparse.io.lines import read_lines
from jaxparse.io.treebank import TreebankReader
from jaxparse.syntax import Sentence

log = logging.getLogger(__name__)

# The names of each column: ours, then those of the treebanks on the Hugging Face hub.
_COLUMNS = {
    "words": ("words", "tokens"),
    "tags": ("tags", "upos"),
    "heads": ("heads", "head"),
    "relations": ("relations", "deprel"),
}


def load_dependencies(source: Source, reader: TreebankReader) -> Iterator[Sentence]:
    """Yields sentences whose heads form trees.

    Args:
        source: A CoNLL file; sentences; strings of CoNLL lines; or a dataset with `words` and
            `heads`, and perhaps `tags` and `relations`.
        reader: Names the source, and says what to do about faults.
    """
    if isinstance(source, str | os.PathLike):
        yield from reader.conll_sentences(
            reader.lines_of("dependency", read_lines(source)), gold=True
        )
        return
    items: list = list(_rows(source) if isinstance(source, datasets.Dataset) else source)
    if all(isinstance(item, str) for item in items):
        # A string is one line, or a whole sentence that needs no blank line after it.
        texts = (item.rstrip("\r\n") for item in items)
        lines = (line for text in texts for line in (text + "\n" * ("\n" in text)).split("\n"))
        yield from reader.conll_sentences((line.removesuffix("\r") for line in lines), gold=True)
        return
    for number, item in enumerate(items, 1):
        if not isinstance(item, Sentence):
            raise JaxparseError(f"sentence {number}: expected a Sentence with heads: {item!r:.80}")
        sentence = replace(item, origin=item.origin or f"sentence {number}")
        try:
            sentence.arcs(several_roots=reader.several_roots)
            if sentence.tags is not None and len(sentence.tags) != len(sentence.words):
                raise JaxparseError(f"{sentence.origin}: needs one tag for each word")
        except JaxparseError as error:
            if not reader.skip_bad:
                raise
            log.warning("%s; skipped", error)
        else:
            yield sentence


def _rows(table: datasets.Dataset) -> Iterator[Sentence]:
    columns = {}
    for field, names in _COLUMNS.items():
        if name := next((name for name in names if name in table.column_names), None):
            kind, columns[field] = getattr(table.features[name], "feature", None), table[name][:]
            if isinstance(kind, datasets.ClassLabel):
                columns[field] = list(map(kind.int2str, columns[field]))
    if not {"words", "heads"} <= set(columns):
        raise JaxparseError(f"the dataset needs 'words' and 'heads' columns: {table.column_names}")
    for number, values in enumerate(zip(*columns.values(), strict=True), 1):
        row = dict(zip(columns, values, strict=True))
        heads = row.pop("heads") or ()
        if not all(str(head).isdecimal() for head in heads):
            raise JaxparseError(f"sentence {number}: heads must be numbers, not {heads!r:.80}")
        texts: dict = {
            name: strings(value, f"sentence {number}", name) for name, value in row.items() if value
        }
        yield Sentence(texts.pop("words", []), **texts, heads=list(map(int, heads)))
