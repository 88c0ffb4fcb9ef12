"""The `annotate` stage: a model's trees for a text, as a treebank for later stages."""

import json
import logging
import math
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from jaxparse.data import corpus
from jaxparse.draw.progress import progress_bar
from jaxparse.io.conll import to_conllu
from jaxparse.runtime.base import BaseParser
from jaxparse.runtime.predictor import Parser
from jaxparse.syntax import Sentence
from jaxparse.syntax.sentence import Structure
from jaxparse.training.folder import ANNOTATIONS, Pipeline, RunFolder, refuse_other_trees
from jaxparse.training.recipe import DataConfig, Recipe
from jaxparse.training.selection import mix, select
from jaxparse.training.starting import digest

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
    model = digest(parser.params) if isinstance(parser, Parser) else str(recipe.start_from)
    hashes = {"starting model's": model, "train": corpus.fingerprint(text)}
    folder = RunFolder(out, recipe, hashes, pipeline)
    path, size = out / ANNOTATIONS[parser.structure], sum(1 for _ in text)
    started = time.monotonic() - folder.record["seconds"]
    total = folder.record["steps"] or size
    folder.update()
    with path.open("a+b") as file:
        done = _keep_whole(file, conll=parser.structure != "constituency")
        with progress_bar("annotating", total, done) as bar:
            for sentence in parser.stream(islice(text, done, total)):
                done += 1
                file.write(stored(sentence, done, parser.structure))
                file.flush()
                bar.advance(1, len(sentence.words))
                if time.monotonic() - started > 60 * (recipe.max_minutes or math.inf):
                    break
    folder.update(steps=done, seconds=round(time.monotonic() - started))
    log.info("%d of %d sentences are annotated in %s", done, size, path)
    return path


def stored(sentence: Sentence, number: int, kind: Structure) -> bytes:
    """The sentence as a stage's treebank of this kind holds it."""
    return (
        f"{sentence.tree}\n" if kind == "constituency" else to_conllu(sentence, number)
    ).encode()


def _keep_whole(file: BinaryIO, *, conll: bool) -> int:
    """Cuts off the half sentence that a killed run may leave, and counts the others."""
    file.seek(0)
    count = end = 0
    for line in file:
        if line == b"\n" if conll else line.endswith(b"\n"):
            count, end = count + 1, file.tell()
    file.truncate(end)
    return count
