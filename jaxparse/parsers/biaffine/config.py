"""The biaffine parser's settings."""

from dataclasses import dataclass
from typing import Literal

from jaxparse.errors import require_choices, require_positive, require_rates
from jaxparse.nn.encoder import EncoderConfig
from jaxparse.parsers.dependency import Decoder


@dataclass(frozen=True)
class BiaffineConfig:
    """The biaffine parser. The sizes default to the paper's.

    Attributes:
        encoder: Its inputs and layers.
        decoder: Any tree, or only projective ones. A saved model may be loaded with either.
        loss: A softmax over each word's heads, or a CRF over the decoder's trees.
        arc_hidden: The hidden width of the arc scorer.
        label_hidden: The hidden width of the label scorer.
        scorer_dropout: Dropout on both.
        tag_weight: The weight of the tagging loss. With 0 there is no tagging head.
    """

    encoder: EncoderConfig
    decoder: Decoder = "mst"
    loss: Literal["local", "crf"] = "local"
    arc_hidden: int = 500
    label_hidden: int = 100
    scorer_dropout: float = 0.33
    tag_weight: float = 1.0

    def __post_init__(self) -> None:
        require_positive(self, "arc_hidden", "label_hidden")
        require_rates(self)
        require_choices(self, decoder=Decoder)
