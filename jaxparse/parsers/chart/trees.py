"""The CRF's distribution over labelled trees: their probabilities, and the most probable ones.

A derivation is a binary tree with a label on each span, which may be null. A tree is the phrases
that are not null, and its probability is the sum over all the derivations that give it.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array

from jaxparse import decoders
from jaxparse.nn.scorers import map_spans

NULL_LABEL, BARE_ROOT_LABEL = 0, 1

# Several derivations may give one tree, so this many are searched for each tree wanted.
_DERIVATIONS_A_TREE = 4


def trees_wanted(derivations: int) -> int:
    return derivations // _DERIVATIONS_A_TREE


def at(chart: Array, spans: Array) -> Array:
    """Each row's chart cells at its spans."""
    return jax.vmap(lambda cells, spans: cells[spans[:, 0], spans[:, 1]])(chart, spans)


def of(scores: Array, labels: Array) -> Array:
    """Each item's score for its label."""
    return jnp.take_along_axis(scores, labels[..., None], axis=-1)[..., 0]


class Trees(NamedTuple):
    """The trees of a batch of sentences.

    Attributes:
        brackets: The `[batch, post, post]` span scores.
        marginals: Each span's probability of being in the derivation.
        labels_of: From `[batch, span, 2]` spans to their label scores.
    """

    brackets: Array
    marginals: Array
    labels_of: Callable[[Array], Array]
    lengths: Array

    def weigh(self, spans: Array, labels: Array, k: int) -> dict[str, Array]:
        """Arrays with an axis for the given derivation and then for enough others for `k` trees.

        They are `all_spans`, `all_labels`, the `chain_chances` of each label at each of those
        spans, and `tree_probability`, which is -1 past the last derivation.
        """
        spans, labels = spans[None], labels[None]
        if k:
            more_spans, more_labels = self._k_best(k)
            spans, labels = jnp.concat([spans, more_spans]), jnp.concat([labels, more_labels])
        null = self._chart(lambda chances: chances[..., NULL_LABEL])
        total = decoders.cyk_log_partition(self.brackets, self.lengths)

        def weigh_one(tree: tuple[Array, Array]) -> tuple[Array, Array]:
            spans, labels = tree
            chances = jax.nn.log_softmax(self.labels_of(spans))
            phrases = jnp.where(((labels > 0) & (spans[..., 0] >= 0))[..., None], spans, -1)
            put = jax.vmap(lambda cells, at, values: cells.at[at[:, 0], at[:, 1]].set(values))
            chart = self.brackets + put(null, phrases, of(chances, labels))
            chart = decoders.require_spans(chart, self.lengths, phrases)
            share = jnp.exp(decoders.cyk_log_partition(chart, self.lengths) - total).clip(0, 1)
            chances = jnp.exp(chances) * at(self.marginals, spans)[..., None]
            return chances, jnp.where(spans[:, 0, 0] < 0, -1, share)

        names = "all_spans", "all_labels", "chain_chances", "tree_probability"
        arrays = spans, labels, *lax.map(weigh_one, (spans, labels))
        return {name: array.swapaxes(0, 1) for name, array in zip(names, arrays, strict=True)}

    def _chart(self, pick: Callable[[Array], Array]) -> Array:
        """What `pick` takes from the log-probabilities of each span's labels."""
        return map_spans(
            lambda spans: pick(jax.nn.log_softmax(self.labels_of(spans))), *self.brackets.shape[:2]
        )

    def _k_best(self, k: int) -> tuple[Array, Array]:
        """The best derivations, on the first axis. No span needs more than its k best labels."""

        def top(scores: Array) -> tuple[Array, Array]:
            values, labels = lax.top_k(scores, min(k, scores.shape[-1]))
            return jnp.where(values > -1e8, values, -jnp.inf), labels

        chart = self.brackets[..., None] + self._chart(lambda chances: top(chances)[0])
        found = decoders.cyk_k_best(chart, self.lengths, _DERIVATIONS_A_TREE * k)
        spans, ranks = found.spans.swapaxes(0, 1), found.labels.swapaxes(0, 1)
        labels = lax.map(lambda tree: of(top(self.labels_of(tree[0]))[1], tree[1]), (spans, ranks))
        return spans, labels
