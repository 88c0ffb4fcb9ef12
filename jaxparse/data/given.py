"""Sentences from the lists and trees that a caller has in memory, checked."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from jaxparse.errors import JaxparseError
from jaxparse.io.treebank import TreebankReader
from jaxparse.syntax import Sentence, Tree
from jaxparse.syntax.fixed import Fixed
from jaxparse.syntax.normalisation import normalise
from jaxparse.text.splitting import split_words

Text = str | Sequence[str] | Sentence


def strings(items: Any, where: str, name: str) -> list[str]:
    """A list of words or tags."""
    listed = isinstance(items, Iterable) and not isinstance(items, str | dict)
    found = list(items) if listed else []
    if not listed or not all(isinstance(item, str) and item for item in found):
        raise JaxparseError(
            f"{where}: {name} must be a list of non-empty strings, not {items!r:.80}"
        )
    return found


def given_sentence(
    where: str, words: Any, tags: Any = None, brackets: Any = None, arcs: Any = None
) -> Sentence:
    """Words, with any tags to keep and any brackets and arcs to parse around."""
    words = strings(words, where, "words")
    if tags is not None and len(tags := strings(tags, where, "tags")) != len(words):
        raise JaxparseError(f"{where}: tags must hold one tag for each word")
    fixed = Fixed.checked(brackets, arcs, len(words), where)
    return Sentence(words, tags, origin=where, fixed=fixed)


def given_sentences(tokens: Iterable[Sequence[str]], **columns: Iterable | None) -> list[Sentence]:
    """The same from a list of each, with an item a sentence."""
    rows = list(tokens)
    given = {name: list(column) for name, column in columns.items() if column is not None}
    for name, column in given.items():
        if len(column) != len(rows):
            raise JaxparseError(
                f"{name} must hold one list for each sentence: {len(rows)}, not {len(column)}"
            )
    return [
        given_sentence(f"sentence {at + 1}", words, **{name: given[name][at] for name in given})
        for at, words in enumerate(rows)
    ]


def given_trees(trees: Iterable[Any]) -> Iterator[Sentence]:
    """The words and tags of each bracketed string, `Tree` or `nltk.Tree`, normalised."""
    if isinstance(trees, str | Tree) or hasattr(trees, "pos"):
        raise JaxparseError("expected a list of trees, not one")
    for number, tree in enumerate(trees, 1):
        where = f"tree {number}"
        if hasattr(tree, "pos"):
            tree = Tree([word for word, _ in tree.pos()], [tag for _, tag in tree.pos()], [])
        elif isinstance(tree, str):
            found = list(
                TreebankReader(where).all_sentences(tree.replace("\r\n", "\n").split("\n"))
            )
            tree = found[0].tree if len(found) == 1 else tree
        if not isinstance(tree, Tree):
            raise JaxparseError(f"{where}: expected one tree, not {tree!r:.60}")
        yield Sentence.from_tree(normalise(tree), where)


def one_sentence(given: Text, number: int) -> Sentence:
    """A string, a list of words or a sentence, as a sentence."""
    if isinstance(given, Sentence):
        return given
    if isinstance(given, str):
        return Sentence(split_words(given, hyphens=False))
    return Sentence(strings(given, f"sentence {number}", "words"))
