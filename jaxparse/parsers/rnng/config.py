"""The settings of an RNNG."""

from dataclasses import dataclass

from jaxparse.errors import JaxparseError, require_positive, require_rates


@dataclass(frozen=True)
class RnngConfig:
    """A generator p(words, tree) and an inference network q(tree | words). Sizes are the paper's.

    Attributes:
        dim: The width of the stack LSTM, and of the embeddings, which both networks share.
        layers: Those of the stack LSTM.
        parser_units: Units each way in the inference network's LSTM.
        span_hidden: The hidden width of its span scorer.
        dropout: The rate in both networks.
        samples: Without given trees, how many to draw for each sentence.
        warmup_sentences: Over so many, the weight of actions and entropy rises from 0 to 1.
        freeze_parser: Whether the inference network stops learning after those.
        vocabulary: How many words are known, the most frequent.
        vectors: What the words' embeddings start from: a word2vec or GloVe file, or a checkpoint.
    """

    dim: int = 650
    layers: int = 2
    parser_units: int = 256
    span_hidden: int = 512
    dropout: float = 0.5
    samples: int = 8
    warmup_sentences: int = 0
    freeze_parser: bool = False
    vocabulary: int = 10000
    vectors: str | None = None

    def __post_init__(self) -> None:
        require_positive(self, "dim", "layers", "parser_units", "span_hidden", "vocabulary")
        require_rates(self)
        if self.samples < 2:
            raise JaxparseError("samples must be 2 or more: each one's baseline is the others")
        if self.warmup_sentences < self.freeze_parser:
            raise JaxparseError(
                "warmup_sentences must be 0 or more, and above 0 with freeze_parser"
            )
