"""`jaxparse check`."""

import argparse
from collections import Counter
from statistics import median

from jaxparse.draw.terminal import printable
from jaxparse.errors import JaxparseError
from jaxparse.io.lines import read_lines
from jaxparse.io.treebank import TreebankReader
from jaxparse.syntax import Tree
from jaxparse.syntax.binarisation import to_cells


def _inventory(counts: Counter[str]) -> str:
    common = ", ".join(f"{item} {count}" for item, count in counts.most_common(6))
    return f"{len(counts)} ({common}{', ...' if len(counts) > 6 else ''})" if counts else "0"


def _statistics(trees: list[Tree]) -> dict[str, object]:
    lengths = [len(tree.words) for tree in trees]
    labels = Counter(span.label for tree in trees for span in tree.spans[1:])
    return {
        "sentences": len(trees),
        "words": sum(lengths),
        "median length": f"{median(lengths):g}",
        "longest": max(lengths),
        "phrases": labels.total(),
        "phrase labels": _inventory(labels),
        "chart labels": len({chain for tree in trees for *_, chain in to_cells(tree) if chain}),
        "tags": _inventory(Counter(tag for tree in trees for tag in tree.tags)),
    }


def run(arguments: argparse.Namespace) -> int:
    reader = TreebankReader(arguments.file, arguments.normalisation, skip_bad=True)
    sentences = reader.all_sentences(read_lines(arguments.file))
    trees = [sentence.tree for sentence in sentences if sentence.tree and sentence.words]
    faults = [fault for entry in reader.malformed for fault in entry.faults]
    for fault in faults:
        print(printable(reader.describe(fault)))
    if not trees:
        raise JaxparseError(f"{arguments.file}: holds no sentences as bracketed trees")
    rows = {
        "faults": len(faults),
        "malformed trees": len(reader.malformed),
        "trees with no words": reader.describe_wordless(),
        "removed leaves": reader.describe_dropped(),
        **_statistics(trees),
    }
    for name, value in rows.items():
        print(printable(f"{name:<21}{value}"))
    if faults:
        raise JaxparseError(f"{len(faults)} fault(s); the first: {reader.describe(faults[0])}")
    return 0
