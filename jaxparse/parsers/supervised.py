"""What the families that learn from a treebank share: an `Encoder` under one Flax model."""

import json
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, Self

import flax.linen as nn
import jax
from flax.core import FrozenDict
from jaxtyping import Array

from jaxparse.data.batching import Example
from jaxparse.data.features import Features
from jaxparse.data.subwords import Subwords
from jaxparse.data.vocabulary import Vocabulary
from jaxparse.nn.bert import Bert, BertShape, typical_texts
from jaxparse.nn.encoder import Encoder, EncoderConfig, Role
from jaxparse.nn.layers import Precision, int8_pays, quantised, resolve_precision
from jaxparse.nn.pretrained import load_architecture, load_pretrained, over_pretrained
from jaxparse.parsers.interface import Batch, Family, Loss, Objective, Params
from jaxparse.syntax import Sentence

_quantised = jax.jit(quantised, static_argnums=0)


class SupervisedFamily(Family):
    """A family whose settings have an `encoder`.

    Attributes:
        config: Its settings.
        features: Turns sentences into the encoder's inputs.
        labels: The labels of its phrases or arcs.
        tags: The parts of speech that it predicts.
        model: Its Flax module. Calling it parses a batch; its `loss` method scores gold trees.
    """

    max_length = 1024

    def __init__(
        self,
        config: Any,
        features: Features,
        labels: Vocabulary,
        tags: Vocabulary[str],
        bert: BertShape | None,
        precision: Precision,
    ) -> None:
        self.config, self.features, self.labels, self.tags = config, features, labels, tags
        self.bert, self.dtype = bert, resolve_precision(precision)
        encoder = Encoder(config.encoder, FrozenDict(features.sizes()), bert, self.dtype)
        self._int8 = config.encoder.int8 and int8_pays(precision)
        self.model = self.build(encoder)
        self._parsing_model = self.build(encoder.clone(int8=self._int8))
        self.objectives = {"supervised": self.supervised_objective()}

    def supervised_objective(self) -> Objective:
        return Objective(self.encode_gold, self.loss)

    @abstractmethod
    def build(self, encoder: Encoder) -> nn.Module:
        """The model, which keeps the encoder as its attribute `encoder`."""

    @classmethod
    @abstractmethod
    def vocabularies(cls, sentences: Sequence[Sentence]) -> tuple[Vocabulary, Vocabulary[str]]:
        """The labels and the tags of a treebank."""

    @abstractmethod
    def encode_gold(self, sentence: Sentence) -> Example:
        """The inputs, with what the loss needs of the gold tree."""

    @classmethod
    def fit(cls, config: Any, sentences: Sequence[Sentence], precision: Precision = "auto") -> Self:
        bert = subwords = None
        if config.encoder.pretrained:
            bert, tokenizer = load_architecture(config.encoder.pretrained)
            subwords = Subwords(tokenizer, bert.positions)
        features = Features.fit(sentences, config.encoder.inputs, subwords)
        return cls(config, features, *cls.vocabularies(sentences), bert, precision)

    @classmethod
    def from_json(cls, stored: dict[str, Any], precision: Precision = "auto") -> Self:
        settings = stored["config"]["encoder"]
        encoder = EncoderConfig(**settings | {"inputs": tuple(settings["inputs"])})
        bert = subwords = None
        if stored["bert"]:
            bert = BertShape(**stored["bert"])
            subwords = Subwords(json.dumps(stored["tokenizer"]), bert.positions)
        return cls(
            cls.config_type(**stored["config"] | {"encoder": encoder}),
            Features.from_json(stored["features"], subwords),
            Vocabulary(
                tuple(item) if isinstance(item, list) else item for item in stored["labels"]
            ),
            Vocabulary(stored["tags"]),
            bert,
            precision,
        )

    def to_json(self) -> dict[str, Any]:
        subwords = self.features.subwords
        return {
            "config": asdict(replace(self.config, encoder=self.config.encoder.portable())),
            "bert": self.bert and asdict(self.bert),
            "labels": self.labels.items,
            "tags": self.tags.items,
            "features": self.features.to_json(),
            "tokenizer": subwords and json.loads(subwords.tokenizer.to_str()),
        }

    def init(self, key: Array) -> Params:
        loaded = {}
        if source := self.config.encoder.pretrained:
            loaded = {"encoder": {"bert": load_pretrained(source).params}}
        example = self.encode(Sentence(["word"], ["tag"]))
        batch = {name: array[None] for name, array in example.items()}
        return over_pretrained(lambda key: self.model.init(key, batch), key, loaded)

    def role(self, path: tuple[str, ...]) -> Role:
        return self.config.encoder.role(path)

    def encode(self, sentence: Sentence) -> Example:
        return self.features.encode(sentence)

    def cost(self, example: Example) -> int:
        return len(example.get("pieces", example["mask"]))

    def loss(self, params: Params, batch: Batch, key: Array | None) -> Loss:
        """Pure: the loss of a batch from `encode_gold`. With no key there is no dropout."""
        rngs = {} if key is None else {"dropout": key}
        loss: Any = self.model.apply({"params": params}, batch, rngs=rngs, method="loss")
        return loss

    def for_parsing(self, params: Params) -> Params:
        compact, subwords = super().for_parsing(params), self.features.subwords
        if self._int8 and self.bert and subwords:
            texts = typical_texts(self.bert, subwords.start, subwords.stop)
            bert = _quantised(Bert(self.bert), params["encoder"]["bert"], texts, texts >= 0)
            compact["encoder"] = compact["encoder"] | {"bert": bert}
        return compact

    def predict(self, params: Params, batch: Batch) -> dict[str, Array]:
        arrays: Any = self._parsing_model.apply({"params": params}, batch)
        return arrays

    def tags_of(self, sentence: Sentence, arrays: Example) -> list[str] | None:
        """The tags that the sentence came with, or else any that the model predicted."""
        if sentence.tags is not None or "tags" not in arrays:
            return sentence.tags
        return self.tags.lookup(arrays["tags"][: len(sentence.words)].tolist())
