"""The sentences that a run uses, with an account of those it leaves out."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, islice, repeat
from math import ceil
from pathlib import Path

from jaxparse.data import corpus
from jaxparse.data.dependency_corpus import load_dependencies
from jaxparse.data.joint_corpus import load_either
from jaxparse.data.sources import read_text
from jaxparse.errors import JaxparseError
from jaxparse.io.treebank import TreebankReader
from jaxparse.parsers import family_named
from jaxparse.syntax import Sentence
from jaxparse.syntax.sentence import Structure
from jaxparse.training.folder import annotations_in
from jaxparse.training.recipe import DataConfig, Recipe

log = logging.getLogger(__name__)


def sources_of(
    recipe: Recipe, out: Path, train: corpus.Source | None, dev: corpus.Source | None
) -> tuple[list[corpus.Source], list[float], list[corpus.Source]]:
    """What a stage in the folder `out` reads: its sources, their weights, and its dev sources."""
    data = recipe.data
    sources = _files(data.train) if train is None else [train]
    dev_sources = _files(data.dev) if dev is None else [dev]
    if recipe.kind == "annotate" and data.text:
        sources = _files(data.text)
    wanted = family_named(recipe.family).structure
    if data.from_stage and (made := annotations_in(out.parent / data.from_stage, wanted)):
        sources = [*sources, made] if data.weights else [made]
    if not sources:
        raise JaxparseError("no training data: give --data.train FILE, or train= in Python")
    weights = data.weights or [1.0] * len(sources)
    if len(weights) != len(sources):
        names = ", ".join(map(corpus.name_of, sources))
        raise JaxparseError(f"{out}: data.weights has {len(weights)} weights for these: {names}")
    dev_sources = list(compress(dev_sources, chain(weights, repeat(1.0))))
    return list(compress(sources, weights)), list(filter(None, weights)), dev_sources


def _files(names: str | list[str] | None) -> list[corpus.Source]:
    """The sources that a setting names."""
    return [names] if isinstance(names, str) else list(names or ())


def mix(parts: Sequence[Iterable[Sentence]], weights: Sequence[float]) -> Iterator[Sentence]:
    """Each part as often as its weight says. A fraction takes evenly spaced sentences."""
    for part, weight in zip(parts, weights, strict=True):
        times, share = divmod(weight, 1)
        for _ in range(int(times)):
            yield from part
        if share:
            yield from (s for i, s in enumerate(part) if ceil((i + 1) * share) > ceil(i * share))


def select(
    source: corpus.Source,
    config: DataConfig,
    limit: int,
    *,
    trees: Structure | None,
    hyphens: bool = False,
) -> Iterator[Sentence]:
    """Yields the configured number of sentences of the configured lengths.

    Args:
        limit: The most words that the family takes.
        trees: The kind of treebank that the source must be, or None if it may be any text.
        hyphens: Whether to split untokenised text at hyphens.
    """
    name = corpus.name_of(source)
    reader = TreebankReader(name, config.normalisation, config.skip_bad, config.several_roots)
    found: Iterable[Sentence]
    if trees == "joint":
        found = load_either(source, reader)
    elif trees == "dependency":
        found = load_dependencies(source, reader)
    elif trees:
        loaded = corpus.load_corpus(
            source, normalisation=config.normalisation, skip_bad=config.skip_bad
        )
        found = corpus.sentences(loaded)
    else:
        found = read_text(source, config.input, reader, hyphens=hyphens)
    shortest, longest, others = config.min_words, config.max_words or limit, 0

    def fitting() -> Iterator[Sentence]:
        nonlocal others
        for sentence in found:
            size = len(sentence.words)
            if size < shortest or size > (config.max_words or size):
                others += size > 0
            elif size <= limit:
                yield sentence
            else:
                problem = f"{sentence.origin}: its {size} words are over the limit of {limit}"
                if not config.skip_bad:
                    raise JaxparseError(f"{problem}; --data.skip_bad leaves such sentences out")
                log.warning("%s; skipped", problem)

    kept = 0
    for sentence in islice(fitting(), config.sentences):
        kept += 1
        yield sentence
    lengths = f"{shortest} to {longest} words"
    if not kept:
        raise JaxparseError(f"{name}: holds no sentences" + f" of {lengths}" * (others > 0))
    if others or kept == config.sentences:
        first = "the first " * (kept == config.sentences)
        log.info(
            "%s: using %s%d sentences of %s; passed over %d", name, first, kept, lengths, others
        )
