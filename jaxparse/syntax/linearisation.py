"""Trees as sequences of symbols, and back (Vinyals et al. 2015).

"John has a dog ." is `(S (NP XX )NP (VP XX (NP XX XX )NP )VP XX )S END`. A symbol opens a phrase,
closes one, ends the sequence, or is a tag, which takes the next word.
"""

from collections.abc import Iterable
from itertools import takewhile

from jaxparse.syntax.tree import TOP, Span, Tree, escape

END = "END"
NO_TAG = "XX"

# A treebank may have a tag END. It is written with a bracket, which no other tag holds.
_END_TAG = "END)"


def tag_symbol(tag: str) -> str:
    return _END_TAG if tag == END else escape(tag)


def linearise(tree: Tree, *, real_tags: bool = False) -> list[str]:
    """The symbols of a normalised tree, depth first, without its words and its `TOP`."""
    symbols: list[str] = []
    labels: list[str] = []
    for item in Tree(tree.words, tree.tags, tree.spans[1:]).walk():
        if item is None:
            symbols.append(")" + labels.pop())
        elif isinstance(item, Span):
            labels.append(item.label)
            symbols.append("(" + item.label)
        else:
            symbols.append(tag_symbol(tree.tags[item]) if real_tags else NO_TAG)
    return [*symbols, END]


def delinearise(symbols: Iterable[str], words: list[str]) -> Tree:
    """The inverse of `linearise`. It repairs any other sequence into a tree over these words.

    Brackets are added at either end until they balance, and a phrase keeps the label it opened
    with. Spare tags and empty phrases go. Words left over join the outermost phrase.
    """
    tags: list[str] = []
    spans: list[Span] = []
    unopened: list[Span] = []
    pending: list[int] = []
    for symbol in takewhile(END.__ne__, symbols):
        if symbol[0] == "(":
            pending.append(len(spans))
            spans.append(Span(len(tags), len(words), symbol[1:]))
        elif symbol[0] != ")":
            if len(tags) < len(words):
                tags.append(END if symbol == _END_TAG else symbol)
        elif pending:
            start, _, label = spans[index := pending.pop()]
            spans[index] = Span(start, len(tags), label)
        else:
            unopened.append(Span(0, len(tags), symbol[1:]))
    for index in pending:
        spans[index] = spans[index]._replace(end=len(tags))
    spans = [span for span in (*reversed(unopened), *spans) if span.start < span.end]
    if spans and spans[0][:2] == (0, len(tags)):
        spans[0] = spans[0]._replace(end=len(words))
    tags += [NO_TAG] * (len(words) - len(tags))
    return Tree(words, tags, [Span(0, len(words), TOP), *spans])
