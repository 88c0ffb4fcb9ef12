"""The settings of a neural or compound PCFG."""

from dataclasses import dataclass

from jaxparse.errors import require_positive


@dataclass(frozen=True)
class PcfgConfig:
    """A grammar whose rule probabilities come from symbol embeddings. The sizes are the paper's.

    Attributes:
        nonterminals: Symbols over phrases.
        preterminals: Symbols over words.
        dim: The width of embeddings and hidden layers.
        rank: If given, binary rules are a mixture of so many independent pairs of children.
        latent: If given, the grammar is compound: each sentence has a vector of this width.
        posterior_units: Units each way in the LSTM that infers that vector.
        vocabulary: How many words are known, the most frequent.
        vectors: What the words' embeddings start from: a word2vec or GloVe file, or a checkpoint.
    """

    nonterminals: int = 30
    preterminals: int = 60
    dim: int = 256
    rank: int | None = None
    latent: int | None = None
    posterior_units: int = 512
    vocabulary: int = 10000
    vectors: str | None = None

    def __post_init__(self) -> None:
        require_positive(self, "nonterminals", "preterminals", "dim", "rank", "latent")
        require_positive(self, "posterior_units", "vocabulary")
