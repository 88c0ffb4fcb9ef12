"""The transition parser's tagger and its classifier of actions."""

from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array

from jaxparse import decoders
from jaxparse.decoders import View
from jaxparse.nn import layers
from jaxparse.nn.encoder import Encoder, EncoderConfig
from jaxparse.nn.losses import cross_entropy
from jaxparse.nn.tagger import Tagger, tag_loss
from jaxparse.parsers.arc_standard.config import ArcStandardConfig
from jaxparse.parsers.interface import Batch, Loss

_INPUT_SCALE = 0.25  # A cube of values far above 1 would make training unstable.


class ArcStandardModel(nn.Module):
    """Calling it parses a batch; its `loss` method scores one that holds gold trees.

    The classifier reads the tagger's tags in training too. Dropout then has the tagger err on
    sentences that it knows, as it will on new ones.

    Attributes:
        config: The classifier's sizes.
        encoder: The tagger's. It gives a vector for START, each word and STOP.
        labels: The number of relations. Relation 0 is the root's.
        tags: The number of part-of-speech tags. Tag 0 is none.
        dtype: "float32" or "bfloat16", for matrix products.
    """

    config: ArcStandardConfig
    encoder: Encoder
    labels: int
    tags: int
    dtype: str = "float32"

    def setup(self) -> None:
        config, width = self.config, self.config.embedding
        self.tagger = Tagger(self.tags, self.dtype)
        lexicon = EncoderConfig(
            tuple(name for name in config.encoder.inputs if name != "chars"),
            kind="lstm",
            layers=0,
            input_dim=width,
            word_dropout=config.word_dropout,
            feature_dropout=config.word_dropout,
        )
        self.lexicon = Encoder(lexicon, self.encoder.sizes, None, self.dtype)
        self.tag_vectors = layers.Embed(self.tags, width)
        self.label_vectors = layers.Embed(self.labels + 1, width)
        self.from_nodes = layers.Dense(18 * config.hidden, self.dtype, use_bias=False)
        self.from_labels = layers.Dense(12 * config.hidden, self.dtype)
        self.output = layers.Dense(2 * self.labels + 1, self.dtype)

    def __call__(self, batch: Batch) -> dict[str, Array]:
        """Returns the greedy trees' `heads` and `labels`, their `actions`, and `tags`."""
        tags = self.tagger(self.encoder(batch)).argmax(-1)
        score = partial(self._action_scores, self._shares(batch, tags))
        if self.is_initializing():  # Parameters cannot be made inside the scan.
            score(decoders.Configuration.start(batch["length"], 1).view())
        found = decoders.arc_standard(score, batch["length"], tags.shape[1])
        return {
            "heads": found.heads,
            "labels": found.labels,
            "actions": found.actions,
            "tags": tags,
        }

    def loss(self, batch: Batch) -> Loss:
        """The loss a word. The batch also holds `gold_heads`, `gold_labels` and `gold_tags`."""
        lengths, logits = jnp.asarray(batch["length"]), self.tagger(self.encoder(batch))
        gold = decoders.arc_standard_oracle(batch["gold_heads"], lengths, batch["gold_labels"])
        scores = self._action_scores(self._shares(batch, logits.argmax(-1)), gold.views)
        metrics = {
            "action_loss": cross_entropy(scores, gold.actions.clip(0), 2 * lengths),
            "tag_loss": tag_loss(logits, batch["gold_tags"]),
        }
        return Loss(metrics["action_loss"] + metrics["tag_loss"], lengths.sum(), metrics)

    def _shares(self, batch: Batch, tags: Array) -> tuple[Array, Array]:
        """What each node, and each label, adds to the hidden layer in each of its slots.

        The first node and label stand for none. With these products made ahead, as in the paper,
        a step only adds up rows.
        """
        tags = jnp.pad(tags, ((0, 0), (1, 0)))
        nodes = jnp.concat([self.lexicon(batch)[:, :-1], self.tag_vectors(tags)], axis=-1)
        nodes = self.from_nodes(jnp.pad(nodes, ((0, 0), (1, 0), (0, 0))))
        labels = self.from_labels(self.label_vectors(jnp.arange(self.labels + 1)))
        return nodes.reshape(len(nodes), -1, self.config.hidden), labels.reshape(
            -1, self.config.hidden
        )

    def _action_scores(self, shares: tuple[Array, Array], view: View) -> Array:
        hidden = jax.vmap(_added)(shares[0], view.nodes) + _added(shares[1], view.labels)
        hidden = layers.dropout(self, (_INPUT_SCALE * hidden) ** 3, self.config.hidden_dropout)
        return self.output(hidden)


def _added(shares: Array, items: Array) -> Array:
    slots = items.shape[-1]
    return shares.at[(items + 1) * slots + jnp.arange(slots)].get(mode="clip").sum(-2)
