"""A tiny parser of each family. As a script, it prints their losses on one device and on all."""

import json
import random
import sys
from dataclasses import replace
from pathlib import Path

import jax
from examples import (
    RECIPE,
    TINY,
    TINY_DEPENDENCY,
    TINY_PCFG,
    TINY_RNNG,
    TINY_SEQ2SEQ,
    random_heads,
    read_tree,
    toy_trees,
    write_checkpoint,
)

from jaxparse import Sentence
from jaxparse.data.batching import Batcher
from jaxparse.parsers import FAMILIES
from jaxparse.runtime.mesh import Placement
from jaxparse.training.recipe_files import load_recipe

TRAINED_FAMILIES = [name for name in FAMILIES if "ensemble" not in name]


def gold_sentences():
    """Four short sentences and a longer one, with both kinds of tree."""
    trees = [*toy_trees(random.Random(0), 4), f"(TOP (S {'(NN cat) ' * 9}))"]
    return [
        replace(s, heads=random_heads(random.Random(0), len(s.words)), relations=s.tags)
        for s in map(Sentence.from_tree, map(read_tree, trees))
    ]


def tiny_family(name, folder):
    """The family, its weights, and `gold_sentences`. It knows the short ones."""
    encoder = {"model.encoder.pretrained": write_checkpoint(folder, positions=32)}
    recipes = {
        "chart": (RECIPE, TINY),
        "seq2seq": ("seq2seq", TINY_SEQ2SEQ),
        "tests": ("tests-paper", encoder | {"model": {"group": 1, "gradient_tests": 999}}),
        "joint": ("en", encoder),
        "biaffine": ("biaffine-lstm", TINY_DEPENDENCY["biaffine-lstm"]),
        "arc-standard": ("arc-standard", TINY_DEPENDENCY["arc-standard"]),
        "linear": ("mst-linear", TINY_DEPENDENCY["mst-linear"]),
        "pcfg": ("pcfg-compound", {"model": TINY_PCFG | {"latent": 2}}),
        "rnng": ("rnng", {"model": TINY_RNNG | {"layers": 2}}),
        "spans": ("unsupervised-best", encoder),
    }
    sentences = gold_sentences()
    family = FAMILIES[name].fit(load_recipe(*recipes[name]).model, sentences[:-1], "float32")
    return family, family.init(jax.random.key(0)), sentences


def losses(folder):
    """For each objective: with another key, with one, and with that one on the mesh."""
    placement, key, found = Placement.of(shards=4), jax.random.key(1), {}
    for name in TRAINED_FAMILIES:
        family, params, sentences = tiny_family(name, folder)
        for title, objective in family.objectives.items():
            examples = objective.examples(sentences[:3], 0)
            one, padded = (
                next(Batcher(examples, lambda _: 1, 3, devices).shuffled(0))
                for devices in (1, placement.devices)
            )
            loss = jax.jit(lambda *inputs, of=objective.loss: of(*inputs).total)
            found[f"{name} {title}"] = [
                float(loss(params, one, jax.random.key(2))),
                float(loss(params, one, key)),
                float(loss(placement.put_weights(params), placement.put_batch(padded), key)),
            ]
    return found


if __name__ == "__main__":
    print(json.dumps(losses(Path(sys.argv[1]))))
