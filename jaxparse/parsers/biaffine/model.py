"""The biaffine parser's network, its decoding and its two losses."""

import flax.linen as nn
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array

from jaxparse import decoders
from jaxparse.nn import scorers
from jaxparse.nn.encoder import Encoder, encoded
from jaxparse.nn.losses import below, cross_entropy
from jaxparse.nn.tagger import Tagger, tag_loss
from jaxparse.parsers.biaffine.config import BiaffineConfig
from jaxparse.parsers.dependency import DECODERS, allowed_labels
from jaxparse.parsers.interface import PLAIN, Batch, Loss, Request


class BiaffineModel(nn.Module):
    """Calling it parses a batch; its `loss` method scores one that holds gold trees.

    Attributes:
        config: The decoder, the loss and the scorers' sizes.
        encoder: Gives a vector for START, which stands for ROOT, each word and STOP. None if
            callers bring `tokens`.
        labels: The number of relations. Relation 0 is the root's.
        tags: The number of part-of-speech tags. Tag 0 is none.
        dtype: "float32" or "bfloat16", for matrix products.
    """

    config: BiaffineConfig
    encoder: Encoder | None
    labels: int
    tags: int
    dtype: str = "float32"

    def setup(self) -> None:
        config, rate = self.config, self.config.scorer_dropout
        self.attacher = scorers.Biaffine(config.arc_hidden, self.dtype, rate)
        self.labeller = scorers.RelationScorer(self.labels, config.label_hidden, self.dtype, rate)
        self.tagger = Tagger(self.tags, self.dtype)

    def __call__(
        self, batch: Batch, tokens: Array | None = None, request: Request = PLAIN
    ) -> dict[str, Array]:
        """Returns the best trees' `heads` and `labels`, and `tags` if it has them.

        The trees hold the batch's `fixed_heads` and `fixed_labels`, where those are not -1.
        """
        tokens, lengths = encoded(self.encoder, batch, tokens), batch["length"]
        scores, trees = self.arc_scores(tokens), DECODERS[self.config.decoder]
        if "fixed_heads" in batch:
            scores = decoders.require_heads(scores, lengths, batch["fixed_heads"])

        def labels_of(heads: Array) -> Array:
            logits = self._labels(tokens, heads)
            if "fixed_labels" not in batch:
                return logits
            fixed = batch["fixed_labels"][..., None]
            return jnp.where((fixed < 0) | (fixed == jnp.arange(self.labels)), logits, -1e9)

        heads = trees.best(scores, lengths).heads
        arrays = {"heads": heads, "labels": labels_of(heads).argmax(-1)}
        if self.config.tag_weight:
            arrays["tags"] = self.tagger(tokens).argmax(-1)
        if request != PLAIN:
            others = [trees.k_best(scores, lengths, request.k).heads] if request.k else []
            heads = jnp.concat([heads[:, None], *others], axis=1)
            labels = nn.softmax(lax.map(labels_of, heads.swapaxes(0, 1)).swapaxes(0, 1))
            marginals = trees.marginals(scores, lengths)[..., 1:]
            arrays |= {
                "all_heads": heads,
                "all_labels": labels.argmax(-1),
                "head_chances": jnp.take_along_axis(marginals, heads, 1).clip(0, 1),
                "label_chances": labels.max(-1),
                "tree_probability": jnp.exp(trees.log_prob(scores, lengths, heads)),
            }
        return arrays

    def arc_scores(self, tokens: Array) -> Array:
        """`[batch, head, dependent]` scores for the decoders, from the encoder's vectors."""
        return self.attacher(tokens[:, :-1]).mT

    def loss(self, batch: Batch, tokens: Array | None = None) -> Loss:
        """The loss a word. The batch also holds `gold_heads`, `gold_labels` and `gold_tags`."""
        lengths, heads = jnp.asarray(batch["length"]), jnp.asarray(batch["gold_heads"])
        tokens = encoded(self.encoder, batch, tokens)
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
