"""The chart parser's network, its decoding and its two losses."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax import lax
from jaxtyping import Array

from jaxparse import decoders
from jaxparse.nn import scorers
from jaxparse.nn.encoder import Encoder
from jaxparse.nn.layers import Dense
from jaxparse.nn.losses import below, cross_entropy
from jaxparse.parsers.chart.config import ChartConfig
from jaxparse.parsers.interface import Batch, Loss

NULL_LABEL, BARE_ROOT_LABEL = 0, 1


def _at(chart: Array, spans: Array) -> Array:
    """Each row's chart cells at its spans."""
    return jax.vmap(lambda cells, spans: cells[spans[:, 0], spans[:, 1]])(chart, spans)


def _of(scores: Array, labels: Array) -> Array:
    return jnp.take_along_axis(scores, labels[..., None], axis=-1)[..., 0]


class ChartModel(nn.Module):
    """Calling it parses a batch; its `loss` method scores one that holds gold trees.

    Attributes:
        config: The loss and the scorers' sizes.
        encoder: Gives a vector for START, each word and STOP.
        labels: The number of unary chains. Label 0 is null and label 1 the bare root.
        tags: The number of part-of-speech tags.
        dtype: "float32" or "bfloat16", for matrix products.
    """

    config: ChartConfig
    encoder: Encoder
    labels: int
    tags: int
    dtype: str = "float32"

    def setup(self) -> None:
        config = self.config
        self.crf = config.loss == "crf"
        self.labeller = scorers.LabelScorer(
            self.labels, config.label_hidden, not self.crf, self.dtype
        )
        self.bracketer = scorers.Biaffine(config.span_hidden, self.dtype)
        self.tagger = Dense(self.tags, self.dtype)

    def __call__(self, batch: Batch) -> dict[str, Array]:
        """Returns the best trees' `spans` and `labels` in preorder, and `tags` if it has them."""
        lengths = jnp.asarray(batch["length"])
        tokens, posts = self._encode(batch)
        projected = self.labeller.project(posts)
        if self.crf:
            chart = decoders.cyk_marginals(self.bracketer(posts), lengths)
        else:
            chart = self._best_label_chart(projected, lengths)
        spans = decoders.cyk(chart, lengths).spans
        scores = self._labels(projected, spans, lengths)
        labels = scores.argmax(-1)
        if self.crf:
            probability = _at(chart, spans) * nn.softmax(scores).max(-1)
            doubtful = (probability < self.config.min_probability).at[:, 0].set(False)  # The root.
            labels = jnp.where(doubtful, NULL_LABEL, labels)
        arrays = {"spans": spans, "labels": labels}
        if self.config.tag_weight:
            arrays["tags"] = self.tagger(tokens[:, 1:-1]).argmax(-1)
        return arrays

    def loss(self, batch: Batch) -> Loss:
        """The loss a word. The batch also holds `gold_spans`, `gold_labels` and `gold_tags`."""
        lengths = jnp.asarray(batch["length"])
        tokens, posts = self._encode(batch)
        tree_loss = self._crf_loss if self.crf else self._margin_loss
        gold = jnp.asarray(batch["gold_spans"]), jnp.asarray(batch["gold_labels"])
        metrics = {"tree_loss": tree_loss(posts, lengths, *gold).sum()}
        total = metrics["tree_loss"]
        if self.config.tag_weight:
            logits = self.tagger(tokens[:, 1:-1])
            metrics["tag_loss"] = cross_entropy(logits, batch["gold_tags"], lengths)
            total += self.config.tag_weight * metrics["tag_loss"]
        return Loss(total, lengths.sum(), metrics)

    def _encode(self, batch: Batch) -> tuple[Array, Array]:
        tokens = self.encoder(batch)
        return tokens, (scorers.neighbours if self.crf else scorers.fenceposts)(tokens)

    def _labels(
        self, projected: tuple, spans: Array, lengths: Array, gold_chart: Array | None = None
    ) -> Array:
        """Label scores, with null banned at the root and the bare root everywhere else.

        If the gold is given, wrong labels get 1 more.
        """
        is_root = spans[..., 1] - spans[..., 0] == lengths[:, None]
        banned = jnp.where(is_root, NULL_LABEL, BARE_ROOT_LABEL)[..., None]
        scores = self.labeller(projected, spans)
        if gold_chart is not None:
            scores += jnp.arange(self.labels) != _at(gold_chart, spans)[..., None]
        return jnp.where(jnp.arange(self.labels) == banned, -1e9, scores)

    def _best_label_chart(
        self, projected: tuple[Array, Array], lengths: Array, gold_chart: Array | None = None
    ) -> Array:
        """Each span's best label score."""
        if self.is_initializing():  # Parameters cannot be made inside the loop.
            self.labeller(projected, jnp.zeros((len(lengths), 1, 2), jnp.int32))

        def best(spans: Array) -> Array:
            return self._labels(projected, spans, lengths, gold_chart).max(-1)

        return scorers.map_spans(best, *projected[0].shape[:2])

    def _margin_loss(self, posts: Array, lengths: Array, spans: Array, labels: Array) -> Array:
        """`max_T [s(T) + cost(T)] - s(gold)`, or 0. Only those two trees carry gradient."""
        projected = self.labeller.project(posts)
        real = below(2 * lengths - 1, spans.shape[1])
        empty = jnp.full((posts.shape[1],) * 2, NULL_LABEL)
        gold_chart = jax.vmap(lambda spans, labels: empty.at[spans[:, 0], spans[:, 1]].set(labels))(
            spans, labels
        )
        gold = _of(self._labels(projected, spans, lengths), labels)

        chart = self._best_label_chart(lax.stop_gradient(projected), lengths, gold_chart)
        rival_spans = decoders.cyk(lax.stop_gradient(chart), lengths).spans
        scores = self._labels(projected, rival_spans, lengths, gold_chart)
        rival = _of(scores, scores.argmax(-1))
        return nn.relu((rival - gold).sum(-1, where=real))

    def _crf_loss(self, posts: Array, lengths: Array, spans: Array, labels: Array) -> Array:
        """`-log p(gold brackets)`, plus the cross-entropy of their labels."""
        chart = self.bracketer(posts)
        logits = self._labels(self.labeller.project(posts), spans, lengths)
        label_errors = optax.softmax_cross_entropy_with_integer_labels(logits, labels)
        real = below(2 * lengths - 1, spans.shape[1])
        per_span = (label_errors - _at(chart, spans)).sum(-1, where=real)
        return decoders.cyk_log_partition(chart, lengths) + per_span
