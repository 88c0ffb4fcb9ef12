"""The matrix-tree theorem without subtraction, so that it holds for scores of any range.

Where the words' favourite heads form a cycle, the Laplacian is nearly singular, and an ordinary
determinant cancels to noise. Here words are taken out one at a time: an arc into the word is
passed on to the word's own heads, and each pivot is a sum of what is left, not a difference
(Grassmann, Taksar and Heyman 1985). The pivots multiply to the partition function. All of it
runs on log-weights.

For a single root, ROOT's arcs are infinitely unlikely: they count in the last pivot alone.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from jaxparse.decoders import edmonds
from jaxparse.decoders.arcs import ends_of_paths
from jaxparse.decoders.batches import over_sentences
from jaxparse.decoders.logspace import draw, finite, log_sum_exp, share, softmax


class _Sum(NamedTuple):
    """A log-sum as `top + log(total)`. Kept apart, its terms' shares add up to 1 at any scale."""

    top: Array
    total: Array

    def plus(self, term: Array) -> "_Sum":
        leads = term > self.top
        top = jnp.where(leads, term, self.top)
        lesser = share(jnp.where(leads, self.top, term), top)
        return _Sum(top, jnp.where(leads, self.total * lesser + 1, self.total + lesser))

    def log_at(self, index: tuple) -> Array:
        return self.top[index] + jnp.log(self.total[index])


class _Eliminated(NamedTuple):
    """A graph with all its words taken out, first to last. Node 0 is ROOT, and word k is node k+1.

    Attributes:
        order: The sentence's node at each node here. Swapping twice undoes it.
        direct: The scores, by `[word, head]`.
        merged: Each arc together with its detours through words that went before both its ends.
        into: For each word, the arcs into it when it went.
        onward: For each word, its own arcs when it went, less its pivot.
        total: The log-partition.
    """

    order: Int[Array, "batch m"]
    direct: Float[Array, "batch n m"]
    merged: _Sum
    into: Float[Array, "n batch n"]
    onward: Float[Array, "n batch m"]
    total: Float[Array, " batch"]


def chain_padding(scores: Array, lengths: Array) -> Array:
    """Hangs each padding word from the node before it, which changes no sum."""
    nodes = jnp.arange(scores.shape[-1])
    return jnp.where((nodes[:, None] + 1 == nodes) & (nodes > lengths[:, None, None]), 0.0, scores)


def _reorder(arcs: Array, order: Array) -> Array:
    return jax.vmap(lambda arcs, order: arcs[order][:, order])(arcs, order)


def _in_pivot(word: Array, n: int, single_root: bool) -> Array:
    return (jnp.arange(n + 1) > 0) | (word == n - 1) | (not single_root)


def _eliminate(scores: Array, lengths: Array, single_root: bool) -> _Eliminated:
    n = scores.shape[-1] - 1
    nodes, scores = jnp.arange(n + 1, dtype=jnp.int32), chain_padding(scores, lengths)
    order = jnp.zeros_like(lengths)[:, None] + nodes
    if single_root:
        # A word that can be the root goes last, so that every other has a word left to depend on.
        heads = edmonds.best(lax.stop_gradient(scores), lengths, single_root=True)
        root = 1 + lax.argmin(heads, 1, jnp.int32)[:, None]
        order = jnp.where(nodes == root, n, jnp.where(nodes == n, root, nodes))
        scores = _reorder(scores, order)

    def step(arcs: _Sum, word: Array) -> tuple[_Sum, tuple[Array, Array, Array]]:
        own = jnp.where((nodes == 0) | (nodes > word + 1), arcs.log_at(np.s_[:, word]), -jnp.inf)
        pivot = log_sum_exp(jnp.where(_in_pivot(word, n, single_root), own, -jnp.inf), -1)
        onward = own - finite(pivot)[:, None]
        into = jnp.where(nodes[:n] > word, arcs.log_at(np.s_[:, :, word + 1]), -jnp.inf)
        return arcs.plus(into[:, :, None] + onward[:, None]), (into, onward, pivot)

    direct = scores[:, :, 1:].mT
    merged, history = lax.scan(step, _Sum(direct, jnp.ones_like(direct)), nodes[:n])
    into, onward, pivots = history
    return _Eliminated(order, direct, merged, into, onward, pivots.sum(0))


@over_sentences
def sums(scores: Array, lengths: Array, *, single_root: bool) -> tuple[Array, Array]:
    """The log-partition and the marginals, found by putting the words back, last to first."""
    graph, n = _eliminate(scores, lengths, single_root), scores.shape[-1] - 1
    nodes = jnp.arange(n + 1)

    def part(term: Array) -> Array:
        return share(term, graph.merged.top) / graph.merged.total

    def step(mass: Array, removed: tuple[Array, Array, Array]) -> tuple[Array, None]:
        word, into, onward = removed
        detours = mass * part(into[:, :, None] + onward[:, None])
        arriving, leaving = detours.sum(2), detours.sum(1)
        # The word has one head, however many detours pass through it.
        chances = softmax(jnp.where(_in_pivot(word, n, single_root), onward, -jnp.inf))
        leaving += (1 - arriving.sum(-1, keepdims=True)) * chances
        mass = jnp.where(nodes == word + 1, arriving[:, :, None], mass)
        return jnp.where(nodes[:n, None] == word, leaving[:, None], mass), None

    removed = nodes[:n], graph.into, graph.onward
    mass, _ = lax.scan(step, jnp.zeros_like(graph.direct), removed, reverse=True)
    marginals = jnp.pad((mass * part(graph.direct)).mT, ((0, 0), (0, 0), (1, 0)))
    if single_root:
        marginals = _reorder(marginals, graph.order)
    real = (scores > -jnp.inf) & (graph.total > -jnp.inf)[:, None, None]
    return graph.total, jnp.where(real & (marginals > 0), marginals, 0.0)


@over_sentences
def sample(scores: Array, lengths: Array, uniforms: Array, *, single_root: bool) -> tuple:
    """Exact samples from `[batch, sample, n, n]` uniforms: heads, and whether a tree exists.

    Words are put back last to first. Each arc of the tree so far was a detour through the word,
    or not, by its share of the arc's weight. That gives the other words' heads their exact joint
    distribution, since the partition function is linear in each word's arcs. The word then
    draws its own head from outside its descendants.
    """
    graph, n = _eliminate(scores, lengths, single_root), scores.shape[-1] - 1
    nodes = jnp.arange(n + 1, dtype=jnp.int32)
    words = nodes[:n]

    def one(direct: Array, into: Array, onward: Array, uniforms: Array) -> Array:
        def step(heads: Array, word: Array) -> tuple[Array, None]:
            later, chance = words > word, uniforms[word]
            detours = jnp.where(words[:, None] <= word, into + onward[:, heads], -jnp.inf)
            routes = softmax(jnp.concat([detours, direct[None, words, heads]]).T)
            takes_detour = later & (chance < routes[:, word])
            heads = jnp.where(takes_detour | (words == word), word + 1, heads)
            root_is_free = ~(later & (heads == 0)).any() | (not single_root)
            allowed = jnp.concat([root_is_free[None], ends_of_paths(heads) == 0])
            head = draw(jnp.where(allowed, onward[word], -jnp.inf), chance[word])
            return jnp.where(words == word, head, heads), None

        return lax.scan(step, jnp.zeros_like(uniforms[0], jnp.int32), words, reverse=True)[0]

    many = jax.vmap(one, in_axes=(None, None, None, 0))
    heads = jax.vmap(many, in_axes=(0, 1, 1, 0))(graph.direct, graph.into, graph.onward, uniforms)
    heads = jax.vmap(lambda heads, order: order[heads[:, order[1:] - 1]])(heads, graph.order)
    return heads, (graph.total > -jnp.inf)[:, None]
