"""Binary constituency trees, by CYK.

`scores` is `[*batch, n+1, n+1]` or `[*batch, n+1, n+1, label]`, where `*batch` is the shape of
`lengths`. Entry `[i, j]` scores words `i` to `j-1`, and -inf forbids it. A tree scores the sum
of its 2n-1 spans, one-word spans and the whole sentence included. Entries with `i >= j` or
`j > length` are never read. Time is O(n^3) and memory O(n^2) a sentence, in float32.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Int

from jaxparse.decoders import derivations, span_chart
from jaxparse.decoders import spans as span_arrays
from jaxparse.decoders.batches import Integers, single, tree_count, uniforms, with_axes
from jaxparse.decoders.distribution import Distribution, restrict
from jaxparse.decoders.logspace import draw, finite, log_sum_exp


class SpanTree(NamedTuple):
    """A batch of binary trees.

    Attributes:
        spans: `(start, end)` of each node in preorder, padded with -1.
        labels: Each node's label (0 if the scores have none), padded with -1.
        score: The tree's score. Where no tree is left it is -inf, and the rest is all padding.
    """

    spans: Int[Array, "*batch node 2"]
    labels: Int[Array, "*batch node"]
    score: Float[Array, "*batch"]


@jax.jit
def cyk(scores: ArrayLike, lengths: Integers) -> SpanTree:
    """Finds each sentence's best binary tree.

    Ties go to the leftmost split and the lowest label. The gradient of `score` is 1 at the
    tree's parts and 0 elsewhere.
    """
    trees = _distribution(scores, lengths)
    spans, regret = _best_spans(trees, derivations.best)
    labels = span_arrays.label_scores(trees.scores, spans).argmax(-1)
    return single(_scored(trees, spans, labels, regret), trees.lengths)


@partial(jax.jit, static_argnames="k")
def cyk_k_best(scores: ArrayLike, lengths: Integers, k: int) -> SpanTree:
    """Finds the k best trees, best first, on an axis after the batch axes.

    Trees that differ only in a label count as different. Where there are fewer than k, the rest
    are padding with score -inf.
    """
    trees = _distribution(scores, lengths)
    spans, regret = _best_spans(trees, partial(derivations.k_best, k=tree_count("k", k)))
    labels = jnp.zeros_like(spans[..., 0])
    if trees.scores.shape[-1] > 1:
        options = span_arrays.label_scores(lax.stop_gradient(trees.scores), spans)
        spans, labels, regret = span_chart.k_best_labels(options, trees.lengths, spans, regret)
    return _scored(trees, spans, labels, regret)


@partial(jax.jit, static_argnames="samples")
def cyk_sample(
    key: Array, scores: ArrayLike, lengths: Integers, *, samples: int | None = None
) -> SpanTree:
    """Draws a tree with probability proportional to exp(score).

    With `samples`, draws that many independent ones, on an axis after the batch axes.
    """
    trees = _distribution(scores, lengths)
    noise = uniforms(key, trees.lengths, samples, 2, 2 * trees.scores.shape[-2] - 3)
    summed = log_sum_exp(lax.stop_gradient(trees.centred), -1)
    spans, regret = span_chart.find(
        summed, trees.lengths, noise[..., 0, :], search=derivations.sample
    )
    labels = draw(span_arrays.label_scores(trees.scores, spans), noise[..., 1, :])
    found = _scored(trees, spans, labels, regret)
    return single(found, trees.lengths) if samples is None else found


@jax.jit
def cyk_mbr(scores: ArrayLike, lengths: Integers) -> SpanTree:
    """Finds the tree of minimum risk: the one expected to have the most labelled spans right.

    Its `score` is that expected number. It never holds a forbidden part.
    """
    return cyk(_distribution(scores, lengths).gains().reshape(jnp.shape(scores)), lengths)


@jax.jit
def cyk_log_partition(scores: ArrayLike, lengths: Integers) -> Array:
    """Returns `[*batch]`: the log of the sum of exp(score) over all trees and labellings.

    Its gradient is `cyk_marginals`.
    """
    return _distribution(scores, lengths).log_partition()


@jax.jit
def cyk_marginals(scores: ArrayLike, lengths: Integers) -> Array:
    """Returns each part's probability of being in the tree, shaped like `scores`.

    Padding, forbidden parts and sentences with no tree left get exactly 0.
    """
    return _distribution(scores, lengths).marginals().reshape(jnp.shape(scores))


@jax.jit
def cyk_entropy(scores: ArrayLike, lengths: Integers) -> Array:
    """Returns `[*batch]`: the entropy of the labelled trees in nats, or 0 if there is none."""
    return _distribution(scores, lengths).entropy()


@jax.jit
def cyk_log_prob(
    scores: ArrayLike, lengths: Integers, spans: Integers, labels: Integers | None = None
) -> Array:
    """Returns the log-probability of the given trees, or -inf for spans that are no binary tree.

    Args:
        spans: `[*batch, ..., node, 2]`: all 2 * length - 1 spans in any order, padded with -1.
            Axes after the batch axes, such as samples, stay in the result.
        labels: `[*batch, ..., node]`. Without them, every labelling of the tree counts.
    """
    trees = _distribution(scores, lengths)
    spans, labels = span_arrays.checked_spans(spans, labels, trees.lengths, trees=True)
    options = span_arrays.label_scores(trees.centred, spans)
    parts = log_sum_exp(options, -1) if labels is None else _labelled(options, labels)
    score = jnp.where(spans[..., 0] >= 0, parts, 0.0).sum(-1)
    is_tree = span_arrays.is_binary_tree(spans, with_axes(trees.lengths, score.ndim))
    return trees.log_prob(jnp.where(is_tree, score, -jnp.inf))


def _distribution(scores: ArrayLike, lengths: Integers) -> Distribution:
    scores, lengths = span_arrays.checked(scores, lengths)
    scores, spoilt = restrict(scores, span_arrays.real_spans(scores, lengths), lengths)
    # Every tree has as many spans, so any one offset will do. Taking the word score nearest to 0
    # follows a shift of all the scores, but not a few huge ones that force or mask a span.
    words = jnp.diagonal(lax.stop_gradient(scores), 1, -3, -2).max(-2)
    nearest = jnp.abs(words).argmin(-1, keepdims=True)
    offset = finite(jnp.take_along_axis(words, nearest, -1)[..., 0])
    shift = offset * (2 * lengths - 1)
    offsets = with_axes(offset, scores.ndim)
    return Distribution(scores, lengths, offsets, shift, spoilt, span_chart.sums)


def _best_spans(trees: Distribution, search: Callable) -> tuple[Array, Array]:
    return span_chart.find(lax.stop_gradient(trees.centred).max(-1), trees.lengths, search=search)


def _labelled(options: Array, labels: Array) -> Array:
    """Each span's score with its label; -inf for a label that the scores do not have."""
    chosen = labels[..., None] == jnp.arange(options.shape[-1])
    return jnp.where(chosen.any(-1), jnp.where(chosen, options, 0.0).sum(-1), -jnp.inf)


def _scored(trees: Distribution, spans: Array, labels: Array, regret: Array) -> SpanTree:
    found = regret > -jnp.inf
    real = (spans[..., 0] >= 0) & found[..., None]
    parts = _labelled(span_arrays.label_scores(trees.scores, spans), labels)
    score = jnp.where(found, jnp.where(real, parts, 0.0).sum(-1), -jnp.inf)
    labels = jnp.where(real, labels, -1).astype(jnp.int32)
    return SpanTree(jnp.where(real[..., None], spans, -1), labels, trees.flagged(score))
