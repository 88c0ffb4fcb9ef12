"""The biaffine parser's network, its decoding and its two losses."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array

from jaxparse.nn import scorers
from jaxparse.nn.encoder import Encoder
from jaxparse.nn.losses import below, cross_entropy
from jaxparse.nn.tagger import Tagger, tag_loss
from jaxparse.parsers.biaffine.config import BiaffineConfig
from jaxparse.parsers.dependency import DECODERS, allowed_labels
from jaxparse.parsers.interface import Batch, Loss


class BiaffineModel(nn.Module):
    """Calling it parses a batch; its `loss` method scores one that holds gold trees.

    Attributes:
        config: The decoder, the loss and the scorers' sizes.
        encoder: Gives a vector for START, which stands for ROOT, each word and STOP.
        labels: The number of relations. Relation 0 is the root's.
        tags: The number of part-of-speech tags. Tag 0 is none.
        dtype: "float32" or "bfloat16", for matrix products.
    """

    config: BiaffineConfig
    encoder: Encoder
    labels: int
    tags: int
    dtype: str = "float32"

    def setup(self) -> None:
        config, rate = self.config, self.config.scorer_dropout
        self.attacher = scorers.Biaffine(config.arc_hidden, self.dtype, rate)
        self.labeller = scorers.RelationScorer(self.labels, config.label_hidden, self.dtype, rate)
        self.tagger = Tagger(self.tags, self.dtype)

    def __call__(self, batch: Batch) -> dict[str, Array]:
        """Returns the best trees' `heads` and `labels`, and `tags` if it has them."""
        tokens = self.encoder(batch)
        heads = DECODERS[self.config.decoder].best(self.arc_scores(tokens), batch["length"]).heads
        arrays = {"heads": heads, "labels": self._labels(tokens, heads).argmax(-1)}
        if self.config.tag_weight:
            arrays["tags"] = self.tagger(tokens).argmax(-1)
        return arrays

    def arc_scores(self, tokens: Array) -> Array:
        """`[batch, head, dependent]` scores for the decoders, from the encoder's vectors."""
        return self.attacher(tokens[:, :-1]).mT

    def loss(self, batch: Batch) -> Loss:
        """The loss a word. The batch also holds `gold_heads`, `gold_labels` and `gold_tags`."""
        lengths, heads = jnp.asarray(batch["length"]), jnp.asarray(batch["gold_heads"])
        tokens = self.encoder(batch)
        metrics = {
            "arc_loss": self._arc_loss(self.arc_scores(tokens), lengths, heads),
            "label_loss": cross_entropy(self._labels(tokens, heads), batch["gold_labels"], lengths),
        }
        total = metrics["arc_loss"] + metrics["label_loss"]
        if self.config.tag_weight:
            metrics["tag_loss"] = tag_loss(self.tagger(tokens), batch["gold_tags"])
            total += self.config.tag_weight * metrics["tag_loss"]
        return Loss(total, lengths.sum(), metrics)

    def _labels(self, tokens: Array, heads: Array) -> Array:
        return allowed_labels(self.labeller(tokens[:, :-1], heads), heads)

    def _arc_loss(self, scores: Array, lengths: Array, heads: Array) -> Array:
        if self.config.loss == "crf":
            return -DECODERS[self.config.decoder].log_prob(scores, lengths, heads).sum()
        nodes = scores.shape[1]
        possible = below(lengths + 1, nodes)[:, None] & ~jnp.eye(nodes, dtype=bool)
        return cross_entropy(jnp.where(possible, scores.mT, -1e9)[:, 1:], heads, lengths)
