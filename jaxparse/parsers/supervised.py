"""What the families that learn from a treebank share: an `Encoder` under one Flax model."""

import json
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cache, partial
from typing import Any, Self

import flax.linen as nn
import jax
import numpy as np
from flax.core import FrozenDict
from jaxtyping import Array

from jaxparse.data.batching import Example, stack
from jaxparse.data.features import Features
from jaxparse.data.subwords import Subwords
from jaxparse.data.vocabulary import Vocabulary
from jaxparse.draw.heatmap import START, STOP, Heatmap
from jaxparse.nn.bert import Bert, BertShape, typical_texts
from jaxparse.nn.encoder import Encoder, EncoderConfig, Role
from jaxparse.nn.layers import Precision, int8_pays, merged, quantised, resolve_precision
from jaxparse.nn.pretrained import load_architecture, load_pretrained, over_pretrained
from jaxparse.nn.programs import Program
from jaxparse.nn.vectors import seeded
from jaxparse.parsers.interface import PLAIN, Batch, Family, Loss, Objective, Params, Request
from jaxparse.syntax import Sentence
from jaxparse.syntax.fixed import Fixed


@cache
def _quantiser(shape: BertShape) -> Program:
    return Program(partial(quantised, Bert(shape)), lambda: f"quantised {shape}")


class SupervisedFamily(Family):
    """A family whose settings have an `encoder`.

    Attributes:
        config: Its settings.
        features: Turns sentences into the encoder's inputs.
        labels: The labels of its phrases or arcs.
        tags: The parts of speech that it predicts.
        model: Its Flax module. Calling it parses a batch; its `loss` method scores gold trees.
        parsing_model: The same for the weights from `for_parsing`.
    """

    max_length = 1024

    def __init__(
        self,
        config: Any,
        features: Features,
        vocabularies: Sequence[Vocabulary],
        bert: BertShape | None,
        precision: Precision,
    ) -> None:
        self.config, self.features, (self.labels, self.tags, *_) = config, features, vocabularies
        self.bert, self.hyphens = bert, features.hyphens
        self.precision, self.dtype = precision, resolve_precision(precision)
        encoder = Encoder(config.encoder, FrozenDict(features.sizes()), bert, self.dtype)
        self._int8 = config.encoder.int8 and int8_pays(precision)
        self.model = self.build(encoder)
        self.parsing_model = self.build(encoder.clone(int8=self._int8))
        self.objectives = {"supervised": self.supervised_objective()}

    def supervised_objective(self) -> Objective:
        return Objective(self.encode_gold, self.loss)

    @abstractmethod
    def build(self, encoder: Encoder) -> nn.Module:
        """The model, which keeps the encoder as its attribute `encoder`."""

    @classmethod
    @abstractmethod
    def vocabularies(cls, sentences: Sequence[Sentence]) -> tuple[Vocabulary, ...]:
        """The labels and the tags of a treebank, then any that a subclass adds."""

    @abstractmethod
    def gold_arrays(self, sentence: Sentence, n: int) -> Example:
        """What the loss needs of the gold tree, padded for `n` words."""

    def encode_gold(self, sentence: Sentence) -> Example:
        """The inputs, with the gold arrays."""
        example = self.encode(sentence)
        return example | self.gold_arrays(sentence, len(example["mask"]) - 2)

    @classmethod
    def fit(cls, config: Any, sentences: Sequence[Sentence], precision: Precision = "auto") -> Self:
        bert = subwords = None
        if config.encoder.pretrained:
            bert, tokenizer = load_architecture(
                config.encoder.pretrained, config.encoder.pretrained_layers
            )
            subwords = Subwords(tokenizer, bert.positions)
        features = Features.fit(
            sentences, config.encoder.inputs, subwords, config.encoder.vocabulary
        )
        return cls(config, features, cls.vocabularies(sentences), bert, precision)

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
            cls.stored_vocabularies(stored),
            bert,
            precision,
        )

    @classmethod
    def stored_vocabularies(cls, stored: dict[str, Any]) -> tuple[Vocabulary, ...]:
        labels = (tuple(item) if isinstance(item, list) else item for item in stored["labels"])
        return Vocabulary(labels), Vocabulary(stored["tags"])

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
            loaded = {
                "encoder": {
                    "bert": load_pretrained(source, self.config.encoder.pretrained_layers).params
                }
            }
        example = self.encode(Sentence(["word"], ["tag"]))
        batch = {name: array[None] for name, array in example.items()}
        params = over_pretrained(lambda key: self.model.init(key, batch), key, loaded)
        if source := self.config.encoder.vectors:
            table = params["encoder"]["words"]
            table["embedding"] = seeded(table["embedding"], self.features.words.items, source)
        return params

    def role(self, path: tuple[str, ...]) -> Role:
        return self.config.encoder.role(path)

    def encode(self, sentence: Sentence) -> Example:
        example = self.features.encode(sentence)
        if sentence.fixed:
            example |= self.fixed_arrays(sentence, sentence.fixed, len(example["mask"]) - 2)
        return example

    def fixed_arrays(self, sentence: Sentence, fixed: Fixed, n: int) -> Example:
        """What the model needs of the parts that the caller fixed, padded for `n` words."""
        return {}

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
            bert = _quantiser(self.bert)(params["encoder"]["bert"], texts, texts >= 0)
        elif self.bert and self.config.encoder.lora_rank:
            bert = jax.jit(merged, static_argnums=1)(params["encoder"]["bert"], self.dtype)
        else:
            return compact
        return compact | {"encoder": compact["encoder"] | {"bert": bert}}

    def predict(self, params: Params, batch: Batch) -> dict[str, Array]:
        arrays: Any = self.parsing_model.apply({"params": params}, batch)
        return arrays

    def answer(self, params: Params, batch: Batch, request: Request) -> dict[str, Array]:
        if request == PLAIN:
            return self.predict(params, batch)
        arrays: Any = self.parsing_model.apply({"params": params}, batch, request=request)
        return arrays

    def attention(self, params: Params, parsed: Sentence) -> list[Heatmap]:
        """That of the encoder's own layers, and what each part of a factored one gives alone."""
        config, tokens = self.config.encoder, [START, *parsed.words, STOP]
        if config.kind == "lstm" or not config.layers:
            return super().attention(params, parsed)
        encode = jax.jit(partial(self.model.encoder.apply, mutable="intermediates"))
        _, seen = encode({"params": params["encoder"]}, stack([self.encode(parsed)], 1))
        maps, size = [], len(tokens)
        for layer in range(1, config.layers + 1):
            sown = seen["intermediates"][f"layer_{layer - 1}"]
            logits = {name.removesuffix("_logits"): sown[name][0][0] for name in sown}
            del logits["weights"]
            if len(logits) > 1:
                logits["both"] = sum(logits.values())
            for part, values in logits.items():
                weights = np.asarray(nn.softmax(values[:, :size, :size])).mT
                maps.append(Heatmap(f"layer {layer}: {part}", layer, tokens, tokens, weights))
        return maps

    def tags_of(self, sentence: Sentence, arrays: Example) -> list[str] | None:
        """The tags that the sentence came with, or else any that the model predicted."""
        if sentence.tags is not None or "tags" not in arrays:
            return sentence.tags
        return self.tags.lookup(arrays["tags"][: len(sentence.words)].tolist())
