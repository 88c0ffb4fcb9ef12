"""The sequence-to-sequence parser's settings."""

from dataclasses import dataclass

from jaxparse.errors import JaxparseError, require_positive, require_rates
from jaxparse.nn.encoder import EncoderConfig

WIDEST_BEAM = 256


@dataclass(frozen=True)
class Seq2seqConfig:
    """The sequence-to-sequence parser. The defaults are the paper's.

    Attributes:
        encoder: The word vectors that the LSTMs read. With its `layers` 0, plain embeddings.
        layers: The depth of the LSTM that reads, and of the one that writes.
        dim: The units in each of their layers.
        attention: Whether the decoder attends to the words, or has only the encoder's last state.
        attention_dim: The hidden width of the attention.
        reverse: Read the words from last to first.
        dropout: Dropout over each LSTM layer.
        real_tags: Write each word's part of speech, instead of XX.
        next_word_bias: Added to the attention's logit for the word that the next tag will take.
        tag_weight: The weight of a tagging loss on the encoder. With 0 there is no tagging head.
        beam: How many sequences the search keeps.
        masked: Allow only symbols that lead to a tree over the words. If not, repair the output.
    """

    encoder: EncoderConfig
    layers: int = 3
    dim: int = 256
    attention: bool = True
    attention_dim: int = 256
    reverse: bool = True
    dropout: float = 0.3
    real_tags: bool = False
    next_word_bias: float = 0.0
    tag_weight: float = 0.0
    beam: int = 10
    masked: bool = True

    def __post_init__(self) -> None:
        require_positive(self, "layers", "dim", "attention_dim")
        require_rates(self)
        if type(self.beam) is not int or not 1 <= self.beam <= WIDEST_BEAM:
            raise JaxparseError(f"beam must be from 1 to {WIDEST_BEAM}, not {self.beam!r}")
