"""Recipes: typed settings, read from YAML and overridden by dotted names."""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, make_dataclass
from pathlib import Path
from typing import Any, Literal

import jsonargparse
import yaml

from jaxparse.errors import JaxparseError, require_positive
from jaxparse.io.lines import PathLike, read_lines
from jaxparse.nn.layers import Precision
from jaxparse.parsers import family_named
from jaxparse.syntax.normalisation import NormalisationName

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the recipes inside the package; a checkout has them beside it.
_RECIPES = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


@dataclass(frozen=True)
class DataConfig:
    """The treebank.

    Attributes:
        train: The training file.
        dev: The development file, which picks the best model. Without one the last is kept.
        normalisation: What is no word and no part of a label.
        skip_bad: Leave out malformed and over-long trees, with a warning, instead of stopping.
    """

    train: str | None = None
    dev: str | None = None
    normalisation: NormalisationName = "auto"
    skip_bad: bool = False


@dataclass(frozen=True)
class OptimiserConfig:
    """AdamW and its schedule.

    Attributes:
        learning_rate: The peak rate of new weights.
        pretrained_rate: The peak rate of pretrained weights.
        beta1: The decay of Adam's mean.
        beta2: The decay of Adam's variance.
        epsilon: Adam's epsilon.
        weight_decay: Decoupled weight decay on matrices.
        clip: The largest norm of a gradient, or null for no clipping.
        warmup_steps: Steps of linear warm-up; never more than a fifth of the run.
        schedule: After warm-up, fall linearly to 0, or halve whenever the dev score stalls.
        patience: On the plateau schedule, evaluations without gain before each halving.
    """

    learning_rate: float = 1e-3
    pretrained_rate: float = 5e-5
    beta1: float = 0.9
    beta2: float = 0.98
    epsilon: float = 1e-9
    weight_decay: float = 0.0
    clip: float | None = None
    warmup_steps: int = 160
    schedule: Literal["linear", "plateau"] = "linear"
    patience: int = 20

    def __post_init__(self) -> None:
        require_positive(self, "learning_rate", "pretrained_rate", "clip", "patience")


@dataclass(frozen=True)
class Recipe:
    """A training run.

    Attributes:
        model: The settings of the parser family.
        family: The parser family.
        objective: Which of the family's objectives to train.
        data: The treebank.
        optimiser: AdamW and its schedule.
        seed: Fixes the initial weights, the batch order and dropout.
        precision: The dtype of matrix products; auto is bfloat16 where the device has it.
        batch_tokens: Padded tokens in a step, over all devices together.
        epochs: The length of the run, unless max_steps or max_minutes is given.
        max_steps: The number of steps.
        max_minutes: A time budget, which is turned once into a number of steps.
        stop_after: Stop after this many evaluations without gain.
        log_every: Steps between lines of metrics.jsonl.
        eval_every: Steps between evaluations on the dev data.
        checkpoint_every: Steps between checkpoints.
    """

    model: Any
    family: str = "chart"
    objective: str = "supervised"
    data: DataConfig = field(default_factory=DataConfig)
    optimiser: OptimiserConfig = field(default_factory=OptimiserConfig)
    seed: int = 0
    precision: Precision = "auto"
    batch_tokens: int = 1024
    epochs: float = 10
    max_steps: int | None = None
    max_minutes: float | None = None
    stop_after: int | None = None
    log_every: int = 50
    eval_every: int = 1000
    checkpoint_every: int = 1000

    def __post_init__(self) -> None:
        require_positive(self, "batch_tokens", "epochs", "max_steps", "max_minutes", "stop_after")
        require_positive(self, "log_every", "eval_every", "checkpoint_every")
        if not 0 <= self.seed < 2**31:
            raise JaxparseError(f"seed must be from 0 to 2**31 - 1, not {self.seed}")


def recipe_names() -> list[str]:
    return sorted(path.stem for path in _RECIPES.glob("*.yaml"))


def dotted(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings as one mapping with keys like "data.train"."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        name = f"{prefix}{key}"
        flat |= dotted(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
    return flat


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
    settings = dotted(_read(recipe)) | dotted(overrides or {})
    config_type = family_named(settings.get("family", Recipe.family)).config_type
    typed = make_dataclass("Recipe", [("model", config_type)], bases=(Recipe,), frozen=True)
    typed.__doc__ = Recipe.__doc__
    parser = jsonargparse.ArgumentParser(prog=f"jaxparse train {recipe}", exit_on_error=False)
    parser.add_class_arguments(typed)
    try:
        parsed = parser.parse_args(list(arguments), namespace=parser.parse_object(settings))
        return Recipe(**vars(parser.instantiate(parsed)))
    except (argparse.ArgumentError, ValueError) as error:
        raise JaxparseError(f"recipe {recipe}: {error}") from None
