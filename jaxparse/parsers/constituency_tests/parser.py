"""The constituency-test family: sentences to arrays and back, around the judge."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
lazy import optax

from jaxparse import decoders
from jaxparse.data.batching import ACCELERATOR_BATCH, Example, bucket, pad
from jaxparse.data.features import plain_form
from jaxparse.data.subwords import Subwords
from jaxparse.metrics import unlabelled
from jaxparse.nn.bert import BertShape
from jaxparse.nn.encoder import Role
from jaxparse.nn.layers import Precision, int8_pays, on_accelerator, resolve_precision
from jaxparse.nn.packed import Classifier, PackedBert, in_rows
from jaxparse.nn.pretrained import (
    load_architecture,
    load_pretrained,
    over_pretrained,
    with_checkpoint,
    without_checkpoint,
)
from jaxparse.parsers.constituency_tests import corruptions, pruning
from jaxparse.parsers.constituency_tests.config import JudgeConfig, Template, TestsConfig
from jaxparse.parsers.constituency_tests.forecast import forecast
from jaxparse.parsers.constituency_tests.judging import Judge, apply, device_by_device, first_row
from jaxparse.parsers.constituency_tests.refinement import refinement_loss
from jaxparse.parsers.constituency_tests.scoring import run_all
from jaxparse.parsers.constituency_tests.splicing import Splicer
from jaxparse.parsers.interface import Batch, Family, Loss, Objective, Params
from jaxparse.syntax import Sentence
from jaxparse.syntax.bracketing import with_spans

_CPU_CHUNK, _ACCELERATOR_CHUNK = 512, 16384


class TestsParser(Family):
    """Unlabelled trees from a judge of grammaticality. `judge.model` is its Flax module."""

    __test__ = False
    name = "tests"
    config_type = TestsConfig
    max_length = 128
    supervised = False

    def __init__(
        self, config: TestsConfig, bert: BertShape, tokenizer: str, precision: Precision
    ) -> None:
        self.config, self.bert, self.dtype = config, bert, resolve_precision(precision)
        self.precision = precision
        self.subwords = Subwords(tokenizer, bert.positions)
        self._set_aside = frozenset(config.set_aside.split())
        int8 = config.int8 and int8_pays(precision)
        self.judge = Judge(
            Splicer(config, self.subwords),
            Classifier(
                PackedBert(bert, self.dtype, config.encoder.dropout, config.encoder.lora_rank)
            ),
            "int8" if int8 else self.dtype,
            config.chunk or (_ACCELERATOR_CHUNK if on_accelerator() else _CPU_CHUNK),
        )
        self.objectives = {
            "real_fake": Objective(self.encode_pair, self.real_fake_loss, self.encode_pairs),
            "refine": Objective(self.encode, partial(refinement_loss, self.judge)),
        }

    @classmethod
    def fit(
        cls, config: TestsConfig, sentences: Sequence[Sentence], precision: Precision = "auto"
    ) -> Self:
        return cls(config, *load_architecture(config.encoder.pretrained), precision)

    @classmethod
    def from_json(cls, stored: dict[str, Any], precision: Precision = "auto") -> Self:
        settings = stored["config"]
        tests = tuple(Template(**test) for test in settings["tests"])
        config = TestsConfig(
            **settings | {"encoder": JudgeConfig(**settings["encoder"]), "tests": tests}
        )
        if "tokenizer" not in stored:
            return cls.fit(config, [], precision)
        return cls(config, BertShape(**stored["bert"]), json.dumps(stored["tokenizer"]), precision)

    def to_json(self) -> dict[str, Any]:
        if self.config.encoder.as_encoder().is_adapter:
            return {"config": asdict(self.config)}
        name = self.config.encoder.as_encoder().portable().pretrained
        encoder = replace(self.config.encoder, pretrained=str(name))
        return {
            "config": asdict(replace(self.config, encoder=encoder)),
            "bert": asdict(self.bert),
            "tokenizer": json.loads(self.subwords.tokenizer.to_str()),
        }

    def to_store(self, params: Params) -> Params:
        return without_checkpoint(params) if self.config.encoder.as_encoder().is_adapter else params

    def from_store(self, stored: Params) -> Params:
        return with_checkpoint(stored, self.config.encoder.pretrained)

    def init(self, key: Array) -> Params:
        inputs = jnp.zeros(2, jnp.int32), in_rows(jnp.array([2]), 2)
        loaded = {"bert": load_pretrained(self.config.encoder.pretrained).params}
        return over_pretrained(lambda key: self.judge.model.init(key, *inputs), key, loaded)

    def role(self, path: tuple[str, ...]) -> Role:
        return self.config.encoder.role(path)

    def for_parsing(self, params: Params) -> Params:
        return jax.jit(self.judge.compact)(params)

    def kept(self, sentence: Sentence) -> list[int]:
        """The places of the words that the judge reads."""
        return [place for place, word in enumerate(sentence.words) if word not in self._set_aside]

    def forms(self, sentence: Sentence) -> list[str]:
        """The words as the judge reads them."""
        forms = [plain_form(sentence.words[place]) for place in self.kept(sentence)]
        return [form.lower() for form in forms] if self.config.lowercase else forms

    def encode(self, sentence: Sentence) -> Example:
        return self.judge.splicer.encode(self.forms(sentence), sentence.origin or "a sentence")

    def encode_texts(self, *texts: list[str]) -> Example:
        """Whole sentences for the judge, side by side. One with no words has size 0."""
        rows = [self.subwords.of_sentence(words) if words else [] for words in texts]
        width = min(bucket(max(map(len, rows))), self.bert.positions)
        return {
            "length": np.array(len(texts[0]), np.int32),
            "texts": np.stack([pad(row, width) for row in rows]),
            "text_sizes": np.fromiter(map(len, rows), np.int32),
        }

    def encode_pairs(self, sentences: Sequence[Sentence], seed: int) -> list[Example]:
        """Each sentence beside a fake of it."""
        reals = [self.forms(sentence) for sentence in sentences]
        return list(map(self.encode_texts, reals, corruptions.fakes(reals, seed), strict=True))

    def encode_pair(self, sentence: Sentence) -> Example:
        return self.encode_pairs([sentence], 0)[0]

    def cost(self, example: Example) -> int:
        # One sentence's tests are work enough for a device.
        return example["texts"].size if "texts" in example else ACCELERATOR_BATCH

    def text_inputs(self, batch: Batch) -> tuple:
        """The classifier's inputs for a batch from `encode_texts`."""
        texts, sizes = jnp.asarray(batch["texts"]), jnp.asarray(batch["text_sizes"])
        packing = in_rows(sizes.ravel(), texts.shape[-1])
        names = packing.names + first_row(batch) * sizes.shape[1]
        return texts.ravel(), packing._replace(names=names)

    def real_fake_loss(self, params: Params, batch: Batch, key: Array | None) -> Loss:
        """Pure: the cross-entropy of telling real from fake, for a batch from `encode_pairs`."""

        def judged(params: Params, batch: Batch, key: Array | None) -> Array:
            return apply(self.judge.model, params, *self.text_inputs(batch), key=key).reshape(-1, 2)

        logits, is_real = device_by_device(judged, params, batch, key), jnp.array([1, 0])
        present = batch["text_sizes"] > 0
        losses = optax.sigmoid_binary_cross_entropy(logits, is_real)
        accuracy = (present & ((logits > 0) == is_real)).sum()
        return Loss(jnp.where(present, losses, 0.0).sum(), present.sum(), {"accuracy": accuracy})

    def predict(self, params: Params, batch: Batch) -> dict[str, Array]:
        """Pure. It takes the weights that `for_parsing` gives."""

        def parse(params: Params, batch: Batch, _: None) -> dict[str, Array]:
            if self.config.pruned:
                results, scores = pruning.search(self.judge, params, batch)
            else:
                scores = (results := run_all(self.judge, params, batch)).scores()
            spans = decoders.cyk(scores, batch["length"]).spans
            return {"spans": spans, "scores": scores, "tests": results.run.sum((1, 2, 3))}

        return device_by_device(parse, params, batch, None)

    def decode(self, sentence: Sentence, arrays: Example) -> Sentence:
        spans = map(tuple, arrays["spans"].tolist())
        scores = {span: float(arrays["scores"][span]) for span in spans}
        return with_spans(sentence, scores, self.kept(sentence))

    def forecast(self, sentences: Sequence[Sentence]) -> str | None:
        """What to tell the user before parsing these, if that will take long."""
        return forecast(self.judge, [self.forms(sentence) for sentence in sentences])

    def score(self, gold: Sequence[Sentence], parsed: Sequence[Sentence]) -> dict[str, float]:
        return unlabelled.dev_figures(gold, parsed)
