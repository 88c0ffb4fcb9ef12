"""Recipes from YAML, with the caller's changes by dotted name, and their stages."""

import argparse
import re
from collections.abc import Mapping, Sequence
from dataclasses import make_dataclass, replace
from pathlib import Path
from typing import Any

import jsonargparse
import yaml

from jaxparse.errors import JaxparseError
from jaxparse.io.lines import PathLike, read_lines
from jaxparse.parsers import family_named
from jaxparse.training.recipe import BUDGET, Recipe, dotted, flattened

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the recipes inside the package; a checkout has them beside it.
_RECIPES = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def recipe_names() -> list[str]:
    return sorted(path.stem for path in _RECIPES.glob("*.yaml"))


def _read(recipe: PathLike) -> dict[str, Any]:
    path = _RECIPES / f"{recipe}.yaml" if recipe in recipe_names() else Path(recipe)
    if not path.is_file():
        raise JaxparseError(
            f"{recipe}: no such recipe; give a YAML file or one of {', '.join(recipe_names())}"
        )
    try:
        settings = yaml.safe_load("\n".join(read_lines(path)))
    except yaml.YAMLError as error:
        raise JaxparseError(f"{recipe}: not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(settings, dict):
        raise JaxparseError(f"{recipe}: a recipe is a YAML mapping of settings")
    return settings


def load_recipe(
    recipe: PathLike, overrides: Mapping[str, Any] | None = None, arguments: Sequence[str] = ()
) -> Recipe:
    """Reads a shipped recipe or a YAML file.

    Args:
        recipe: A name or a path.
        overrides: Settings to change, nested or by dotted name.
        arguments: More of them, as on the command line: `["--seed", "1"]`.
    """
    stored, given, options = _read(recipe), dotted(overrides or {}), _options(arguments)
    for_stages = {
        key: source.pop(key)
        for source in (given, options)
        for key in list(source)
        if key.startswith("stages.")
    }
    stages = _stages(str(recipe), stored.pop("stages", None) or {}, given | options, for_stages)
    flags = [f"--{key}={value}" for key, value in options.items()]
    loaded = replace(_typed(str(recipe), dotted(stored) | given, flags), stages=stages)
    stages_of(loaded)  # A mistake in the last stage must not wait for the first to finish.
    return loaded


def _stages(
    recipe: str, stored: Any, chosen: dict[str, Any], changes: dict[str, Any]
) -> dict[str, dict]:
    """Each stage's own settings, over which go those `chosen` for the whole recipe."""
    if not isinstance(stored, dict) or not all(isinstance(s, dict) for s in stored.values()):
        raise JaxparseError(f"recipe {recipe}: stages must map each stage's name to its settings")
    inherited = BUDGET if chosen.keys() & BUDGET else ()
    stages = {
        str(name): {k: chosen.get(k, v) for k, v in dotted(own).items() if k not in inherited}
        for name, own in stored.items()
    }
    for key, value in changes.items():
        name, _, setting = key.removeprefix("stages.").partition(".")
        if name not in stages or not (setting or value in (None, "null")):
            raise JaxparseError(
                f"recipe {recipe}: {key} must be stages.NAME.SETTING, or stages.NAME set to null, "
                f"for one of its stages ({', '.join(stages) or 'it has none'})"
            )
        if setting:
            stages[name][setting] = value
        else:
            del stages[name]
    return stages


def _options(arguments: Sequence[str]) -> dict[str, str]:
    """`--name value`, `--name=value` and the switch `--name`, by name."""
    options, rest = {}, list(arguments)
    while rest:
        name, equals, value = (word := rest.pop(0)).partition("=")
        if not name.startswith("--"):
            raise JaxparseError(f"expected a setting like --seed, not {word!r}")
        if not equals:
            value = rest.pop(0) if rest and not rest[0].startswith("--") else "true"
        options[name.removeprefix("--")] = value
    return options


def _typed(name: str, settings: dict[str, Any], flags: Sequence[str] = ()) -> Recipe:
    config_type = family_named(settings.get("family", Recipe.family)).config_type
    typed = make_dataclass("Recipe", [("model", config_type)], bases=(Recipe,), frozen=True)
    typed.__doc__ = Recipe.__doc__
    parser = jsonargparse.ArgumentParser(prog=f"jaxparse train {name}", exit_on_error=False)
    parser.add_class_arguments(typed)
    try:
        parsed = parser.parse_args(list(flags), namespace=parser.parse_object(settings))
        return Recipe(**vars(parser.instantiate(parsed)))
    except (argparse.ArgumentError, ValueError) as error:
        raise JaxparseError(f"recipe {name}: {error}") from None


def stages_of(recipe: Recipe) -> dict[str, Recipe]:
    """The whole settings of each stage. One of another family shares no `model` settings."""
    shared = flattened(replace(recipe, stages={}))
    stages: dict[str, Recipe] = {}
    for name, own in recipe.stages.items():
        if not re.fullmatch(r"[\w-]+", name):
            raise JaxparseError(f"stage {name!r}: a name may hold only letters, digits, _ and -")
        same = own.get("family", recipe.family) == recipe.family
        inherited = {key: value for key, value in shared.items() if same or key[:6] != "model."}
        stage = _typed(f"stage {name}", inherited | own)
        made = stage.data.from_stage
        if made and (made not in stages or stages[made].kind != "annotate"):
            raise JaxparseError(f"stage {name}: from_stage {made!r} is no earlier annotate stage")
        stages[name] = stage
    if recipe.max_minutes and stages:
        minutes = recipe.max_minutes / sum(stage.share for stage in stages.values())
        for name, stage in stages.items():
            if "max_minutes" not in recipe.stages[name]:
                stages[name] = replace(stage, max_minutes=minutes * stage.share)
    return stages
