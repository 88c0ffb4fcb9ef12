"""CYK as a grammar for the chart: a phrase is any two neighbouring phrases or words."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array

from jaxparse.decoders import chart
from jaxparse.decoders.batches import over_sentences
from jaxparse.decoders.derivations import extend_beam
from jaxparse.decoders.distribution import differentiable
from jaxparse.decoders.logspace import log_sum_exp, softmax

_GRAMMAR = chart.Grammar(left=(0,), right=(0,), least=(0,))


def _items(scores: Array, lengths: Array) -> tuple[chart.Sides, Array]:
    """The chart's positions are words, so span (i, j) is the item from i to j - 1."""
    own = scores[None, :, :-1, 1:]
    return chart.Sides(own, own), jnp.clip(lengths - 1, 0, own.shape[-1] - 1)


@differentiable
@over_sentences
def _unlabelled_sums(scores: Array, lengths: Array) -> tuple[Array, Array]:
    total, mass = chart.sums(_GRAMMAR, *_items(scores, lengths))
    marginals = jnp.pad(mass.left[0] + mass.right[0], ((0, 0), (0, 1), (1, 0)))
    return jnp.where(lengths == 0, 0.0, total), marginals


def sums(scores: Array, lengths: Array) -> tuple[Array, Array]:
    """The log-partition and the marginals of `[*batch, n+1, n+1, label]` scores."""
    total, marginals = _unlabelled_sums(log_sum_exp(scores, -1), lengths)
    if scores.shape[-1] == 1:
        return total, marginals[..., None]
    return total, marginals[..., None] * softmax(scores)


@over_sentences
def find(scores: Array, lengths: Array, *noise: Array, search: Callable) -> tuple[Array, Array]:
    """Runs a search of `derivations`. Returns the trees' spans in preorder, and their regrets."""
    items = search(_GRAMMAR, *_items(scores, lengths), *noise)
    places = jnp.arange(2 * scores.shape[-1] - 3, dtype=jnp.int32)

    def preorder(start: Array, width: Array) -> Array:
        # Before a phrase come the earlier phrases and the words to its left. Words fill the rest.
        own_places = jnp.where(width > 0, places[: len(start)] + start, len(places))
        extra_words = (
            jnp.zeros_like(start, shape=len(places)).at[own_places].set(width, mode="drop")
        )
        is_word = (extra_words == 0).astype(jnp.int32)
        starts = is_word.cumsum() - is_word
        return jnp.stack([starts, starts + extra_words + 1], axis=-1)

    spans = jax.vmap(jax.vmap(preorder))(items.start, items.width)
    lengths = lengths[:, None]
    only_tree = jnp.where(jnp.arange(spans.shape[1]) == 0, 0.0, -jnp.inf)
    regret = jnp.where(lengths == 0, only_tree, items.regret)
    return jnp.where((places < 2 * lengths[..., None] - 1)[..., None], spans, -1), regret


@over_sentences
def k_best_labels(options: Array, lengths: Array, spans: Array, regret: Array) -> tuple:
    """Carries the beam on from the k best bracketings to their labels, node by node.

    Args:
        options: `[batch, tree, node, label]`: the scores of `spans`.

    Returns:
        The spans, labels and regrets of the k best labelled trees.
    """
    _, k, nodes, labels = options.shape
    no_label = jnp.where(jnp.arange(labels) == 0, 0.0, -jnp.inf)
    options = jnp.where(spans[..., :1] >= 0, options, no_label)

    def step(beam: tuple[Array, Array], node: Array) -> tuple[tuple[Array, Array], None]:
        regret, history = beam
        own = jnp.take_along_axis(options[:, :, node], history[..., -1:], 1)
        label, regret, history = extend_beam(own, regret, history)
        return (regret, history.at[:, :, node].set(label)), None

    # Each tree's history is its labels, then the bracketing that it came from.
    history = (
        jnp.zeros_like(spans, shape=(*regret.shape, nodes + 1)) + jnp.arange(k, dtype="i4")[:, None]
    )
    (regret, history), _ = lax.scan(step, (regret, history), jnp.arange(nodes))
    return jnp.take_along_axis(spans, history[..., -1:, None], 1), history[..., :-1], regret
