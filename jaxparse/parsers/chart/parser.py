"""The chart family: sentences to arrays and back, around `ChartModel`."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
from flax.core import FrozenDict
from jaxtyping import Array

from jaxparse.data.batching import Example, pad
from jaxparse.data.features import Features
from jaxparse.data.subwords import Subwords
from jaxparse.data.vocabulary import Vocabulary
from jaxparse.errors import JaxparseError
from jaxparse.metrics import evalb
from jaxparse.nn.bert import BertShape
from jaxparse.nn.encoder import Encoder, EncoderConfig, Role
from jaxparse.nn.layers import Precision, resolve_precision
from jaxparse.nn.pretrained import load_architecture, load_pretrained, over_pretrained
from jaxparse.parsers.chart.config import ChartConfig
from jaxparse.parsers.chart.model import ChartModel
from jaxparse.parsers.interface import Batch, Family, Loss, Objective, Params
from jaxparse.syntax import Sentence, Tree
from jaxparse.syntax.binarisation import BARE_ROOT, NULL, Chain, from_cells, to_cells


def _gold(sentence: Sentence) -> Tree:
    if sentence.tree is None:
        raise JaxparseError(f"{sentence.origin or 'sentence'}: the chart parser needs a gold tree")
    return sentence.tree


class ChartParser(Family):
    """Labelled constituency trees by CYK. `model` is its Flax module."""

    name = "chart"
    config_type = ChartConfig
    max_length = 1024

    def __init__(
        self,
        config: ChartConfig,
        features: Features,
        labels: Vocabulary[Chain],
        tags: Vocabulary[str],
        bert: BertShape | None,
        precision: Precision,
    ) -> None:
        self.config, self.features, self.labels, self.tags = config, features, labels, tags
        self.dtype = resolve_precision(precision)
        encoder = Encoder(config.encoder, FrozenDict(features.sizes()), bert, self.dtype)
        self.model = ChartModel(config, encoder, len(labels), len(tags), self.dtype)
        self.objectives = {"supervised": Objective(self.encode_gold, self.loss)}

    @classmethod
    def fit(
        cls, config: ChartConfig, sentences: Sequence[Sentence], precision: Precision = "auto"
    ) -> Self:
        bert = subwords = None
        if config.encoder.pretrained:
            bert, tokenizer = load_architecture(config.encoder.pretrained)
            subwords = Subwords(tokenizer, bert.positions)
        trees = [_gold(sentence) for sentence in sentences]
        chains = Counter(chain for tree in trees for _, _, chain in to_cells(tree))
        return cls(
            config,
            Features.fit(sentences, config.encoder.inputs, subwords),
            Vocabulary.from_counts(chains, [NULL, BARE_ROOT]),
            Vocabulary.from_counts(Counter(tag for tree in trees for tag in tree.tags)),
            bert,
            precision,
        )

    @classmethod
    def from_json(cls, stored: dict[str, Any], precision: Precision = "auto") -> Self:
        settings = stored["config"]["encoder"]
        encoder = EncoderConfig(**settings | {"inputs": tuple(settings["inputs"])})
        bert = subwords = None
        if stored["bert"]:
            bert = BertShape(**stored["bert"])
            subwords = Subwords(json.dumps(stored["tokenizer"]), bert.positions)
        return cls(
            ChartConfig(**stored["config"] | {"encoder": encoder}),
            Features.from_json(stored["features"], subwords),
            Vocabulary(map(tuple, stored["labels"])),
            Vocabulary(stored["tags"]),
            bert,
            precision,
        )

    def to_json(self) -> dict[str, Any]:
        bert, subwords = self.model.encoder.bert, self.features.subwords
        return {
            "config": asdict(replace(self.config, encoder=self.config.encoder.portable())),
            "bert": bert and asdict(bert),
            "labels": self.labels.items,
            "tags": self.tags.items,
            "features": self.features.to_json(),
            "tokenizer": subwords and json.loads(subwords.tokenizer.to_str()),
        }

    def init(self, key: Array) -> Params:
        loaded = {}
        if source := self.config.encoder.pretrained:
            loaded = {"encoder": {"bert": load_pretrained(source).params}}
        example = self.encode(Sentence(["word"], self.tags.items[:1]))
        batch = {name: array[None] for name, array in example.items()}
        return over_pretrained(lambda key: self.model.init(key, batch), key, loaded)

    def role(self, path: tuple[str, ...]) -> Role:
        return self.config.encoder.role(path)

    def encode(self, sentence: Sentence) -> Example:
        return self.features.encode(sentence)

    def encode_gold(self, sentence: Sentence) -> Example:
        """The inputs, with the binarised gold tree and its tags."""
        example, tree = self.encode(sentence), _gold(sentence)
        n, cells = len(example["mask"]) - 2, to_cells(tree)
        return example | {
            "gold_spans": pad([cell[:2] for cell in cells], 2 * n - 1),
            "gold_labels": pad(self.labels.numbers(cell[2] for cell in cells), 2 * n - 1),
            "gold_tags": pad(self.tags.numbers(tree.tags), n),
        }

    def cost(self, example: Example) -> int:
        return len(example.get("pieces", example["mask"]))

    def loss(self, params: Params, batch: Batch, key: Array | None) -> Loss:
        """Pure: the loss of a batch from `encode_gold`. With no key there is no dropout."""
        rngs = {} if key is None else {"dropout": key}
        loss: Any = self.model.apply({"params": params}, batch, rngs=rngs, method="loss")
        return loss

    def predict(self, params: Params, batch: Batch) -> dict[str, Array]:
        arrays: Any = self.model.apply({"params": params}, batch)
        return arrays

    def decode(self, sentence: Sentence, arrays: Example) -> Sentence:
        n, tags = len(sentence.words), sentence.tags
        if tags is None and "tags" in arrays:
            tags = [self.tags.items[tag] for tag in arrays["tags"][:n].tolist()]
        (phrases,) = np.nonzero(arrays["labels"][: 2 * n - 1])
        nodes = zip(
            arrays["spans"][phrases].tolist(), arrays["labels"][phrases].tolist(), strict=True
        )
        cells = [(start, end, self.labels.items[label]) for (start, end), label in nodes]
        tree = from_cells(sentence.words, tags or ["XX"] * n, cells)
        return replace(sentence, tags=tags, tree=tree)

    def score(self, gold: Sequence[Sentence], parsed: Sequence[Sentence]) -> dict[str, float]:
        total = evalb.Totals.of(evalb.score_sentences(gold, parsed))
        return {"f1": total.f1, "precision": total.precision, "recall": total.recall}
