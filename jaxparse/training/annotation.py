"""The `annotate` stage: a model's trees for a text, as a treebank for later stages."""

import json
import logging
import math
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import islice, tee
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, cast

from jaxparse.data import corpus
from jaxparse.draw.progress import progress_bar
from jaxparse.errors import JaxparseError
from jaxparse.io.conll import to_conllu
from jaxparse.runtime import hosts
from jaxparse.runtime.averaging import Averaged
from jaxparse.runtime.base import BaseParser
from jaxparse.runtime.baselines import Baseline
from jaxparse.runtime.judging import JudgingParser
from jaxparse.runtime.predictor import Parser
from jaxparse.syntax import Sentence
from jaxparse.syntax.sentence import Structure
from jaxparse.training.folder import ANNOTATIONS, Pipeline, RunFolder, refuse_other_trees
from jaxparse.training.recipe import DataConfig, Recipe
from jaxparse.training.selection import mix, select
from jaxparse.training.signals import HeldSignals
from jaxparse.training.starting import digest, loaded

log = logging.getLogger(__name__)


class _Spooled:
    """The words of some sentences, kept in a file so that they can be read again and again."""

    def __init__(self, sentences: Iterable[Sentence], path: Path) -> None:
        self.path = path
        with path.open("w") as file:
            file.writelines(json.dumps([s.words, s.origin]) + "\n" for s in sentences)

    def __iter__(self) -> Iterator[Sentence]:
        with self.path.open() as file:
            for words, origin in map(json.loads, file):
                yield Sentence(words, origin=origin)


@contextmanager
def text_for(
    parsers: Sequence[BaseParser],
    sources: Sequence[corpus.Source],
    weights: Sequence[float],
    config: DataConfig,
) -> Iterator[Iterable[Sentence]]:
    """The sentences to parse, split as the first parser likes them. None is held in memory."""
    limit, hyphens = min(parser.max_length for parser in parsers), parsers[0].hyphens
    parts = [select(source, config, limit, trees=None, hyphens=hyphens) for source in sources]
    with TemporaryDirectory() as folder:
        spooled = [_Spooled(part, Path(folder, str(number))) for number, part in enumerate(parts)]
        yield _Spooled(mix(spooled, weights), Path(folder, "mixed"))


def annotator(recipe: Recipe) -> BaseParser:
    """The parser that `start_from` names, or its average with those that the recipe adds."""

    @cache
    def one(name: str) -> BaseParser:
        parser = loaded(name, recipe)
        if recipe.average.parsers and parser.structure == "dependency":
            raise JaxparseError(f"{name}: gives dependency trees, which cannot be averaged")
        if recipe.pruned and isinstance(parser, JudgingParser):
            return loaded(name, recipe, pruned=True)
        return parser

    first, *others = map(one, [recipe.start_from, *recipe.average.parsers])
    options = recipe.average
    if not others:
        return first
    return Averaged([first, *others], soft=options.soft, punctuation=options.punctuation)


def _identity(parser: BaseParser) -> str:
    """What tells a resumed stage that its parser is the same: the weights, if there are any."""
    if isinstance(parser, Averaged):
        return " ".join(_identity(member) for member in parser.parsers)
    return digest(parser.params) if isinstance(parser, Parser) else cast(Baseline, parser).name


def annotate(
    parser: BaseParser,
    text: Iterable[Sentence],
    recipe: Recipe,
    out: Path,
    pipeline: Pipeline | None = None,
) -> Path:
    """Parses the sentences that the treebank in the folder `out` still lacks, and returns it.

    If `max_minutes` run out first, the count reached is recorded as the stage's length.
    """
    refuse_other_trees(out, "run.json")
    model = _identity(parser)
    hashes = {"starting model's": model, "train": corpus.fingerprint(text)}
    folder = RunFolder(out, recipe, hashes, pipeline)
    path, size = out / ANNOTATIONS[parser.structure], sum(1 for _ in text)
    started = time.monotonic() - folder.record["seconds"]
    total = folder.record["steps"] or size
    folder.update()
    deadline = started + 60 * (recipe.max_minutes or math.inf)
    between_checks = hosts.ROUND if hosts.several() else 1

    def parsed(numbered: Iterable[tuple[int, Sentence]]) -> Iterator[tuple[int, str]]:
        numbers, sentences = tee(numbered)
        for (number, _), found in zip(numbers, parser.stream(s for _, s in sentences), strict=True):
            yield len(found.words), stored(found, number, parser.structure)

    own = path if hosts.is_lead() else Path(os.devnull)
    with HeldSignals() as signals, own.open("a+b") as file:
        conll = parser.structure != "constituency"
        done = hosts.from_all(hosts.is_lead() and _keep_whole(file, conll=conll))[0]
        with progress_bar("annotating", total, done, show=hosts.is_lead()) as bar:
            for words, lines in hosts.shared_out(parsed, islice(enumerate(text, 1), done, total)):
                done += 1
                file.write(lines.encode())
                file.flush()
                bar.advance(1, words)
                if done % between_checks == 0:
                    if hosts.from_all(time.monotonic() > deadline)[0]:
                        total = done
                    if done == total or signals.arrived():
                        break
        seconds = round(time.monotonic() - started)
        folder.update(steps=done if done >= total else folder.record["steps"], seconds=seconds)
    log.info("%d of %d sentences are annotated in %s", done, size, path)
    hosts.wait()
    return path


def stored(sentence: Sentence, number: int, kind: Structure) -> str:
    """The sentence as a stage's treebank of this kind holds it."""
    return f"{sentence.tree}\n" if kind == "constituency" else to_conllu(sentence, number)


def _keep_whole(file: BinaryIO, *, conll: bool) -> int:
    """Cuts off the half sentence that a killed run may leave, and counts the others."""
    file.seek(0)
    count = end = 0
    for line in file:
        if line == b"\n" if conll else line.endswith(b"\n"):
            count, end = count + 1, file.tell()
    file.truncate(end)
    return count
