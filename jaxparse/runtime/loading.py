"""From a model's name to a parser."""

from typing import Any, Literal, overload

from jaxparse.io.lines import PathLike
from jaxparse.nn.layers import Precision
from jaxparse.parsers.constituency_tests import TestsParser
from jaxparse.runtime.baselines import Baseline
from jaxparse.runtime.judging import JudgingParser
from jaxparse.runtime.predictor import Parser
from jaxparse.runtime.saved import load_model
from jaxparse.syntax.bracketing import BASELINES


@overload
def load(model: Literal["left", "right", "balanced"], **options: Any) -> Baseline: ...  # type: ignore[overload-overlap]
@overload
def load(model: PathLike = "en", **options: Any) -> Parser: ...
def load(
    model: PathLike = "en",
    *,
    precision: Precision = "auto",
    max_length: int | None = None,
    **settings: Any,
) -> Parser | Baseline:
    """Loads a parser.

    Args:
        model: A shipped name, a folder, a Hugging Face repository id, or one of the baselines
            left, right and balanced.
        precision: The dtype of matrix products. "auto" is bfloat16 where the device has it.
        max_length: The most words in a sentence, if not the family's own limit.
        **settings: Changes to the model's settings that leave its weights alone: `pruned=True`.
    """
    if isinstance(model, str) and model in BASELINES:
        return Baseline(model, max_length)
    family, params = load_model(model, precision, settings)
    return (JudgingParser if isinstance(family, TestsParser) else Parser)(
        family, params, max_length
    )
