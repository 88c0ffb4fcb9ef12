"""From a model's name to a parser."""

from typing import Any, Literal, overload

from jaxparse.errors import JaxparseError
from jaxparse.io.lines import PathLike
from jaxparse.nn.layers import Precision
from jaxparse.parsers.constituency_tests import TestsParser
from jaxparse.parsers.induction import InducedFamily
from jaxparse.parsers.interface import Params
from jaxparse.parsers.seq2seq import Ensemble, Seq2seqParser
from jaxparse.runtime.baselines import Baseline
from jaxparse.runtime.judging import JudgingParser
from jaxparse.runtime.likelihood import GenerativeParser
from jaxparse.runtime.mesh import Shards
from jaxparse.runtime.predictor import Parser
from jaxparse.runtime.saved import load_model
from jaxparse.syntax.bracketing import BASELINES


@overload
def load(model: Literal["left", "right", "balanced"], **options: Any) -> Baseline: ...  # type: ignore[overload-overlap]
@overload
def load(model: PathLike | list[PathLike] = "en", **options: Any) -> Parser: ...
def load(
    model: PathLike | list[PathLike] = "en",
    *,
    precision: Precision = "auto",
    max_length: int | None = None,
    shards: Shards = 1,
    **settings: Any,
) -> Parser | Baseline:
    """Loads a parser.

    Args:
        model: A shipped name, a folder, a Hugging Face repository id, or one of the baselines
            left, right and balanced. A list of seq2seq models gives their ensemble.
        precision: The dtype of matrix products. "auto" is bfloat16 where the device has it.
        max_length: The most words in a sentence, if not the family's own limit.
        shards: Over how many of this host's devices to split each matrix, or "all".
        **settings: Changes to the model's settings that leave its weights alone: `pruned=True`.
    """
    names = list(model) if isinstance(model, list | tuple) else [model]
    if len(names) != 1:
        return Parser(*_ensemble(names, precision, settings), max_length, shards)
    if isinstance(names[0], str) and names[0] in BASELINES:
        return Baseline(names[0], max_length)
    family, params = load_model(names[0], precision, settings)
    kind = JudgingParser if isinstance(family, TestsParser) else Parser
    return (GenerativeParser if isinstance(family, InducedFamily) else kind)(
        family, params, max_length, shards
    )


def _ensemble(
    names: list[PathLike], precision: Precision, settings: dict[str, Any]
) -> tuple[Ensemble, Params]:
    if not names:
        raise JaxparseError("an ensemble needs at least one model")
    members, params = [], {}
    for number, name in enumerate(names):
        loaded = None if name in BASELINES else load_model(name, precision, settings)
        if not loaded or not isinstance(loaded[0], Seq2seqParser):
            raise JaxparseError(f"{name}: is no single seq2seq model, so it joins no ensemble")
        members.append(loaded[0])
        params[str(number)] = loaded[1]
    return Ensemble(members), params
