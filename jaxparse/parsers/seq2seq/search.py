"""Batched beam search for linearised trees, in one loop on the device."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Int

SYMBOLS_A_TOKEN = 5
"""An output has room for this many symbols for each padded token. English needs under three."""

Step = Callable[[Any, Array], tuple[Any, Array]]
"""From a state and `[batch, beam]` last symbols to the next state and `[batch, beam, symbol]`
log-probabilities. The state is a pytree of `[batch, beam, ...]` arrays."""


class Grammar(NamedTuple):
    """What each symbol does. Symbol 0 is END, which also stands before the first.

    Attributes:
        opens: Whether it opens a phrase.
        tags: Whether it takes a word.
        partner: The number of the symbol that closes the phrase it opens, or else -1.
    """

    opens: np.ndarray
    tags: np.ndarray
    partner: np.ndarray

    @classmethod
    def of(cls, symbols: Sequence[str]) -> Grammar:
        opens = np.array([symbol[0] == "(" for symbol in symbols])
        tags = np.array([False, *(symbol[0] not in "()" for symbol in symbols[1:])])
        partner = [symbols.index(")" + s[1:]) if s[0] == "(" else -1 for s in symbols]
        return cls(opens, tags, np.array(partner))


class _Prefix(NamedTuple):
    """Of each sequence so far: the words left, and the symbols that would close it, last first."""

    words: Int[Array, "batch beam"]
    depth: Int[Array, "batch beam"]
    owed: Int[Array, "batch beam depth"]

    def legal(self, grammar: Grammar, last: Array, room: Array) -> Array:
        """The symbols after which a tree can still be finished within `room` symbols."""
        more = self.words > 0
        may_open = more & (self.words + self.depth + 3 <= room)
        # With no phrase open, the symbol owed is END.
        may_close = jnp.where(self.depth > 0, ~jnp.asarray(grammar.opens)[last], ~more)
        closes = self.owed[..., :1] == np.arange(len(grammar.opens))
        return (
            may_open[..., None] & grammar.opens
            | more[..., None] & grammar.tags
            | may_close[..., None] & closes
        )

    def after(self, grammar: Grammar, symbol: Array) -> _Prefix:
        opens, tags, partner = (jnp.asarray(table)[symbol] for table in grammar)
        closes = ~opens & ~tags & (symbol > 0)
        pushed = jnp.concat([partner[..., None], self.owed[..., :-1]], axis=-1)
        popped = jnp.pad(self.owed[..., 1:], [(0, 0), (0, 0), (0, 1)])
        owed = jnp.where(opens[..., None], pushed, jnp.where(closes[..., None], popped, self.owed))
        return _Prefix(self.words - tags, self.depth + opens - closes, owed)


class _Beams(NamedTuple):
    """The search so far, best first. `trail` holds each step's `parent * symbols + symbol`."""

    time: Array
    state: Any
    prefix: _Prefix | None
    last: Int[Array, "batch beam"]
    ended: Array
    scores: Array
    trail: Int[Array, "time batch beam"]


def beam_search(
    step: Step,
    start: Any,
    grammar: Grammar,
    lengths: Int[Array, " batch"],
    limit: int,
    *,
    beam: int,
    masked: bool = True,
) -> tuple[Int[Array, "batch time"], Array]:
    """The best sequence found for each sentence, padded with END, and its log-probability.

    It stops once every sentence's best sequence has ended: the others can only fall.

    Args:
        start: The first state, as a beam of one.
        limit: The most symbols in a sequence, which must be more than any sentence's words.
        masked: Whether to ban the symbols that lead to no tree over exactly `lengths` words.
    """
    shape, size = (len(lengths), beam), len(grammar.opens)
    only_end = np.where(np.arange(size) == 0, 0, -np.inf).astype(np.float32)

    def extend(beams: _Beams) -> _Beams:
        state, chances = step(beams.state, beams.last)
        if beams.prefix:
            legal = beams.prefix.legal(grammar, beams.last, limit - beams.time)
            chances = jnp.where(legal, jnp.nan_to_num(chances, nan=-1e9, neginf=-1e9), -jnp.inf)
        totals = beams.scores[..., None] + jnp.where(beams.ended[..., None], only_end, chances)
        scores, chosen = lax.top_k(totals.reshape(len(lengths), -1), beam)
        parents, last = jnp.divmod(chosen, size)
        state, prefix = (state, beams.prefix) if beam == 1 else _of((state, beams.prefix), parents)
        prefix = prefix and prefix.after(grammar, last)
        trail = beams.trail.at[beams.time].set(chosen)
        return _Beams(beams.time + 1, state, prefix, last, last == 0, scores, trail)

    zeros = jnp.zeros(shape, jnp.int32)
    owed = jnp.zeros((*shape, limit // 2 + 1), jnp.int32)
    first = _Beams(
        time=jnp.int32(0),
        state=jax.tree.map(lambda array: jnp.repeat(array, beam, 1), start),
        prefix=_Prefix(zeros + lengths[:, None], zeros, owed) if masked else None,
        last=zeros,
        ended=zeros + lengths[:, None] == 0,
        scores=jnp.full(shape, -jnp.inf, jnp.float32).at[:, 0].set(0),
        trail=jnp.zeros((limit, *shape), jnp.int32),
    )
    beams = lax.while_loop(lambda b: (b.time < limit) & ~b.ended[:, 0].all(), extend, first)

    def back(place: Array, chosen: Array) -> tuple[Array, Array]:
        return jnp.divmod(jnp.take_along_axis(chosen, place, 1), size)

    _, symbols = lax.scan(back, zeros[:, :1], beams.trail, reverse=True)
    return symbols[..., 0].T, beams.scores[:, 0]


def _of(tree: Any, parents: Int[Array, "batch beam"]) -> Any:
    """Each beam's parent's part of `[batch, beam, ...]` arrays."""
    take = jax.vmap(partial(jnp.take, axis=0, mode="clip"))
    return jax.tree.map(lambda array: take(array, parents), tree)
