"""What the trainer, the batcher and the predictor need from a family of parsers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

from jaxtyping import Array

from jaxparse.data.batching import Example
from jaxparse.nn.encoder import Role
from jaxparse.nn.layers import Precision
from jaxparse.syntax import Sentence

Params = dict[str, Any]
Batch = Mapping[str, Any]
"""Stacked examples. `length` holds each row's number of words, and is 0 in rows of padding."""


class Loss(NamedTuple):
    """Sums over a batch. Whoever joins batches or shards adds them up, then divides by `count`."""

    total: Array
    count: Array  # type: ignore[assignment]
    metrics: dict[str, Array]


class Objective(NamedTuple):
    """A way to train: host `encode(gold sentence)` and pure `loss(params, batch, key)`."""

    encode: Callable[[Sentence], Example]
    loss: Callable[[Params, Batch, Array], Loss]


class Family(ABC):
    """A parser without its weights: settings, vocabularies and pure functions.

    Attributes:
        name: The family's name in recipes and saved models.
        config_type: The frozen dataclass of its settings.
        max_length: The most words in a sentence that it parses by default.
        dtype: The dtype of its matrix products.
        objectives: The ways to train it, by name.
    """

    name: ClassVar[str]
    config_type: ClassVar[type]
    max_length: ClassVar[int]
    dtype: str
    objectives: Mapping[str, Objective]

    @classmethod
    @abstractmethod
    def fit(cls, config: Any, sentences: Sequence[Sentence], precision: Precision = "auto") -> Self:
        """Builds the vocabularies from training sentences."""

    @classmethod
    @abstractmethod
    def from_json(cls, stored: dict[str, Any], precision: Precision = "auto") -> Self:
        """The inverse of `to_json`. It needs no file and no network."""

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
        """Pure: a batch to arrays with one row a sentence."""

    @abstractmethod
    def decode(self, sentence: Sentence, arrays: Example) -> Sentence:
        """The sentence with the analysis in its row of `predict`'s arrays."""

    @abstractmethod
    def score(self, gold: Sequence[Sentence], parsed: Sequence[Sentence]) -> dict[str, float]:
        """Development figures. The first one picks the best model: higher is better."""
