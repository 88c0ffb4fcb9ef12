"""Training and development data as `datasets.Dataset`s."""

import hashlib
import os
from collections.abc import Iterable, Iterator

import datasets

from jaxparse.errors import JaxparseError
from jaxparse.io.lines import PathLike, read_lines
from jaxparse.io.treebank import TreebankReader
from jaxparse.syntax import Sentence, Span, Tree
from jaxparse.syntax.normalisation import Normalisation, NormalisationName, normalise

type Source = PathLike | datasets.Dataset | Iterable[Sentence | Tree | str | list[str]]

_COLUMNS = ("words", "tags", "starts", "ends", "labels", "origin")


def name_of(source: Source) -> str:
    """What messages call a source."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "the given data"


def load_corpus(
    source: Source,
    *,
    normalisation: Normalisation | NormalisationName = "auto",
    skip_bad: bool = False,
) -> datasets.Dataset:
    """Loads normalised trees: `words`, `tags`, the spans' `starts`, `ends`, `labels`, `origin`.

    Args:
        source: A bracketed file; sentences, trees or bracketed strings; a dataset from this
            function; or a dataset with bracketed strings in a `tree` or `text` column.
        normalisation: A named setting or your own.
        skip_bad: Whether to leave out malformed trees, with a warning, instead of raising.
    """
    reader = TreebankReader(name_of(source), normalisation, skip_bad)
    if isinstance(source, str | os.PathLike):
        found = list(reader.sentences(reader.lines_of("constituency", read_lines(source))))
    else:
        found = list(_from_items(_items(source), reader))
    if not found:
        raise JaxparseError(f"{reader.name}: holds no sentences")
    rows = [
        (tree.words, tree.tags, *zip(*tree.spans, strict=True), sentence.origin)
        for sentence in found
        if (tree := sentence.tree)
    ]
    columns = map(list, zip(*rows, strict=True))
    return datasets.Dataset.from_dict(dict(zip(_COLUMNS, columns, strict=True)))


def _items(source: datasets.Dataset | Iterable) -> list:
    if not isinstance(source, datasets.Dataset):
        return list(source)
    if set(_COLUMNS) <= set(source.column_names):
        return sentences(source)
    for column in ("tree", "text"):
        if column in source.column_names:
            return list(source[column])
    raise JaxparseError(
        f"the dataset needs bracketed trees in a 'tree' or 'text' column: {source.column_names}"
    )


def _from_items(items: list, reader: TreebankReader) -> Iterator[Sentence]:
    if all(isinstance(item, str) for item in items):
        yield from reader.sentences(items)
        return
    for number, item in enumerate(items, 1):
        origin = getattr(item, "origin", None) or f"sentence {number}"
        tree = item.tree if isinstance(item, Sentence) else item
        if not isinstance(tree, Tree):
            raise JaxparseError(f"{origin}: expected a tree or a sentence with one: {item!r:.80}")
        tree = normalise(tree, reader.normalisation)
        if tree.words:
            yield Sentence.from_tree(tree, origin)
        else:
            reader.wordless.append(number)
    reader.warn()


def sentences(corpus: datasets.Dataset) -> list[Sentence]:
    """The rows of a loaded corpus as sentences."""
    columns = corpus.to_dict()
    return [
        Sentence.from_tree(
            Tree(words, tags, list(map(Span, starts, ends, labels, strict=True))), origin
        )
        for words, tags, starts, ends, labels, origin in zip(
            *(columns[name] for name in _COLUMNS), strict=True
        )
    ]


def fingerprint(found: Iterable[Sentence]) -> str:
    """A hash of the sentences' content, whatever file they came from."""
    hashed = hashlib.sha256()
    for number, s in enumerate(found):
        arcs = s.words, s.tags, s.heads, s.relations
        line = f"{s.tree or ''}{arcs}" if s.heads else str(s.tree or s.words)
        hashed.update(b"\n" * (number > 0) + line.encode())
    return hashed.hexdigest()
