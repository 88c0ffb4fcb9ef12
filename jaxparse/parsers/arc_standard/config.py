"""The transition parser's settings."""

from dataclasses import dataclass
from typing import Literal

from jaxparse.errors import JaxparseError, require_positive, require_rates
from jaxparse.nn.encoder import EncoderConfig


@dataclass(frozen=True)
class ArcStandardConfig:
    """The transition parser. The sizes default to the paper's.

    Attributes:
        encoder: The tagger's inputs and layers. The parser sees its tags and nothing else of it.
        nonprojective: Whether to lift a training tree's crossing arcs, or skip the tree.
        embedding: The width of each of the 48 features.
        hidden: The number of hidden units.
        word_dropout: Dropout on word embeddings.
        hidden_dropout: Dropout on the hidden units.
    """

    encoder: EncoderConfig
    nonprojective: Literal["lift", "skip"] = "lift"
    embedding: int = 50
    hidden: int = 200
    word_dropout: float = 0.0
    hidden_dropout: float = 0.5

    def __post_init__(self) -> None:
        require_positive(self, "embedding", "hidden")
        require_rates(self)
        if "words" not in self.encoder.inputs or "tags" in self.encoder.inputs:
            raise JaxparseError("the tagger's encoder.inputs must hold words, and not tags")
