"""Parsed sentences as a spaCy `Doc`."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from jaxparse.errors import JaxparseError
from jaxparse.syntax import Sentence


def to_spacy(sentences: Sentence | Iterable[Sentence], vocab: Any = None) -> Any:
    """One `Doc` of the sentences, with their tags and arcs, and phrases in `spans["phrases"]`.

    From raw text, `doc.text` is that text: as in spaCy, any white space but one blank is a token.

    Args:
        vocab: That of your pipeline, `nlp.vocab`. The default is a blank English one.
    """
    try:
        from spacy.parts_of_speech import IDS
        from spacy.tokens import Doc, Span
    except ImportError:
        raise JaxparseError("to_spacy needs spaCy: pip install spacy") from None

    found = [s for s in ([sentences] if isinstance(sentences, Sentence) else sentences) if s.words]
    rows: list[dict[str, Any]] = []
    phrases = []
    for sentence in found:
        places = _add_tokens(rows, sentence)
        for place, tag in zip(places, sentence.tags or (), strict=False):
            rows[place]["tags"] = tag
        if set(universal := sentence.upos or sentence.tags or ()) <= set(IDS):
            for place, tag in zip(places, universal, strict=False):
                rows[place]["pos"] = tag
        if sentence.heads:
            for place, head, relation in zip(places, *sentence.arcs(), strict=True):
                arc = (places[head - 1], relation) if head else (place, "ROOT")
                rows[place]["heads"], rows[place]["deps"] = arc
        for start, end, label in sentence.tree.spans[1:] if sentence.tree else ():
            phrases.append((places[start], places[end - 1] + 1, label))

    # spaCy derives the sentences from the heads, if there are any.
    arcs = ("heads", "deps") if all(sentence.heads for sentence in found) else ("sent_starts",)
    columns: dict[str, Any] = {
        name: [row.get(name, "") for row in rows]
        for name in ("words", "spaces", "tags", "pos", *arcs)
    }
    doc = Doc(_english() if vocab is None else vocab, **columns)
    doc.spans["phrases"] = [Span(doc, start, end, label) for start, end, label in phrases]
    return doc


@cache
def _english() -> Any:
    import spacy

    return spacy.blank("en").vocab


def _add_tokens(rows: list[dict[str, Any]], sentence: Sentence) -> list[int]:
    """Adds a row for each word and each unusual space, and returns the places of the words."""
    first, places = len(rows), list[int]()
    before, *gaps = sentence.spacing.gaps if sentence.spacing else ["", *" " * len(sentence.words)]

    def add_space(text: str, head: int) -> None:
        if text:
            space = {"tags": "_SP", "pos": "SPACE", "heads": head, "deps": "dep"}
            rows.append({"words": text, "spaces": False, "sent_starts": False, **space})

    add_space(before, first + 1)
    for word, gap in zip(sentence.words, gaps, strict=True):
        places.append(len(rows))
        rows.append({"words": word, "spaces": gap[:1] == " ", "sent_starts": False})
        add_space(gap.removeprefix(" "), places[-1])
    rows[first]["sent_starts"] = True
    return places
