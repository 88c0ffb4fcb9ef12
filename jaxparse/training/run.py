"""From a recipe and data to a trained parser, one stage after another."""

import logging
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax

from jaxparse.data import corpus
from jaxparse.io.lines import PathLike
from jaxparse.parsers import family_named
from jaxparse.runtime import hosts
from jaxparse.runtime.allocator import keep_freed_memory
from jaxparse.runtime.loading import load
from jaxparse.runtime.predictor import Parser
from jaxparse.syntax import Sentence
from jaxparse.training.annotation import annotate, annotator, text_for
from jaxparse.training.folder import Pipeline, RunFolder, claimed
from jaxparse.training.loop import Trainer
from jaxparse.training.recipe import Recipe
from jaxparse.training.recipe_files import load_recipe, stages_of
from jaxparse.training.selection import mix, select, sources_of
from jaxparse.training.silver import make_silver
from jaxparse.training.starting import continued, digest, loaded

log = logging.getLogger(__name__)


def run_recipe(
    recipe: Recipe,
    out: PathLike,
    train: corpus.Source | None = None,
    dev: corpus.Source | None = None,
) -> dict[str, float]:
    """Trains into the folder `out`, or resumes there. Given data replace the recipe's.

    Returns the dev figures of the model that it keeps, and the loss logged last.
    """
    keep_freed_memory()
    with claimed(out) as folder:
        if not recipe.stages:
            return _run_stage(recipe, folder, train, dev, None)
        stages = stages_of(recipe)
        # Each stage reads the data afresh.
        train, dev = (list(data) if isinstance(data, Iterator) else data for data in (train, dev))
        pipeline = Pipeline(folder, list(stages))
        figures: dict[str, float] = {}
        for name, stage in stages.items():
            log.info("stage %s", name)
            stage = with_paths(stage, {name: str(folder / name) for name in stages})
            with claimed(folder / name) as own:
                figures = _run_stage(stage, own, train, dev, pipeline) or figures
            if stage.kind == "train":
                pipeline.publish_model(name)
        return figures


def with_paths(stage: Recipe, folders: dict[str, str]) -> Recipe:
    """The stage with the folders of the stages that it names."""
    return replace(
        stage,
        start_from=folders.get(stage.start_from or "", stage.start_from),
        agree_with=folders.get(stage.agree_with or "", stage.agree_with),
        average=replace(stage.average, parsers=[folders.get(n, n) for n in stage.average.parsers]),
    )


def _run_stage(
    recipe: Recipe,
    out: Path,
    train: corpus.Source | None,
    dev: corpus.Source | None,
    pipeline: Pipeline | None,
) -> dict[str, float]:
    started, family_type, data = time.monotonic(), family_named(recipe.family), recipe.data
    if recipe.kind == "annotate" and (recipe.agree_with or data.lengths_of):
        make_silver(recipe, out, train)
        return {}
    sources, weights, dev_sources = sources_of(recipe, out, train, dev)
    if recipe.kind == "annotate":
        parser = annotator(recipe)
        with text_for([parser], sources, weights, data) as text:
            annotate(parser, text, recipe, out, pipeline)
        return {}

    start = loaded(recipe.start_from, recipe) if recipe.start_from else None
    limit = family_type.max_length
    trees = family_type.structure if family_type.reads_trees(recipe.objective) else None
    parts = [list(select(source, data, limit, trees=trees)) for source in sources]
    training = [s if trees else Sentence(s.words, origin=s.origin) for s in mix(parts, weights)]
    gold = trees if family_type.supervised else None
    held_out = [
        s for source in dev_sources for s in select(source, data.for_dev(), limit, trees=gold)
    ]
    if not gold and not all(sentence.tree for sentence in held_out):
        log.warning("the dev data hold no trees to score, and are not used")
        held_out = []
    hashes = {"starting model's": digest(start.params)} if isinstance(start, Parser) else {}
    hashes |= {"train": corpus.fingerprint(training), "dev": corpus.fingerprint(held_out)}
    folder = RunFolder(out, recipe, hashes, pipeline)
    if start:
        family, params = continued(recipe, start, training)
    else:
        family = family_type.fit(recipe.model, training, recipe.precision)
        params = family.init(jax.random.key(recipe.seed))
    del start  # It holds a second copy of the weights.
    Trainer(recipe, family, params, training, held_out, folder, started).run()
    log.info("the %s model is in %s", "best" if held_out and gold else "last", out)
    hosts.wait()
    return folder.figures()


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
        train: A treebank file, sentences or a `datasets.Dataset`; if unsupervised, any text.
        dev: The same, to pick the best model by. Without it, or unsupervised, the last is kept.
        **settings: Changes to the recipe: `seed=1`, `model={"loss": "crf"}`.
    """
    resolved = load_recipe(recipe, settings)
    run_recipe(resolved, out, train, dev)
    return load(Path(out), precision=resolved.precision, shards=resolved.mesh.shards)
