"""Gold data for a joint parser: each sentence has a tree of either kind, or both."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace

import datasets

from jaxparse.data import corpus
from jaxparse.data.dependency_corpus import load_dependencies
from jaxparse.errors import JaxparseError
from jaxparse.io.conll import TREE_COMMENT
from jaxparse.io.formats import treebank_structure
from jaxparse.io.lines import read_lines
from jaxparse.io.treebank import TreebankReader
from jaxparse.syntax import Sentence
from jaxparse.syntax.tree import escape


def load_either(source: corpus.Source, reader: TreebankReader) -> Iterator[Sentence]:
    """Yields the sentences of a bracketed or a CoNLL-U treebank, or of a mix in memory."""
    with_arcs: corpus.Source | None
    without: corpus.Source | None
    if isinstance(source, str | os.PathLike):
        arcs = treebank_structure(reader.name, read_lines(source))[0] == "dependency"
        with_arcs, without = (source, None) if arcs else (None, source)
    elif isinstance(source, datasets.Dataset):
        arcs = bool({"heads", "head"} & set(source.column_names))
        with_arcs, without = (source, None) if arcs else (None, source)
    else:
        items = list(source)
        with_arcs = [item for item in items if getattr(item, "heads", None)]
        without = [item for item in items if not getattr(item, "heads", None)]
    if without:
        loaded = corpus.load_corpus(
            without, normalisation=reader.normalisation, skip_bad=reader.skip_bad
        )
        yield from corpus.sentences(loaded)
    if with_arcs:
        yield from with_trees(load_dependencies(with_arcs, reader))


def with_trees(sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    """Adds the constituency tree in each sentence's comment, if it has one."""
    for sentence in sentences:
        if sentence.conll and (text := sentence.conll.comment(TREE_COMMENT)):
            reader = TreebankReader(f"{sentence.where()}: its {TREE_COMMENT} comment", "penn")
            trees = [found.tree for found in reader.all_sentences([text]) if found.tree]
            if [[*map(escape, tree.words)] for tree in trees] != [[*map(escape, sentence.words)]]:
                raise JaxparseError(f"{reader.name} is not one tree over the sentence's words")
            yield replace(sentence, tree=replace(trees[0], words=sentence.words))
        else:
            yield sentence
