"""What the trainer, the batcher and the predictor need from a family of parsers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import jax.numpy as jnp
from flax.traverse_util import path_aware_map
from jaxtyping import Array

from jaxparse.data.batching import Example
from jaxparse.draw.heatmap import Heatmap
from jaxparse.errors import JaxparseError
from jaxparse.nn.encoder import Role
from jaxparse.nn.layers import Precision
from jaxparse.syntax import Sentence
from jaxparse.syntax.sentence import Structure

Params = dict[str, Any]
Batch = Mapping[str, Any]
"""Stacked examples. `length` holds each row's number of words, and is 0 in rows of padding."""


class Loss(NamedTuple):
    """Sums over a batch. Whoever joins batches or shards adds them up, then divides by `count`.

    `assigned` holds new values for any frozen weights that learn by a rule of the objective's own.
    """

    total: Array
    count: Array  # type: ignore[assignment]
    metrics: dict[str, Array]
    assigned: Params | None = None


class Request(NamedTuple):
    """What a caller wants besides the parse: its probabilities, and so many alternatives."""

    probabilities: bool = False
    k: int = 0


PLAIN = Request()


class Objective(NamedTuple):
    """A way to train: host `encode(sentence)` and pure `loss(params, batch, key)`.

    `encode_all(sentences, seed)` serves instead of `encode` where examples draw on one another.
    """

    encode: Callable[[Sentence], Example]
    loss: Callable[[Params, Batch, Array], Loss]
    encode_all: Callable[[Sequence[Sentence], int], list[Example]] | None = None

    def examples(self, sentences: Sequence[Sentence], seed: int) -> list[Example]:
        if self.encode_all:
            return self.encode_all(sentences, seed)
        return [self.encode(sentence) for sentence in sentences]


class Family(ABC):
    """A parser without its weights: settings, vocabularies and pure functions.

    Attributes:
        name: The family's name in recipes and saved models.
        config_type: The frozen dataclass of its settings.
        max_length: The most words in a sentence that it parses by default.
        structure: The kind of tree that it gives.
        supervised: Whether it is meant for gold trees. If not, dev figures are only logged:
            they pick no model and steer no schedule.
        cpu_batch: The cost of a batch that it parses on a CPU. Larger ones slow a short call.
        precision: What its caller asked for.
        dtype: The dtype of its matrix products.
        objectives: The ways to train it, by name.
        hyphens: Whether raw text is split at hyphens for it, as its treebank was.
    """

    name: ClassVar[str]
    config_type: ClassVar[type]
    max_length: ClassVar[int]
    structure: ClassVar[Structure] = "constituency"
    supervised: ClassVar[bool] = True
    cpu_batch: int = 256
    precision: Precision
    dtype: str
    objectives: Mapping[str, Objective]
    hyphens: bool = False

    @property
    def offers(self) -> set[str]:
        """Which it takes or gives of: fixed "brackets", fixed "arcs", "probabilities" (and with
        them alternatives), and the "starts" of sentences among its arrays."""
        return set()

    @classmethod
    def reads_trees(cls, objective: str) -> bool:
        """Whether this objective learns from trees. If not, it is shown words alone."""
        return cls.supervised

    @classmethod
    @abstractmethod
    def fit(cls, config: Any, sentences: Sequence[Sentence], precision: Precision = "auto") -> Self:
        """Builds the vocabularies from training sentences."""

    @classmethod
    @abstractmethod
    def from_json(cls, stored: dict[str, Any], precision: Precision = "auto") -> Self:
        """The inverse of `to_json`. Only an adapter fetches the checkpoint it names."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """Everything but the weights."""

    @abstractmethod
    def init(self, key: Array) -> Params:
        """Fresh parameters, with any pretrained ones loaded."""

    @abstractmethod
    def role(self, path: tuple[str, ...]) -> Role:
        """Whether the parameter at this path is frozen, pretrained or new."""

    @abstractmethod
    def encode(self, sentence: Sentence) -> Example:
        """The padded inputs of a sentence that has words."""

    @abstractmethod
    def cost(self, example: Example) -> int:
        """The work in one example, in about the units of one padded token."""

    @abstractmethod
    def predict(self, params: Params, batch: Batch) -> dict[str, Array]:
        """Pure: the weights from `for_parsing` and a batch, to arrays with one row a sentence."""

    @abstractmethod
    def decode(self, sentence: Sentence, arrays: Example) -> Sentence:
        """The sentence with the analysis in its row of `predict`'s arrays."""

    @abstractmethod
    def score(self, gold: Sequence[Sentence], parsed: Sequence[Sentence]) -> dict[str, float]:
        """Development figures. The first one picks the best model: higher is better."""

    def answer(self, params: Params, batch: Batch, request: Request) -> dict[str, Array]:
        """Pure: `predict`, with more arrays for `decode` if the family offers probabilities."""
        return self.predict(params, batch)

    def attention(self, params: Params, parsed: Sentence) -> list[Heatmap]:
        """Where the model looked as it gave this result."""
        raise JaxparseError(
            "this model has no attention to show; that takes a single seq2seq model with "
            "attention, or one with attention layers of its own, such as chart-kitaev-small"
        )

    def for_parsing(self, params: Params) -> Params:
        """Does once to the weights what `predict` would otherwise do for each batch."""

        def cast(path: tuple, array: Array) -> Array:
            return array.astype(jnp.dtype(self.dtype)) if path[-1] == "kernel" else array

        return dict(path_aware_map(cast, params))

    def to_store(self, params: Params) -> Params:
        """The weights that a saved model holds. An adapter leaves out those of its checkpoint."""
        return params

    def from_store(self, stored: Params) -> Params:
        """The inverse of `to_store`."""
        return stored
