"""Arc scores and lists of heads: what the two families of dependency trees share."""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from jaxparse.decoders.batches import Integers, integers, with_axes
from jaxparse.decoders.distribution import Distribution, Sums, restrict
from jaxparse.decoders.logspace import finite
from jaxparse.decoders.spans import any_crossing


class ArcTree(NamedTuple):
    """A batch of dependency trees.

    Attributes:
        heads: The head of each word from 1 to n, where 0 is ROOT, padded with -1.
        score: The tree's score. Where no tree is left it is -inf, and `heads` is all padding.
    """

    heads: Int[Array, "*batch n"]
    score: Float[Array, "*batch"]


def checked(scores: ArrayLike, lengths: Integers) -> tuple[Array, Array]:
    """Returns float32 scores and int32 lengths."""
    scores, lengths = jnp.asarray(scores, jnp.float32), integers("lengths", lengths)
    if (
        scores.ndim != lengths.ndim + 2
        or scores.shape[:-2] != lengths.shape
        or not 2 <= scores.shape[-1] == scores.shape[-2]
    ):
        raise ValueError(
            "scores must be [*batch, n+1, n+1] with n >= 1, indexed [head, dependent], where "
            f"*batch is the shape of lengths, {lengths.shape}; got {scores.shape}"
        )
    return scores, lengths


def checked_heads(heads: Integers, scores: Array, *, trees: bool = False) -> Array:
    """Returns int32 `[*batch, n]`. With `trees`, more axes may follow the batch axes."""
    heads, batch, n = integers("heads", heads), scores.shape[:-2], scores.shape[-1] - 1
    extra = heads.shape[len(batch) : -1] if trees else ()
    if heads.shape != (*batch, *extra, n):
        raise ValueError(
            f"heads must be [*batch, n], one for each word but none for ROOT, so {(*batch, n)} "
            f"for scores of {scores.shape}; got {heads.shape}"
        )
    return heads


def is_arc(head: Array, dependent: Array, lengths: Array) -> Array:
    inside = (head >= 0) & (head <= lengths) & (dependent > 0) & (dependent <= lengths)
    return inside & (head != dependent)


def distribution(scores: ArrayLike, lengths: Integers, sums: Sums) -> Distribution:
    scores, lengths = checked(scores, lengths)
    nodes = jnp.arange(scores.shape[-1])
    # A length that the scores cannot hold leaves no tree, rather than a tree over fewer words.
    fits = (lengths >= 0) & (lengths < len(nodes))
    real = is_arc(nodes[:, None], nodes, jnp.where(fits, lengths, 0)[..., None, None])
    scores, spoilt = restrict(scores, real, lengths)
    # Every word has one head, so each may have an offset of its own.
    offsets = finite(lax.stop_gradient(scores).max(-2, keepdims=True))
    lengths = jnp.where(fits, lengths, 1)
    return Distribution(scores, lengths, offsets, offsets.sum((-2, -1)), spoilt, sums)


def scored(trees: Distribution, heads: Array, found: Array) -> ArcTree:
    """Scores `[*batch, ..., n]` heads, and blanks those not `found` or with a forbidden arc."""
    score = jnp.where(found, _score(trees.scores, trees.lengths, heads), -jnp.inf)
    real = _words(trees.lengths, heads) & (score > -jnp.inf)[..., None]
    score = jnp.where(score > -jnp.inf, score, -jnp.inf)  # No tree, no gradient.
    return ArcTree(jnp.where(real, heads, -1).astype(jnp.int32), trees.flagged(score))


def log_prob(trees: Distribution, heads: Integers, *, single_root: bool, projective: bool) -> Array:
    heads = checked_heads(heads, trees.scores, trees=True)
    real, words = _words(trees.lengths, heads), jnp.arange(1, heads.shape[-1] + 1)
    arcs = is_arc(heads, words, with_axes(trees.lengths, heads.ndim))
    is_tree = ((arcs & (ends_of_paths(jnp.where(arcs, heads, 0)) == 0)) | ~real).all(-1)
    if single_root:
        is_tree &= root_count(trees.lengths, heads) <= 1
    if projective:
        ends = jnp.where(real, heads, words)
        is_tree &= ~any_crossing(jnp.minimum(ends, words), jnp.maximum(ends, words))
    return trees.log_prob(jnp.where(is_tree, _score(trees.centred, trees.lengths, heads), -jnp.inf))


def root_count(lengths: Array, heads: Array) -> Array:
    return (_words(lengths, heads) & (heads == 0)).sum(-1)


def ends_of_paths(heads: Int[Array, "*rows n"]) -> Int[Array, "*rows n"]:
    """Where following heads takes each word: to ROOT, or to a word on a cycle."""
    above = jnp.concat([jnp.zeros_like(heads[..., :1]), heads], axis=-1)

    def double(_: Array | int, above: Array) -> Array:
        return jnp.take_along_axis(above, above, -1, mode="clip")

    return lax.fori_loop(0, heads.shape[-1].bit_length(), double, above)[..., 1:]


def _words(lengths: Array, heads: Array) -> Bool[Array, "..."]:
    return jnp.arange(heads.shape[-1]) < with_axes(lengths, heads.ndim)


def _score(scores: Array, lengths: Array, heads: Array) -> Array:
    rows = heads.reshape(*lengths.shape, math.prod(heads.shape[lengths.ndim : -1]), heads.shape[-1])
    arcs = jnp.take_along_axis(scores[..., 1:], rows, -2, mode="clip").reshape(heads.shape)
    return jnp.where(_words(lengths, heads), arcs, 0.0).sum(-1)
