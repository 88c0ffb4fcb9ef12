"""The arc-standard transition system (Nivre 2004), for whole batches on the device.

Node 0 is ROOT and nodes 1 to n are the words. With s1 the top of the stack and s2 under it:

    action 0          SHIFT     moves the first word of the buffer onto the stack
    action 1 + 2 * l  LEFT(l)   makes s1 the head of s2, which leaves the stack
    action 2 + 2 * l  RIGHT(l)  makes s2 the head of s1, which leaves the stack

A sentence takes 2n actions, each in constant time, and ends as a projective tree with one root.
Label 0 is the root's, and no other arc's unless it is the only label. -1 pads everything.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jaxparse.decoders.batches import Integers, integers, with_axes

SHIFT = 0

# A word on the stack is a record of 7 nodes, each with its label: itself, its two leftmost and two
# rightmost children, its leftmost child's leftmost, and its rightmost child's rightmost. A head's
# new record is these places of its old one followed by its dependent's.
_AFTER_LEFT, _AFTER_RIGHT = np.array([0, 7, 1, 3, 4, 8, 6]), np.array([0, 1, 2, 7, 3, 5, 10])
_ROOT_ROW = 2  # Two empty records lie under ROOT, so that the top three always exist.


class View(NamedTuple):
    """What the classifier of Chen and Manning (2014) sees of a configuration; -1 is nothing.

    Attributes:
        nodes: The top three of the stack and the first three of the buffer. Then, for s1 and for
            s2: its two leftmost left children, its two rightmost right children, the leftmost
            child of the leftmost, and the rightmost child of the rightmost.
        labels: The labels of those 12 descendants.
    """

    nodes: Int[Array, "*batch 18"]
    labels: Int[Array, "*batch 12"]


class Derivation(NamedTuple):
    """Labelled trees, with the actions that build them and the view before each action."""

    heads: Int[Array, "*batch n"]
    labels: Int[Array, "*batch n"]
    actions: Int[Array, "*batch step"]
    views: View


class Configuration(NamedTuple):
    """A batch of stacks and buffers. `start` gives the first, and `apply` the next.

    Attributes:
        stack: Each item's record of nodes and of their labels.
        depth: The number of words on the stack.
        buffer: The first word of the buffer, which runs to `lengths`.
    """

    stack: Int[Array, "*batch row 2 7"]
    depth: Int[Array, "*batch"]
    buffer: Int[Array, "*batch"]
    lengths: Int[Array, "*batch"]

    @classmethod
    def start(cls, lengths: Integers, n: int) -> "Configuration":
        """ROOT on the stack and the words in the buffer, with room for sentences of `n` words."""
        lengths = integers("lengths", lengths)
        stack = jnp.full((*lengths.shape, _ROOT_ROW + 1 + n, 2, 7), -1, jnp.int32)
        zeros = jnp.zeros_like(lengths)
        # A length that there is no room for leaves no tree, rather than a tree over fewer words.
        lengths = jnp.where(lengths <= n, lengths, 0)
        return cls(stack.at[..., _ROOT_ROW, 0, 0].set(0), zeros, zeros + 1, lengths)

    def view(self) -> View:
        top, batch = self._top(), self.depth.shape
        ahead = self.buffer[..., None] + jnp.arange(3)
        ahead = jnp.where(ahead <= self.lengths[..., None], ahead, -1)
        nodes, labels = (top[..., :2, part, 1:].reshape(*batch, 12) for part in range(2))
        return View(jnp.concat([top[..., 0, 0], ahead, nodes], axis=-1), labels)

    def legal(self, labels: int = 1) -> Bool[Array, "*batch action"]:
        """Which of the `2 * labels + 1` actions may come next. None may in a finished sentence."""
        actions, depth = jnp.arange(2 * labels + 1), self.depth[..., None]
        more = (self.buffer <= self.lengths)[..., None]
        between_words = (depth >= 2) & ((actions > 2) | (labels == 1))
        from_root = (actions == 2) & (depth == 1) & ~more
        return jnp.where(actions == SHIFT, more, between_words | from_root)

    def apply(self, actions: Integers) -> "Configuration":
        """The configurations after one legal action each. An action of -1 changes nothing."""
        actions, top = integers("actions", actions), self._top()
        shift, left = actions == SHIFT, (actions % 2 == 1)[..., None, None]
        first, second = top[..., 0, :, :], top[..., 1, :, :]
        dependent = jnp.where(left, second, first)
        is_own_label = np.arange(14).reshape(2, 7) == 7
        dependent = jnp.where(is_own_label, (actions[..., None, None] - 1) // 2, dependent)
        pair = jnp.concat([jnp.where(left, first, second), dependent], axis=-1)
        joined = jnp.where(left, pair[..., _AFTER_LEFT], pair[..., _AFTER_RIGHT])
        shifted = jnp.where(np.arange(14).reshape(2, 7) == 0, self.buffer[..., None, None], -1)
        record = jnp.where((actions > SHIFT)[..., None, None], joined, first)
        record = jnp.where(shift[..., None, None], shifted, record)
        depth = self.depth + shift - (actions > SHIFT)
        stack = self.stack.at[*_rows(depth), _ROOT_ROW + depth].set(record, mode="clip")
        return self._replace(stack=stack, depth=depth, buffer=self.buffer + shift)

    def _top(self) -> Int[Array, "*batch 3 2 7"]:
        rows = _ROOT_ROW + self.depth[..., None] - jnp.arange(3)
        return self.stack.at[*_rows(rows)[:-1], rows].get(mode="clip")


def _rows(array: Array) -> tuple[Array, ...]:
    return jnp.indices(array.shape, sparse=True)


def _derive(choose: Callable[[Configuration, View], Array], start: Configuration) -> Derivation:
    """Takes the chosen action 2n times, in one scan, and collects the arcs afterwards."""
    n = start.stack.shape[-3] - _ROOT_ROW - 1

    def step(configuration: Configuration, _: None) -> tuple[Configuration, tuple]:
        view = configuration.view()
        actions = choose(configuration, view).astype(jnp.int32)
        return configuration.apply(actions), (actions, view)

    _, steps = lax.scan(step, start, length=2 * n)
    actions, views = jax.tree.map(lambda array: jnp.moveaxis(array, 0, start.depth.ndim), steps)
    first, second, left = views.nodes[..., 0], views.nodes[..., 1], actions % 2 == 1
    places = jnp.where(actions > SHIFT, jnp.where(left, second, first) - 1, n)
    empty = jnp.full((*start.depth.shape, n), -1, jnp.int32).at[*_rows(places)[:-1], places]
    heads = empty.set(jnp.where(left, first, second), mode="drop")
    return Derivation(heads, empty.set((actions - 1) // 2, mode="drop"), actions, views)


def arc_standard(
    score: Callable[[View], Float[Array, "*batch action"]], lengths: Integers, n: int
) -> Derivation:
    """Parses greedily: at each step, takes the legal action with the highest score.

    Args:
        score: A pure function from a batch of views to the scores of `2 * labels + 1` actions.
            Whatever it returns, NaN included, each sentence gets a whole tree.
        lengths: The number of words in each sentence.
        n: The padded number of words. The scan takes `2 * n` steps.
    """

    def best(configuration: Configuration, view: View) -> Array:
        scores, batch = score(view), configuration.depth.shape
        if scores.shape[:-1] != batch or scores.shape[-1] % 2 == 0 or scores.shape[-1] < 3:
            raise ValueError(
                "score must return [*batch, 2 * labels + 1], where *batch is the shape of "
                f"lengths, {batch}; got {scores.shape}"
            )
        legal = configuration.legal(scores.shape[-1] // 2)
        chosen = jnp.where(legal, jnp.nan_to_num(scores.astype(jnp.float32)), -jnp.inf).argmax(-1)
        unfinished = (configuration.depth > 0) | (configuration.buffer <= configuration.lengths)
        return jnp.where(unfinished, chosen, -1)

    return _derive(best, Configuration.start(lengths, n))


@jax.jit
def arc_standard_oracle(
    heads: Integers, lengths: Integers, labels: Integers | None = None
) -> Derivation:
    """The actions that build the given `[*batch, n]` trees, attaching each word as early as it can.

    Heads that are no projective tree with one root get a derivation that is all -1.
    """
    heads, lengths = integers("heads", heads), integers("lengths", lengths)
    labels = jnp.zeros_like(heads) if labels is None else integers("labels", labels)
    if not heads.ndim or heads.shape[:-1] != lengths.shape or labels.shape != heads.shape:
        raise ValueError(
            "heads and labels must be [*batch, n], where *batch is the shape of lengths, "
            f"{lengths.shape}; got {heads.shape} and {labels.shape}"
        )
    words = jnp.arange(1, heads.shape[-1] + 1)
    real = words <= lengths[..., None]
    above = jnp.where(real & (heads > 0), heads - 1, len(words))
    last_child = jnp.zeros_like(heads).at[*_rows(heads)[:-1], above].max(words, mode="drop")
    gold = jnp.stack([heads, labels, last_child], axis=-1)

    def right_action(configuration: Configuration, view: View) -> Array:
        nodes, legal = view.nodes[..., :2], configuration.legal()
        head, label, last = jnp.unstack(gold[*_rows(nodes)[:-1], (nodes - 1).clip(0)], axis=-1)
        left = legal[..., 1] & (head[..., 1] == nodes[..., 0])
        right = legal[..., 2] & (head[..., 0] == nodes[..., 1])
        right &= last[..., 0] < configuration.buffer
        choices: list[Array | int] = [1 + 2 * label[..., 1], 2 + 2 * label[..., 0], SHIFT]
        return jnp.select([left, right, legal[..., SHIFT]], choices, -1)

    found = _derive(right_action, Configuration.start(lengths, len(words)))
    whole = (found.actions >= 0).sum(-1) == 2 * lengths
    return jax.tree.map(lambda array: jnp.where(with_axes(whole, array.ndim), array, -1), found)
