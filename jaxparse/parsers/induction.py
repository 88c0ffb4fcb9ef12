"""What the parsers that induce trees from word identities alone share: no punctuation, no case."""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any, Self

import flax.linen as nn
import numpy as np
from jaxtyping import Array

from jaxparse.data.batching import Example, bucket, pad, stack
from jaxparse.data.features import plain_form
from jaxparse.data.vocabulary import Vocabulary
from jaxparse.metrics import unlabelled
from jaxparse.nn.encoder import Role, without_folders
from jaxparse.nn.layers import Precision, resolve_precision
from jaxparse.nn.pretrained import over_pretrained
from jaxparse.nn.vectors import seeded
from jaxparse.parsers.interface import Batch, Family, Loss, Params
from jaxparse.syntax import Sentence
from jaxparse.syntax.binarisation import right_binarised
from jaxparse.syntax.bracketing import narrowing, with_spans
from jaxparse.syntax.punctuation import word_places

_RESERVED = ("\n?", "\n>")  # The unknown word and the end. No word holds a line end.
END = 1
_NUMBER = re.compile(r"[-+]?[\d.,:/]*\d[\d.,:/]*")


def forms(sentence: Sentence) -> list[str]:
    """The words that the model reads: in lower case, with one form for all numbers."""
    plain = (plain_form(sentence.words[place]) for place in word_places(sentence.words))
    return ["0" if _NUMBER.fullmatch(word) else word.lower() for word in plain]


def given_spans(sentence: Sentence) -> list[tuple[int, int]]:
    """The sentence's tree over the words that the model reads, binarised to the right."""
    places = word_places(sentence.words)
    narrow = narrowing(places, len(sentence.words))
    return right_binarised(map(narrow, sentence.gold_tree().spans), len(places))


def with_marginals(
    sentence: Sentence, spans: Iterable[Sequence[int]], chart: np.ndarray
) -> Sentence:
    """The sentence with the tree of these spans. They and their marginals count words alone."""
    places = word_places(sentence.words)
    marginals = chart[: len(places) + 1, : len(places) + 1].clip(0, 1)
    marginals[0, -1] = bool(places)
    scores = {(start, end): marginals.item(start, end) for start, end in spans}
    return with_spans(replace(sentence, marginals=marginals), scores, places)


class InducedFamily(Family):
    """A family whose settings have `vocabulary` and `vectors`, and whose model has `words`.

    Attributes:
        config: Its settings.
        words: The words that it knows.
        model: Its Flax module. Calling it gives a batch's `spans` and all `marginals`.
    """

    max_length = 256
    supervised = False

    def __init__(self, config: Any, words: Vocabulary[str], precision: Precision) -> None:
        self.config, self.words = config, words
        self.precision, self.dtype = precision, resolve_precision(precision)
        self.model = self.build()

    @abstractmethod
    def build(self) -> nn.Module:
        """The model, and with it `objectives`."""

    @classmethod
    def fit(cls, config: Any, sentences: Sequence[Sentence], precision: Precision = "auto") -> Self:
        counts = Counter(form for sentence in sentences for form in forms(sentence))
        known = [word for word, _ in counts.most_common(config.vocabulary)]
        return cls(config, Vocabulary([*_RESERVED, *known]), precision)

    @classmethod
    def from_json(cls, stored: dict[str, Any], precision: Precision = "auto") -> Self:
        return cls(cls.config_type(**stored["config"]), Vocabulary(stored["words"]), precision)

    def to_json(self) -> dict[str, Any]:
        config = replace(self.config, vectors=without_folders(self.config.vectors))
        return {"config": asdict(config), "words": self.words.items}

    def init(self, key: Array) -> Params:
        word = Sentence(["word"])
        example = next(iter(self.objectives.values())).encode(with_spans(word, {}, [0]))
        batch = stack([example], 1)
        params = over_pretrained(lambda key: self.model.init(key, batch, method="loss"), key, {})
        if source := self.config.vectors:
            table = params["words"]
            table["embedding"] = seeded(table["embedding"], self.words.items, source)
        return params

    def role(self, path: tuple[str, ...]) -> Role:
        return "new"

    def encode(self, sentence: Sentence) -> Example:
        numbers = self.words.numbers(forms(sentence))
        return {
            "length": np.array(len(numbers), np.int32),
            "words": pad(numbers, bucket(len(numbers))),
        }

    def cost(self, example: Example) -> int:
        return len(example["words"])

    def loss(self, params: Params, batch: Batch, key: Array | None, method: str = "loss") -> Loss:
        """Pure: one of the model's losses. With no key, nothing in it is random."""
        rngs = {} if key is None else {"dropout": key}
        loss: Any = self.model.apply({"params": params}, batch, rngs=rngs, method=method)
        return loss

    def log_likelihood(self, params: Params, batch: Batch, key: Array, samples: int) -> Array:
        """Pure: each row's log p(words), from so many importance samples unless it is exact."""
        found: Any = self.model.apply(
            {"params": params}, batch, key, samples, method="log_likelihood"
        )
        return found

    def predict(self, params: Params, batch: Batch) -> dict[str, Array]:
        arrays: Any = self.model.apply({"params": params}, batch)
        return arrays

    def decode(self, sentence: Sentence, arrays: Example) -> Sentence:
        return with_marginals(sentence, arrays["spans"].tolist(), arrays["marginals"])

    def score(self, gold: Sequence[Sentence], parsed: Sequence[Sentence]) -> dict[str, float]:
        return unlabelled.dev_figures(gold, parsed)
