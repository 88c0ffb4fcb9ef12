"""The sentences that a run uses, with an account of those it leaves out."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from math import ceil

from jaxparse.data import corpus
from jaxparse.data.dependency_corpus import load_dependencies
from jaxparse.data.joint_corpus import load_either
from jaxparse.data.sources import read_text
from jaxparse.errors import JaxparseError
from jaxparse.io.treebank import TreebankReader
from jaxparse.syntax import Sentence
from jaxparse.syntax.sentence import Structure
from jaxparse.training.recipe import DataConfig

log = logging.getLogger(__name__)


def files_of(names: str | list[str] | None) -> list[corpus.Source]:
    """The sources that a setting names."""
    return [names] if isinstance(names, str) else list(names or ())


def mix(parts: Sequence[Sequence[Sentence]], weights: Sequence[float]) -> list[Sentence]:
    """Each part as often as its weight says. A fraction takes evenly spaced sentences."""
    mixed: list[Sentence] = []
    for part, weight in zip(parts, weights, strict=True):
        times, share = divmod(weight, 1)
        mixed += [*part] * int(times)
        mixed += [s for i, s in enumerate(part) if ceil((i + 1) * share) > ceil(i * share)]
    return mixed


def select(
    source: corpus.Source,
    config: DataConfig,
    limit: int,
    *,
    trees: Structure | None,
    hyphens: bool = False,
) -> list[Sentence]:
    """The configured number of sentences of the configured lengths.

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

    kept = list(islice(fitting(), config.sentences))
    lengths = f"{shortest} to {longest} words"
    if not kept:
        raise JaxparseError(f"{name}: holds no sentences of {lengths}")
    if others or len(kept) == config.sentences:
        first = "the first " * (len(kept) == config.sentences)
        log.info(
            "%s: using %s%d sentences of %s; passed over %d",
            name,
            first,
            len(kept),
            lengths,
            others,
        )
    return kept
