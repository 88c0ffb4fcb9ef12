"""The input and output formats of `jaxparse parse`."""

import json
import re
from pathlib import PurePath

from jaxparse.syntax import Sentence

INPUT_FORMATS = ("raw", "lines", "tokens", "trees")
OUTPUT_FORMATS = ("brackets", "json", "drawn")

_TREEBANK_SUFFIXES = (".mrg", ".psd", ".ptb", ".tree", ".trees")
_TOKEN = re.compile(r"[^ \t]+")


def default_input_format(name: str) -> str:
    suffix = PurePath(name.lower().removesuffix(".gz")).suffix
    return "trees" if suffix in _TREEBANK_SUFFIXES else "raw"


def split_tokens(line: str) -> list[str]:
    """The tokens of a tokenised line. Only ASCII spaces and tabs separate them."""
    return _TOKEN.findall(line)


def to_brackets(sentence: Sentence) -> str:
    """The tree on one line, which is empty if there is no tree."""
    return str(sentence.tree or "")


def to_json(sentence: Sentence) -> str:
    """One line with `words`, `tags`, the bracketed `tree` and its `spans`; null where unknown."""
    tree = sentence.tree
    fields: dict[str, object] = {
        "words": sentence.words,
        "tags": sentence.tags,
        "tree": tree and str(tree),
        "spans": tree and tree.spans,
    }
    if tree and (scores := sentence.span_scores):
        fields["span_scores"] = [round(scores[span[:2]], 4) for span in tree.spans]
    return json.dumps(fields, ensure_ascii=False)
