"""The k best dependency trees from a decoder of the best one, after Lawler (1972).

Each tree that is found splits the trees left in its own set into n sets: those that first differ
from it at word 1, at word 2, and so on. The next tree is the best of any set made so far.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array

from jaxparse.decoders.batches import over_sentences

_SETS_AT_ONCE = 8


def _differing_first_at(scores: Array, heads: Array, word: Array) -> Array:
    """The scores of the trees that have these heads before index `word`, and another there."""
    nodes = jnp.arange(len(scores))
    own = nodes[:, None] == jnp.pad(heads, (1, 0))
    return jnp.where(jnp.where(own, nodes == word + 1, nodes <= word), -jnp.inf, scores)


@over_sentences
def k_best(scores: Array, lengths: Array, *, best: Callable, k: int) -> tuple[Array, Array]:
    """Returns `[batch, k, n]` heads, and whether each tree exists. `best` gives an `ArcTree`."""

    def of_sentence(scores: Array, length: Array) -> tuple[Array, Array]:
        words = jnp.arange(len(scores) - 1)

        def step(state: tuple, rank: Array) -> tuple[tuple, Array]:
            sets, trees, waiting = state

            def best_score(word: Array) -> Array:
                return best(_differing_first_at(sets[rank], trees[rank], word), length).score

            splits = lax.map(best_score, words, batch_size=_SETS_AT_ONCE)
            live = (words < length) & (trees[rank, 0] >= 0)
            waiting = waiting.at[rank].set(jnp.where(live, splits, -jnp.inf))
            parent, word = jnp.divmod(waiting.argmax().astype(jnp.int32), len(words))
            found = waiting[parent, word] > -jnp.inf
            chosen = _differing_first_at(sets[parent], trees[parent], word)
            heads = jnp.where(found, best(chosen, length).heads, -1)
            sets, trees = sets.at[rank + 1].set(chosen), trees.at[rank + 1].set(heads)
            return (sets, trees, waiting.at[parent, word].set(-jnp.inf)), found

        first = best(scores, length)
        start = (
            jnp.repeat(scores[None], k, 0),
            jnp.repeat(first.heads[None], k, 0),
            jnp.repeat(jnp.full_like(scores[:1, 1:], -jnp.inf), k, 0),
        )
        (_, trees, _), found = lax.scan(step, start, jnp.arange(k - 1))
        return trees, jnp.concat([(first.score > -jnp.inf)[None], found])

    return jax.vmap(of_sentence)(scores, lengths)
