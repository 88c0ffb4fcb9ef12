"""The joint parser's network: the heads of two parsers, a tagger and a sentence splitter."""

from collections.abc import Mapping

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array
lazy import optax

from jaxparse.nn import scorers
from jaxparse.nn.encoder import Encoder
from jaxparse.nn.layers import Dense
from jaxparse.nn.losses import below
from jaxparse.nn.tagger import Tagger, tag_loss
from jaxparse.parsers.biaffine import BiaffineModel
from jaxparse.parsers.chart import ChartModel
from jaxparse.parsers.interface import PLAIN, Batch, Loss, Request
from jaxparse.parsers.joint.config import JointConfig

_SPLITTER_HIDDEN = 32


def named[Value](head: str, arrays: Mapping[str, Value]) -> dict[str, Value]:
    """A head's arrays, under names that begin with its own."""
    return {f"{head}/{name}": array for name, array in arrays.items()}


def view[Value](head: str, arrays: Mapping[str, Value]) -> dict[str, Value]:
    """The arrays as a head knows them: the shared ones, and over them its own."""
    own = {name.removeprefix(f"{head}/"): arrays[name] for name in arrays if f"{head}/" in name}
    return {**arrays, **own}


class JointModel(nn.Module):
    """Calling it parses a batch; its `loss` method scores one that holds gold trees.

    Attributes:
        config: The heads' settings.
        encoder: Gives a vector for START, each word and STOP.
        phrases: The chart parser, with no encoder. Its arrays are named `phrases/...`.
        arcs: The biaffine parser and its UPOS tagger, likewise, with arrays named `arcs/...`.
        tags: The number of Penn tags. Tag 0 is none.
        dtype: "float32" or "bfloat16", for matrix products.
    """

    config: JointConfig
    encoder: Encoder
    phrases: ChartModel
    arcs: BiaffineModel
    tags: int
    dtype: str = "float32"

    def setup(self) -> None:
        self.tagger = Tagger(self.tags, self.dtype)
        self.splitter = nn.Sequential(
            [Dense(_SPLITTER_HIDDEN, self.dtype), nn.relu, Dense(1, self.dtype)]
        )

    def __call__(self, batch: Batch, request: Request = PLAIN) -> dict[str, Array]:
        """Returns both heads' arrays, `tags`, and whether each word `starts` a new sentence."""
        tokens = self.encoder(batch)
        arrays = {"tags": self.tagger(tokens).argmax(-1)}
        arrays |= named("phrases", self.phrases(view("phrases", batch), tokens, request))
        arrays |= named("arcs", self.arcs(view("arcs", batch), tokens, request))
        if self.config.run_ons:
            arrays["starts"] = nn.sigmoid(self._start_logits(tokens)) > self.config.min_start
        return arrays

    def loss(self, batch: Batch) -> Loss:
        """The loss a word. A head's own `length` is 0 in the rows that have no gold for it."""
        tokens, lengths = self.encoder(batch), jnp.asarray(batch["length"])
        phrases = self.phrases.loss(view("phrases", batch), tokens)
        arcs = self.arcs.loss(view("arcs", batch), tokens)
        metrics = phrases.metrics | arcs.metrics
        metrics["penn_loss"] = tag_loss(self.tagger(tokens), batch["gold_tags"])
        total = phrases.total + arcs.total + self.config.tag_weight * metrics["penn_loss"]
        if self.config.run_ons:
            logits = self._start_logits(tokens)
            errors = optax.sigmoid_binary_cross_entropy(logits, batch["gold_starts"])
            metrics["split_loss"] = errors.sum(where=below(lengths, logits.shape[1]))
            total += metrics["split_loss"]
        return Loss(total, lengths.sum(), metrics)

    def _start_logits(self, tokens: Array) -> Array:
        return self.splitter(scorers.neighbours(tokens)[:, :-1])[..., 0]
