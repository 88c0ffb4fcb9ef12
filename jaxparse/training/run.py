"""From a recipe and data to a trained parser."""

import logging
import time
from pathlib import Path
from typing import Any

from jaxparse.data import corpus
from jaxparse.errors import JaxparseError
from jaxparse.io.lines import PathLike
from jaxparse.parsers import family_named
from jaxparse.runtime.allocator import keep_freed_memory
from jaxparse.runtime.predictor import Parser, load
from jaxparse.syntax import Sentence
from jaxparse.training.folder import RunFolder
from jaxparse.training.loop import Trainer
from jaxparse.training.recipe import DataConfig, Recipe, load_recipe

log = logging.getLogger(__name__)


def _sentences(source: corpus.Source, config: DataConfig, limit: int) -> list[Sentence]:
    loaded = corpus.load_corpus(
        source, normalisation=config.normalisation, skip_bad=config.skip_bad
    )
    kept = []
    for sentence in corpus.sentences(loaded):
        if len(sentence.words) <= limit:
            kept.append(sentence)
            continue
        problem = (
            f"{sentence.origin}: its {len(sentence.words)} words are over the limit of {limit}"
        )
        if not config.skip_bad:
            raise JaxparseError(f"{problem}; --data.skip_bad leaves such trees out")
        log.warning("%s; skipped", problem)
    if not kept:
        raise JaxparseError(f"the data hold no sentences of at most {limit} words")
    return kept


def run_recipe(
    recipe: Recipe,
    out: PathLike,
    train: corpus.Source | None = None,
    dev: corpus.Source | None = None,
) -> None:
    """Trains into the folder `out`, or resumes there. Given data replace the recipe's."""
    keep_freed_memory()
    started, family_type = time.monotonic(), family_named(recipe.family)
    train = recipe.data.train if train is None else train
    dev = recipe.data.dev if dev is None else dev
    if train is None:
        raise JaxparseError("no training data: give --data.train FILE, or train= in Python")
    training = _sentences(train, recipe.data, family_type.max_length)
    held_out = [] if dev is None else _sentences(dev, recipe.data, family_type.max_length)
    hashes = {"train": corpus.fingerprint(training), "dev": corpus.fingerprint(held_out)}
    folder = RunFolder(Path(out), recipe, hashes)
    family = family_type.fit(recipe.model, training, recipe.precision)
    Trainer(recipe, family, training, held_out, folder, started).run()
    log.info("the %s model is in %s", "best" if held_out else "last", out)


def train(
    recipe: PathLike,
    out: PathLike,
    *,
    train: corpus.Source | None = None,
    dev: corpus.Source | None = None,
    **settings: Any,
) -> Parser:
    """Trains a parser, or resumes its training, and returns the best one on the dev data.

    Args:
        recipe: The name of a shipped recipe, or a YAML file.
        out: The run's folder, which `jaxparse.load` also reads.
        train: A treebank file, sentences or a `datasets.Dataset`.
        dev: The same, to pick the best model by. Without it the last one is kept.
        **settings: Changes to the recipe: `seed=1`, `model={"loss": "crf"}`.
    """
    loaded = load_recipe(recipe, settings)
    run_recipe(loaded, out, train, dev)
    return load(Path(out), precision=loaded.precision)
