"""The linear parser's tagger, its scores and its online learning."""

from collections.abc import Callable
from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array

from jaxparse.nn.encoder import Encoder
from jaxparse.nn.tagger import Tagger, tag_loss
from jaxparse.parsers.dependency import DECODERS, allowed_labels
from jaxparse.parsers.interface import Batch, Loss
from jaxparse.parsers.linear.config import LinearConfig
from jaxparse.parsers.linear.templates import TEMPLATES, Nodes
from jaxparse.parsers.linear.updates import Learner, mira_step

# How many arcs of one sentence have their features in memory at once.
_ARCS_AT_ONCE = 4096


class LinearModel(nn.Module):
    """Calling it parses a batch; its `loss` method learns from one that holds gold trees.

    A feature's weight for the arc is followed in the table by its weight for each label. The
    features use the tagger's tags in training too. Dropout then has the tagger err on sentences
    that it knows, as it will on new ones.

    Attributes:
        config: The decoder, the update and the size of the table.
        encoder: The tagger's. It gives a vector for START, each word and STOP.
        labels: The number of relations. Relation 0 is the root's.
        tags: The number of part-of-speech tags. Tag 0 is none.
        dtype: "float32" or "bfloat16", for the tagger's matrix products.
    """

    config: LinearConfig
    encoder: Encoder
    labels: int
    tags: int
    dtype: str = "float32"

    def setup(self) -> None:
        self.tagger = Tagger(self.tags, self.dtype)
        size = 2**self.config.bits + self.labels
        self.weights = self.param("weights", nn.initializers.zeros, (size,))

    def __call__(self, batch: Batch) -> dict[str, Array]:
        """Returns the best trees' `heads` and `labels`, and `tags`."""
        tags = self.tagger(self.encoder(batch)).argmax(-1)
        nodes, weights = self._nodes(batch, tags), jnp.asarray(self.weights)
        scores = lax.map(partial(self._arc_scores, weights), nodes)
        heads = DECODERS[self.config.decoder].best(scores, batch["length"]).heads
        labels = jax.vmap(partial(self._best_labels, weights))(nodes, heads.clip(0))
        return {"heads": heads, "labels": labels, "tags": tags}

    def loss(self, batch: Batch) -> Loss:
        """The hinge losses of the arcs and the labels, and the tagger's cross-entropy.

        Only the tagger has a gradient. Given a "dropout" key, the table is updated after each
        sentence in turn, and comes back as the loss's `assigned`.
        """
        lengths, logits = jnp.asarray(batch["length"]), self.tagger(self.encoder(batch))
        learner = Learner(*(jnp.asarray(self.get_variable("params", f)) for f in Learner._fields))
        rows = (
            self._nodes(batch, logits.argmax(-1)),
            lengths,
            batch["gold_heads"],
            batch["gold_labels"],
        )
        learning = self.has_rng("dropout")
        start = learner, jnp.zeros_like(learner.weights)
        (learner, _), losses = lax.scan(partial(self._learn, learning), start, rows)
        metrics = {name: values.sum() for name, values in losses.items()}
        metrics["tag_loss"] = tag_loss(logits, batch["gold_tags"])
        total = metrics["arc_loss"] + metrics["label_loss"] + metrics["tag_loss"]
        return Loss(total, lengths.sum(), metrics, learner._asdict() if learning else None)

    def _nodes(self, batch: Batch, tags: Array) -> Nodes:
        of_sentence = partial(Nodes.of, tag_count=self.tags)
        return jax.vmap(of_sentence)(batch["spellings"][:, :-1], tags, batch["length"])

    @nn.nowrap
    def _arc_scores(self, weights: Array, nodes: Nodes) -> Array:
        everyone = jnp.arange(len(nodes.as_parent))

        def from_parent(parent: Array) -> Array:
            places, fires = nodes.features(parent, everyone, self.config.bits)
            return weights.at[places].get(mode="promise_in_bounds").sum((-2, -1), where=fires)

        return lax.map(from_parent, everyone, batch_size=max(_ARCS_AT_ONCE // len(everyone), 1))

    @nn.nowrap
    def _features(self, nodes: Nodes, heads: Array) -> tuple[Array, Array]:
        return nodes.features(heads, jnp.arange(1, len(heads) + 1), self.config.bits)

    @nn.nowrap
    def _label_places(self, nodes: Nodes, heads: Array) -> Array:
        """Where each feature's weight for label 0 is. The tags between play no part in labels."""
        return self._features(nodes, heads)[0][..., : len(TEMPLATES)] + 1

    @nn.nowrap
    def _best_labels(self, weights: Array, nodes: Nodes, heads: Array) -> Array:
        places = self._label_places(nodes, heads)
        runs = jax.vmap(lambda at: lax.dynamic_slice_in_dim(weights, at, self.labels))(
            places.ravel()
        )
        return allowed_labels(runs.reshape(len(heads), -1, self.labels).sum(1), heads).argmax(-1)

    @nn.nowrap
    def _learn(self, learning: bool, state: tuple, row: tuple) -> tuple[tuple, dict[str, Array]]:
        """Parses a sentence and labels its gold arcs, then corrects the weights for both."""
        (learner, zeros), (nodes, length, heads, labels) = state, row
        scores = self._arc_scores(learner.weights, nodes)
        if self.config.update == "mira":  # The tree that is furthest from its margin.
            scores -= jnp.arange(len(scores))[:, None] == jnp.pad(heads, (1, 0))
        guessed_heads = DECODERS[self.config.decoder].best(scores, length).heads.clip(0)
        guessed_labels = self._best_labels(learner.weights, nodes, heads)
        first = self._label_places(nodes, heads)
        rivals: dict[str, tuple[Array, Array, Callable]] = {
            "arc_loss": (heads, guessed_heads, partial(self._features, nodes)),
            "label_loss": (
                labels,
                guessed_labels,
                lambda of: (first + of[:, None, None], first > 0),
            ),
        }
        losses, changes = {}, []
        for name, (gold, guess, features) in rivals.items():
            wrong = (gold != guess) & (jnp.arange(len(gold)) < length)
            places, fires = map(jnp.stack, zip(features(gold), features(guess), strict=True))
            signs = jnp.array([1.0, -1.0])[:, None] * wrong
            places, difference = places.ravel(), (signs[..., None, None] * fires).ravel()
            losses[name] = nn.relu(wrong.sum() - (learner.weights[places] * difference).sum())
            if self.config.update == "mira":
                step, zeros = mira_step(losses[name], places, difference, zeros)
            else:
                step = losses[name] > 0
            changes.append((places, step * difference))
        if learning:
            learner = learner.moved(*map(jnp.concat, zip(*changes, strict=True)))
            learner = learner._replace(seen=learner.seen + (length > 0))
        return (learner, zeros), losses
