"""A saved model as the start of a run."""

import hashlib
from dataclasses import asdict
from typing import Any

import jax
import jax.numpy as jnp

from jaxparse.errors import JaxparseError
from jaxparse.parsers import family_named
from jaxparse.parsers.interface import Family, Params
from jaxparse.runtime.base import BaseParser
from jaxparse.runtime.loading import load
from jaxparse.runtime.predictor import Parser
from jaxparse.syntax import Sentence
from jaxparse.training.recipe import Recipe, dotted


def loaded(name: str, recipe: Recipe, **settings: Any) -> BaseParser:
    """A model as a stage runs it. Where a resumed stage begins does not change its results."""
    parser = load(name, precision=recipe.precision, shards=recipe.mesh.shards, **settings)
    if isinstance(parser, Parser):
        parser.singly = False
    return parser


def digest(params: Params) -> str:
    hashed = hashlib.sha256()
    for array in jax.tree.leaves(params):
        hashed.update(array.tobytes())
    return hashed.hexdigest()


def continued(recipe: Recipe, start: BaseParser, training: list[Sentence]) -> tuple[Family, Params]:
    """A saved model's vocabularies and weights, under the recipe's settings.

    A model of another family gives only its encoder, which must be a checkpoint and no more.
    """
    if isinstance(start, Parser):
        stored, key = start.family.to_json(), jax.random.key(recipe.seed)
        if same := start.family.name == recipe.family:
            family = start.family.from_json(
                stored | {"config": asdict(recipe.model)}, recipe.precision
            )
            params = start.params
        else:
            family = family_named(recipe.family).fit(recipe.model, training, recipe.precision)
            params = family.init(key) | {"encoder": start.params.get("encoder")}
        then, now = (dotted(s["config"]) for s in (stored, family.to_json()))
        wanted = jax.tree.map(jnp.shape, jax.eval_shape(family.init, key))
        if (
            then.get("encoder.pretrained") == now.get("encoder.pretrained")
            and (same or not then.get("encoder.inputs"))
            and wanted == jax.tree.map(jnp.shape, params)
        ):
            return family, params
    raise JaxparseError(
        f"{recipe.start_from}: its weights do not fit this recipe's model; start_from needs the "
        "same family, encoder and sizes, or another family over the same checkpoint alone"
    )
