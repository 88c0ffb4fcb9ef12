"""The chart parser's settings."""

from dataclasses import dataclass
from typing import Literal

from jaxparse.errors import require_positive
from jaxparse.nn.encoder import EncoderConfig


@dataclass(frozen=True)
class ChartConfig:
    """The chart parser.

    Attributes:
        encoder: Its inputs and layers.
        loss: Kitaev and Klein's margin loss, or the tree CRF of Zhang et al. (2020).
        label_hidden: The hidden width of the label scorer.
        span_hidden: The hidden width of the CRF's span scorer.
        min_probability: With the CRF loss, leave out brackets less probable than this.
        tag_weight: The weight of the tagging loss. With 0 there is no tagging head.
    """

    encoder: EncoderConfig
    loss: Literal["margin", "crf"] = "margin"
    label_hidden: int = 250
    span_hidden: int = 500
    min_probability: float = 0.0
    tag_weight: float = 1.0

    def __post_init__(self) -> None:
        require_positive(self, "label_hidden", "span_hidden")
