"""The linear parser's settings."""

from dataclasses import dataclass
from typing import Literal

from jaxparse.errors import JaxparseError, require_choices
from jaxparse.nn.encoder import EncoderConfig
from jaxparse.parsers.dependency import Decoder


@dataclass(frozen=True)
class LinearConfig:
    """The linear parser.

    Attributes:
        encoder: The tagger's inputs and layers. The parser sees its tags and nothing else of it.
        decoder: Any tree, or only projective ones. A saved model may be loaded with either.
        update: After each sentence, take a step of 1, or the least that gives a margin.
        bits: Features are hashed to 2 ** bits weights.
    """

    encoder: EncoderConfig
    decoder: Decoder = "mst"
    update: Literal["perceptron", "mira"] = "mira"
    bits: int = 23

    def __post_init__(self) -> None:
        require_choices(self, decoder=Decoder)
        if not 8 <= self.bits <= 28:
            raise JaxparseError(f"bits must be from 8 to 28, not {self.bits}")
        if "tags" in self.encoder.inputs:
            raise JaxparseError("the tagger's encoder.inputs must not hold tags")
