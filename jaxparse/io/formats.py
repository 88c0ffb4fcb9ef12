"""The input and output formats of `jaxparse parse`."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import PurePath
from typing import Any

from jaxparse.syntax import Sentence
from jaxparse.syntax.sentence import Structure

INPUT_FORMATS = ("raw", "lines", "tokens", "trees", "conllu", "json")
OUTPUT_FORMATS = ("brackets", "conllu", "json", "drawn", "trace")
TREEBANK_FORMATS: dict[Structure, str] = {"constituency": "trees", "dependency": "conllu"}

_SUFFIXES = {
    **dict.fromkeys((".mrg", ".psd", ".ptb", ".tree", ".trees"), "trees"),
    **dict.fromkeys((".conllu", ".conllx", ".conll"), "conllu"),
}
TOKEN = re.compile(r"[^ \t]+")
_CONLL_ROW = re.compile(r"[0-9][-.0-9]*\t")


def suffix(name: str) -> str:
    return PurePath(name.lower().removesuffix(".gz")).suffix


def default_input_format(name: str) -> str:
    return _SUFFIXES.get(suffix(name), "raw")


def treebank_structure(name: str, lines: Iterable[str]) -> tuple[Structure | None, Iterator[str]]:
    """The kind of trees in a treebank, by its first row or else its name, and all its lines."""
    lines, seen = iter(lines), []
    for line in lines:
        seen.append(line)
        if line.strip() and not line.startswith("#"):
            break
    opening, everything = "".join(seen[-1:]).lstrip(), chain(seen, lines)
    if opening.startswith("("):
        return "constituency", everything
    if _CONLL_ROW.match(opening):
        return "dependency", everything
    named = default_input_format(name)
    return next(
        (kind for kind, form in TREEBANK_FORMATS.items() if form == named), None
    ), everything


def split_tokens(line: str) -> list[str]:
    """The tokens of a tokenised line. Only ASCII spaces and tabs separate them."""
    return TOKEN.findall(line)


def to_brackets(sentence: Sentence) -> str:
    """The tree on one line, which is empty if there is no tree."""
    return str(sentence.tree or "")


def to_json(sentence: Sentence) -> str:
    """`to_dict` on one line."""
    return json.dumps(to_dict(sentence), ensure_ascii=False)


def to_dict(sentence: Sentence) -> dict[str, Any]:
    """`words`, `tags`, `tree` and `spans`, None if unknown, and whatever else is known."""
    fields: dict[str, Any] = {"words": sentence.words, "tags": sentence.tags}
    if sentence.upos:
        fields["upos"] = sentence.upos
    fields |= _parse_fields(sentence)
    if spacing := sentence.spacing:
        fields |= {"text": sentence.text, "offsets": sentence.offsets, "gaps": spacing.gaps}
    if sentence.alternatives:
        fields["alternatives"] = list(map(_parse_fields, sentence.alternatives))
    return fields


def _parse_fields(sentence: Sentence) -> dict[str, Any]:
    tree = sentence.tree
    fields: dict[str, Any] = {"tree": tree and str(tree), "spans": tree and tree.spans}
    if tree and (scores := sentence.span_scores):
        fields["span_scores"] = [round(scores[span[:2]], 4) for span in tree.spans]
    if sentence.repaired is not None:
        fields["repaired"] = sentence.repaired
    if sentence.heads:
        fields |= {"heads": sentence.heads, "relations": sentence.relations}
    if sentence.probabilities:
        fields["probabilities"] = {
            name: list(map(_rounded, value)) if isinstance(value, list) else _rounded(value)
            for name, value in sentence.probabilities._asdict().items()
            if value is not None
        }
    return fields


def _rounded(probability: float) -> float:
    return float(f"{probability:.4g}")
