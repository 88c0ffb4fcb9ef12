"""`jaxparse check`."""

import argparse
from collections import Counter
from collections.abc import Iterable
from statistics import median

from jaxparse.draw.terminal import printable
from jaxparse.errors import JaxparseError
from jaxparse.io import conll
from jaxparse.io.conll_columns import column_faults
from jaxparse.io.formats import suffix, treebank_structure
from jaxparse.io.lines import Fault, read_lines
from jaxparse.io.treebank import TreebankReader
from jaxparse.syntax import Sentence
from jaxparse.syntax.binarisation import to_cells
from jaxparse.syntax.dependencies import nonprojective_arcs

_Findings = tuple[list[Fault], dict[str, object]]
"""The faults, and the statistics of the sound sentences if there are any."""


def _inventory(counts: Counter[str]) -> str:
    common = ", ".join(f"{item} {count}" for item, count in counts.most_common(6))
    return f"{len(counts)} ({common}{', ...' if len(counts) > 6 else ''})" if counts else "0"


def _sizes(sentences: list[Sentence]) -> dict[str, object]:
    lengths = [len(sentence.words) for sentence in sentences]
    return {
        "sentences": len(lengths),
        "words": sum(lengths),
        "median length": f"{median(lengths):g}",
        "longest": max(lengths),
    }


def _share(part: int, whole: int, things: str) -> str:
    return f"{100 * part / whole:.1f}% of {things} ({part})"


def _brackets(reader: TreebankReader, lines: Iterable[str]) -> _Findings:
    sentences = [sentence for sentence in reader.all_sentences(lines) if sentence.words]
    faults = [fault for entry in reader.malformed for fault in entry.faults]
    if not sentences:
        return faults, {}
    trees = [sentence.tree for sentence in sentences if sentence.tree]
    labels = Counter(span.label for tree in trees for span in tree.spans[1:])
    return faults, {
        "malformed trees": len(reader.malformed),
        "trees with no words": reader.describe_wordless(),
        "removed leaves": reader.describe_dropped(),
        **_sizes(sentences),
        "phrases": labels.total(),
        "phrase labels": _inventory(labels),
        "chart labels": len({chain for tree in trees for *_, chain in to_cells(tree) if chain}),
        "tags": _inventory(Counter(tag for tree in trees for tag in tree.tags)),
    }


def _dependencies(reader: TreebankReader, lines: Iterable[str]) -> _Findings:
    universal = suffix(reader.name) not in (".conll", ".conllx")
    faults, sentences, malformed = [], [], 0
    for entry in conll.scan(lines, reader.name, gold=True, several_roots=reader.several_roots):
        faults += sorted([*entry.faults, *column_faults(entry, universal=universal)])
        malformed += bool(entry.faults)
        if entry.sentence and not entry.faults:
            sentences.append(entry.sentence)
    if not sentences:
        return faults, {}
    crossing = [len(nonprojective_arcs(sentence.heads or ())) for sentence in sentences]
    rest = [sentence.conll for sentence in sentences if sentence.conll]
    ranges = sum(len(each.multiword_tokens()) for each in rest)
    return faults, {
        "malformed trees": malformed,
        **_sizes(sentences),
        "multiword tokens": ranges,
        "empty nodes": sum(line[0] != "#" for each in rest for _, line in each.others) - ranges,
        "non-projective": _share(sum(map(bool, crossing)), len(sentences), "sentences"),
        "non-projective arcs": _share(sum(crossing), sum(len(s.words) for s in sentences), "arcs"),
        "relations": _inventory(Counter(label for s in sentences for label in s.relations or ())),
        "tags": _inventory(Counter(tag for s in sentences for tag in s.tags or ())),
    }


def run(arguments: argparse.Namespace) -> int:
    name = arguments.file
    reader = TreebankReader(name, arguments.normalisation, True, arguments.several_roots)
    structure, lines = treebank_structure(name, read_lines(name))
    faults, rows = (_dependencies if structure == "dependency" else _brackets)(reader, lines)
    for fault in faults:
        print(printable(reader.describe(fault)))
    if not rows and structure != "dependency":
        raise JaxparseError(f"{name}: holds no sentences as bracketed trees or CoNLL-U")
    for label, value in {"faults": len(faults), **(rows or {"sentences": 0})}.items():
        print(printable(f"{label:<21}{value}"))
    if faults:
        raise JaxparseError(f"{len(faults)} fault(s); the first: {reader.describe(faults[0])}")
    return 0
