"""A silver corpus: the sentences on which parsers agree, at a treebank's mix of lengths."""

import json
import logging
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import compress
from math import floor
from pathlib import Path
from typing import Any

from jaxparse.data import corpus
from jaxparse.data.joint_corpus import with_trees
from jaxparse.errors import JaxparseError
from jaxparse.io.lines import PathLike, read_lines
from jaxparse.io.treebank import TreebankReader
from jaxparse.runtime import hosts
from jaxparse.runtime.base import BaseParser
from jaxparse.runtime.saved import atomically
from jaxparse.syntax import Sentence
from jaxparse.syntax.sentence import Structure
from jaxparse.training.annotation import annotate, annotator, stored, text_for
from jaxparse.training.folder import ANNOTATIONS, claimed, publish, refuse_other_trees
from jaxparse.training.recipe import DataConfig, Recipe
from jaxparse.training.selection import select, sources_of
from jaxparse.training.starting import loaded

log = logging.getLogger(__name__)

MOST_COPIES = 4
"""Resampling repeats no sentence more often, however rare its length is among those agreed on."""

Report = dict[str, dict[str, Any]]
"""For the sentences `parsed`, `agreed` on and `kept`, and those of the `treebank`: how many
`sentences` and `words` they are, and their `lengths`, which is how many have each."""


def silver(
    text: corpus.Source,
    out: PathLike,
    *,
    model: PathLike = "en",
    agree_with: PathLike | None = None,
    lengths_of: PathLike | None = None,
    **data: Any,
) -> Report:
    """Parses a text into `trees.mrg` or `trees.conllu` in the folder `out`, or resumes there.

    Args:
        text: A file with a sentence a line, or anything else that `train` takes as text.
        model: The parser, as `load` names it. The words are split, and tagged, by it.
        agree_with: A second parser. Only sentences on which it gives the same tree are kept.
        lengths_of: A treebank, to whose distribution of lengths the sentences are resampled.
        **data: Settings of a recipe's `data`, such as `max_words=50`.
    """
    recipe = Recipe(
        None,
        kind="annotate",
        start_from=str(model),
        agree_with=str(agree_with) if agree_with else None,
        data=DataConfig(lengths_of=str(lengths_of) if lengths_of else None, **data),
    )
    with claimed(out) as folder:
        return make_silver(recipe, folder, text)


def make_silver(recipe: Recipe, out: Path, text: corpus.Source | None = None) -> Report:
    """Runs an `annotate` stage for each of the recipe's parsers, and selects from their trees."""
    refuse_other_trees(out, "parser-1")
    names = list(filter(None, [recipe.start_from, recipe.agree_with]))
    parsers = [annotator(recipe), *(loaded(name, recipe) for name in names[1:])]
    kinds, wanted = _shared_structures(names, parsers), _lengths_wanted(recipe.data)
    minutes = recipe.max_minutes and recipe.max_minutes / len(parsers)
    stage = replace(recipe, agree_with=None, max_minutes=minutes)
    sources, weights, _ = sources_of(recipe, out, text, None)
    with text_for(parsers, sources, weights, recipe.data) as sentences:
        paths = [
            annotate(parser, sentences, stage, out / f"parser-{number}")
            for number, parser in enumerate(parsers, 1)
        ]

    same, parsed, agreed = _compare(paths, kinds)
    if not agreed:
        raise JaxparseError(
            f"{' and '.join(names)} agree on none of {parsed.total()} sentences; were they "
            "trained on treebanks with the same labels?"
        )
    if wanted and not agreed & wanted:
        raise JaxparseError(f"{recipe.data.lengths_of}: shares no sentence length with the corpus")
    chosen: Iterator[Sentence] = compress(_read(paths[0]), same)
    chosen = resampled(chosen, agreed, wanted) if wanted else chosen
    kept = _write(chosen, out, kinds) if hosts.is_lead() else Counter(len(s.words) for s in chosen)
    counts = {"parsed": parsed, "agreed": agreed, "kept": kept, "treebank": wanted}
    report = {name: _summary(lengths) for name, lengths in counts.items() if lengths}
    publish(out / "silver.json", json.dumps(report).encode())
    log.info("the silver corpus is in %s", " and ".join(str(out / ANNOTATIONS[k]) for k in kinds))
    return report


def resampled(
    sentences: Iterable[Sentence], lengths: Counter[int], wanted: Counter[int]
) -> Iterator[Sentence]:
    """Each sentence `p_wanted(length) / p(length)` times on average, and in the same order.

    The fractions are added up along the sentences of each length, so nothing is left to chance.
    """
    seen = Counter[int]()
    scale = lengths.total() / sum(wanted[length] for length in lengths)
    for sentence in sentences:
        length = len(sentence.words)
        weight = min(scale * wanted[length] / lengths[length], MOST_COPIES)
        before, after = (floor((seen[length] + more) * weight + 0.5) for more in (0, 1))
        seen[length] += 1
        yield from [sentence] * (after - before)


def _shared_structures(names: Sequence[str], parsers: Sequence[BaseParser]) -> list[Structure]:
    both: list[Structure] = ["constituency", "dependency"]
    kinds = [kind for kind in both if all(p.structure in (kind, "joint") for p in parsers)]
    if not kinds:
        given = [
            f"{name} gives {p.structure} trees" for name, p in zip(names, parsers, strict=True)
        ]
        raise JaxparseError(f"{' and '.join(given)}, so they cannot agree")
    return kinds


def _lengths_wanted(data: DataConfig) -> Counter[int]:
    if not data.lengths_of:
        return Counter()
    settings = DataConfig(normalisation=data.normalisation, skip_bad=data.skip_bad)
    return Counter(len(s.words) for s in select(data.lengths_of, settings, sys.maxsize, trees=None))


def _compare(
    paths: Sequence[Path], kinds: list[Structure]
) -> tuple[bytearray, Counter[int], Counter[int]]:
    """Whether the parses of each sentence agree; the lengths of all, and of those that do."""
    same, parsed, agreed = bytearray(), Counter[int](), Counter[int]()
    for parses in zip(*map(_read, paths), strict=False):  # Time may have stopped either sooner.
        first, second = ([_structure(parses[side], kind) for kind in kinds] for side in (0, -1))
        same.append(first == second)
        parsed[len(parses[0].words)] += 1
        agreed[len(parses[0].words)] += first == second
    return same, parsed, +agreed


def _structure(sentence: Sentence, kind: Structure) -> Any:
    if kind == "dependency":
        return sentence.heads, sentence.relations
    return sentence.gold_tree().spans


def _read(path: Path) -> Iterator[Sentence]:
    """An `annotate` stage's sentences, as its parser gave them."""
    reader, lines = TreebankReader(str(path), several_roots=True), read_lines(path)
    if path.name == ANNOTATIONS["constituency"]:
        yield from (Sentence.from_tree(tree) for _, tree, _ in reader.entries(lines) if tree)
        return
    for sentence in with_trees(reader.conll_sentences(lines, gold=True)):
        if tree := sentence.tree:
            sentence = replace(sentence, tags=tree.tags, upos=sentence.tags)
        yield replace(sentence, conll=None)


def _write(sentences: Iterable[Sentence], out: Path, kinds: list[Structure]) -> Counter[int]:
    """Writes a treebank of each kind, whole or not at all, and counts the lengths."""
    lengths = Counter[int]()
    for stale in {*ANNOTATIONS.values()} - {ANNOTATIONS[kind] for kind in kinds}:
        (out / stale).unlink(missing_ok=True)  # An earlier choice of parsers left it.
    with ExitStack() as stack:
        files = {kind: stack.enter_context(atomically(out / ANNOTATIONS[kind])) for kind in kinds}
        for number, sentence in enumerate(sentences, 1):
            lengths[len(sentence.words)] += 1
            if "constituency" not in kinds:
                sentence = replace(sentence, tree=None)  # No second parser vouches for it.
            for kind, file in files.items():
                file.write(stored(sentence, number, kind).encode())
    return lengths


def _summary(lengths: Counter[int]) -> dict[str, Any]:
    words = sum(length * count for length, count in lengths.items())
    return {"sentences": lengths.total(), "words": words, "lengths": dict(sorted(lengths.items()))}
