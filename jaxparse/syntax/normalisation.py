"""From a tree as its treebank stores it to the tree that parsers learn and scorers compare."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import dropwhile
from typing import Literal

from jaxparse.syntax.tree import TOP, WRAPPERS, Span, Tree, escape

NormalisationName = Literal["auto", "penn", "masc", "masc-parentheses", "keyaki"]


@dataclass(frozen=True)
class Normalisation:
    """What one treebank counts as no word, and as no part of a label.

    Attributes:
        drop_tags: Leaves with these tags are not words.
        drop_words: Nor are leaves whose whole text matches this regular expression.
        keep_parentheses: Round brackets are words whatever their tag: `-LRB-` and `-RRB-`.
        label_cuts: A phrase label ends at the first of these characters.
    """

    drop_tags: tuple[str, ...] = ("-NONE-",)
    drop_words: str | None = None
    keep_parentheses: bool = False
    label_cuts: str = "-="


NORMALISATIONS = {
    "penn": Normalisation(),
    "masc": Normalisation(drop_tags=("-NONE-", "CODE")),
    "masc-parentheses": Normalisation(drop_tags=("-NONE-", "CODE"), keep_parentheses=True),
    "keyaki": Normalisation(drop_tags=("-NONE-", "ID"), drop_words=r"\*.*", label_cuts="-=;"),
}


@lru_cache(maxsize=4096)
def cut_label(label: str, cuts: str = "-=") -> str:
    """A phrase label without function tags and indices. Labels like `-LRB-` stay whole."""
    label = label.strip()
    if not cuts or label.startswith(tuple(cuts)):
        return label
    return re.split(f"[{re.escape(cuts)}]", label, maxsplit=1)[0]


def _ends_in_identifier(tree: Tree) -> bool:
    """Whether the tree is `( (...) (ID ...))`, the form of Keyaki and its relatives."""
    if tree.tags[-1:] != ["ID"] or not tree.spans or tree.spans[0].label:
        return False
    return all(span.end < len(tree.words) for span in tree.spans[1:])


def normalise(tree: Tree, settings: Normalisation | NormalisationName = "auto") -> Tree:
    """Removes empty elements, markup, function tags and indices, and wraps the tree in `TOP`.

    The result may have no words. "auto" means "keyaki" for a tree that ends in an `ID` leaf
    under an unlabelled wrapper, and "masc" for any other.
    """
    if settings == "auto":
        settings = "keyaki" if _ends_in_identifier(tree) else "masc"
    if isinstance(settings, str):
        settings = NORMALISATIONS[settings]
    if settings.keep_parentheses:
        leaves = zip(tree.words, tree.tags, strict=True)
        tags = [escape(word) if word in ("(", ")") else tag for word, tag in leaves]
        tree = Tree(tree.words, tags, tree.spans)
    keep = [tag not in settings.drop_tags for tag in tree.tags]
    if pattern := settings.drop_words:
        words = zip(keep, tree.words, strict=True)
        keep = [kept and not re.fullmatch(pattern, word) for kept, word in words]
    tree = tree.select(keep)
    if not tree.words:
        return Tree([], [], [])
    n = len(tree.words)
    phrases = dropwhile(lambda span: span.label in WRAPPERS and span[:2] == (0, n), tree.spans)
    spans = [Span(i, j, cut_label(label, settings.label_cuts)) for i, j, label in phrases]
    return Tree(tree.words, tree.tags, [Span(0, n, TOP), *spans])
