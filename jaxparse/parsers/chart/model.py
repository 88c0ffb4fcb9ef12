"""The chart parser's network, its decoding and its two losses."""

from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array
lazy import optax

from jaxparse import decoders
from jaxparse.nn import scorers
from jaxparse.nn.encoder import Encoder, encoded
from jaxparse.nn.layers import Dense
from jaxparse.nn.losses import below, cross_entropy
from jaxparse.parsers.chart.config import ChartConfig
from jaxparse.parsers.chart.trees import BARE_ROOT_LABEL, NULL_LABEL, Trees, at, of
from jaxparse.parsers.interface import PLAIN, Batch, Loss, Request

_BANNED = -1e9


def _within_fixed(scores: Array, spans: Array, batch: Batch) -> Array:
    """Bans at each fixed span the labels that the caller does not allow there."""
    if "fixed_spans" not in batch:
        return scores
    same = (spans[:, :, None] == batch["fixed_spans"][:, None]).all(-1)
    return jnp.where(same @ ~jnp.asarray(batch["fixed_labels"]), _BANNED, scores)


class ChartModel(nn.Module):
    """Calling it parses a batch; its `loss` method scores one that holds gold trees.

    Attributes:
        config: The loss and the scorers' sizes.
        encoder: Gives a vector for START, each word and STOP. None if callers bring `tokens`.
        labels: The number of unary chains. Label 0 is null and label 1 the bare root.
        tags: The number of part-of-speech tags.
        dtype: "float32" or "bfloat16", for matrix products.
        gives_chart: Whether a parse also has the `chart` that CYK ran on: a CRF's marginals.
    """

    config: ChartConfig
    encoder: Encoder | None
    labels: int
    tags: int
    dtype: str = "float32"
    gives_chart: bool = False

    def setup(self) -> None:
        config = self.config
        self.crf = config.loss == "crf"
        self.labeller = scorers.LabelScorer(
            self.labels, config.label_hidden, not self.crf, self.dtype
        )
        self.bracketer = scorers.Biaffine(config.span_hidden, self.dtype)
        self.tagger = Dense(self.tags, self.dtype)

    def __call__(
        self, batch: Batch, tokens: Array | None = None, request: Request = PLAIN
    ) -> dict[str, Array]:
        """Returns the best trees' `spans` and `labels` in preorder, and `tags` if it has them.

        The trees hold the batch's `fixed_spans`, if it has any, with labels in `fixed_labels`.
        """
        lengths = jnp.asarray(batch["length"])
        tokens, posts = self._encode(batch, tokens)
        projected = self.labeller.project(posts)

        def labels_of(spans: Array) -> Array:
            return _within_fixed(self._labels(projected, spans, lengths), spans, batch)

        brackets = self.bracketer(posts) if self.crf else self._best_labels(labels_of, posts)
        if "fixed_spans" in batch:
            brackets = decoders.require_spans(brackets, lengths, batch["fixed_spans"])
        chart = decoders.cyk_marginals(brackets, lengths) if self.crf else brackets
        spans = decoders.cyk(jnp.where(brackets > -jnp.inf, chart, -jnp.inf), lengths).spans
        scores = labels_of(spans)
        labels = scores.argmax(-1)
        if self.crf:
            probability = at(chart, spans) * nn.softmax(scores).max(-1)
            optional = scores[..., NULL_LABEL] > _BANNED
            doubtful = optional & (probability < self.config.min_probability)
            labels = jnp.where(doubtful, NULL_LABEL, labels)
        arrays = {"spans": spans, "labels": labels}
        if self.gives_chart:
            arrays["chart"] = chart
        if self.config.tag_weight:
            arrays["tags"] = self.tagger(tokens[:, 1:-1]).argmax(-1)
        if request != PLAIN:
            arrays |= Trees(brackets, chart, labels_of, lengths).weigh(spans, labels, request.k)
        return arrays

    def loss(self, batch: Batch, tokens: Array | None = None) -> Loss:
        """The loss a word. The batch also holds `gold_spans`, `gold_labels` and `gold_tags`."""
        lengths = jnp.asarray(batch["length"])
        tokens, posts = self._encode(batch, tokens)
        tree_loss = self._crf_loss if self.crf else self._margin_loss
        gold = jnp.asarray(batch["gold_spans"]), jnp.asarray(batch["gold_labels"])
        metrics = {"tree_loss": tree_loss(posts, lengths, *gold).sum()}
        total = metrics["tree_loss"]
        if self.config.tag_weight:
            logits = self.tagger(tokens[:, 1:-1])
            metrics["tag_loss"] = cross_entropy(logits, batch["gold_tags"], lengths)
            total += self.config.tag_weight * metrics["tag_loss"]
        return Loss(total, lengths.sum(), metrics)

    def _encode(self, batch: Batch, tokens: Array | None) -> tuple[Array, Array]:
        tokens = encoded(self.encoder, batch, tokens)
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
            scores += jnp.arange(self.labels) != at(gold_chart, spans)[..., None]
        return jnp.where(jnp.arange(self.labels) == banned, _BANNED, scores)

    def _best_labels(self, labels_of: Callable[[Array], Array], posts: Array) -> Array:
        """Each span's best label score."""
        if self.is_initializing():  # Parameters cannot be made inside the loop.
            labels_of(jnp.zeros((len(posts), 1, 2), jnp.int32))
        return scorers.map_spans(lambda spans: labels_of(spans).max(-1), *posts.shape[:2])

    def _margin_loss(self, posts: Array, lengths: Array, spans: Array, labels: Array) -> Array:
        """`max_T [s(T) + cost(T)] - s(gold)`, or 0. Only those two trees carry gradient."""
        projected = self.labeller.project(posts)
        real = below(2 * lengths - 1, spans.shape[1])
        empty = jnp.full((posts.shape[1],) * 2, NULL_LABEL)
        gold_chart = jax.vmap(lambda spans, labels: empty.at[spans[:, 0], spans[:, 1]].set(labels))(
            spans, labels
        )
        gold = of(self._labels(projected, spans, lengths), labels)

        still = lax.stop_gradient(projected)
        chart = self._best_labels(lambda s: self._labels(still, s, lengths, gold_chart), posts)
        rival_spans = decoders.cyk(lax.stop_gradient(chart), lengths).spans
        scores = self._labels(projected, rival_spans, lengths, gold_chart)
        rival = of(scores, scores.argmax(-1))
        return nn.relu((rival - gold).sum(-1, where=real))

    def _crf_loss(self, posts: Array, lengths: Array, spans: Array, labels: Array) -> Array:
        """`-log p(gold brackets)`, plus the cross-entropy of their labels."""
        chart = self.bracketer(posts)
        logits = self._labels(self.labeller.project(posts), spans, lengths)
        label_errors = optax.softmax_cross_entropy_with_integer_labels(logits, labels)
        real = below(2 * lengths - 1, spans.shape[1])
        per_span = (label_errors - at(chart, spans)).sum(-1, where=real)
        return decoders.cyk_log_partition(chart, lengths) + per_span
