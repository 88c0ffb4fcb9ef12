"""The generator: a stack LSTM that writes a sentence and its binary tree, one action at a time.

The stack is persistent. Action t, counting from 1, leaves its item in cell t, with a link to the
cell under it; cell 0 is the empty stack. Popping is then only following links, and the links
follow from the tree, so that the scan never writes anywhere but the next cell.
"""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int
lazy import optax

from jaxparse.nn import layers, lstm
from jaxparse.nn.losses import below
from jaxparse.parsers.induction import END


class Actions(NamedTuple):
    """One tree's nodes in postorder: a word is a SHIFT and a phrase a REDUCE.

    Attributes:
        reduces: Which kind each is.
        start: Its first word.
        under: The cell that its item lies on.
        tops: For each fencepost, the top cell when the word after it is shifted.
    """

    reduces: Bool[Array, " action"]
    start: Int[Array, " action"]
    under: Int[Array, " action"]
    tops: Int[Array, " post"]


def actions_of(spans: Int[Array, "node 2"]) -> Actions:
    """The spans may be in any order, and padded with empty ones."""
    nodes, (start, end) = len(spans), spans.T
    order = jnp.argsort(jnp.where(start < end, end * nodes - start, nodes * nodes + 1))
    start, end = jnp.where(start < end, spans.T, 0)[:, order]
    cells = jnp.where(end > 0, jnp.arange(1, nodes + 1), 0)
    tops = jnp.zeros((nodes + 3) // 2, jnp.int32).at[end].max(cells)
    return Actions(end - start > 1, start, tops[start], tops)


def _rows(array: Array, places: Array) -> Array:
    return jax.vmap(lambda row, places: row[places])(array, places)


class Generator(nn.Module):
    """Scores sentences with their trees. Dropout is on if it gets a "dropout" key."""

    layers: int
    dropout: float = 0.0
    dtype: str = "float32"

    @nn.compact
    def __call__(
        self,
        table: Float[Array, "word dim"],
        words: Int[Array, "batch n"],
        lengths: Int[Array, " batch"],
        spans: Int[Array, "batch node 2"],
    ) -> tuple[Float[Array, " batch"], Float[Array, " batch"]]:
        """Returns log p of the words, and of the actions. `table` embeds words and predicts them.

        After the tree, the end of the sentence is shifted and reduced like one more word.
        """
        (batch, n), dim = words.shape, table.shape[1]
        posts, whole = jnp.arange(n + 1), lengths[:, None]
        words = jnp.where(posts == whole, END, jnp.pad(words, ((0, 0), (0, 1))))
        ending = jnp.stack([whole, whole + 1, 0 * whole, whole + 1], axis=-1).reshape(batch, 2, 2)
        actions = jax.vmap(actions_of)(jnp.concat([spans, ending], axis=1))
        shifted = _rows(layers.dropout(self, table[words], self.dropout), actions.start)
        states = layers.dropout(self, self._run(actions, shifted), self.dropout)

        # Action t is chosen in cell t - 1. With fewer than two items, it can only be a SHIFT.
        logits = layers.Dense(1, self.dtype, name="action")(states[:, 1:])[..., 0]
        free = (actions.under[:, :-1] > 0) & below(2 * lengths, 2 * n)
        action_errors = optax.sigmoid_binary_cross_entropy(logits, actions.reduces[:, 1:])

        bias = self.param("word_bias", nn.initializers.zeros, (len(table),))
        before = _rows(states, actions.tops[:, :-1]) * (4 / dim**0.5)
        total = nn.logsumexp(layers.matmul(before, table.T, self.dtype) + bias, -1)
        word_logs = (before * table[words]).sum(-1) + bias[words] - total
        return word_logs.sum(1, where=posts <= whole), -action_errors.sum(1, where=free)

    def _run(self, actions: Actions, shifted: Array) -> Float[Array, "batch cell dim"]:
        """The top layer's state in each cell but the last, after which nothing is chosen."""
        batch, cells, dim = shifted.shape

        def linear(name: str, gates: int) -> tuple[Array, Array]:
            shape, init = (2 * dim, gates * dim), nn.initializers
            kernel = self.param(f"{name}_kernel", init.glorot_uniform(), shape)
            return kernel, self.param(f"{name}_bias", init.zeros, shape[1:])

        def gates(weights: tuple[Array, Array], first: Array, second: Array) -> Array:
            both = jnp.concat([first, second], axis=-1)
            return layers.matmul(both, weights[0], self.dtype) + weights[1]

        composition = linear("composition", 5)
        stacked = [linear(f"layer_{index}", 4) for index in range(self.layers)]
        kept = jnp.ones((batch, cells - 1, self.layers - 1, dim), jnp.float32)
        kept = jnp.moveaxis(layers.dropout(self, kept, self.dropout) if kept.size else kept, 0, 2)

        def step(carry: tuple, inputs: tuple) -> tuple[tuple, Array]:
            (items, states, right), (cell, reduces, left_cell, under, word, kept) = carry, inputs
            rows = jnp.arange(batch)
            left = jnp.split(items[left_cell, rows], 2, -1)
            forget, others = jnp.split(gates(composition, left[1], right[1]), [dim], -1)
            merged = lstm.cell(right, others, nn.sigmoid(forget + 1) * left[0])
            item = jnp.where(reduces, merged[0], 0.0), jnp.where(reduces, merged[1], word)

            hidden, pushed = item[1], []
            for index, state in enumerate(jnp.split(states[under, rows], self.layers, -1)):
                memory, previous = jnp.split(state, 2, -1)
                hidden = hidden * kept[index - 1] if index else hidden
                memory, hidden = lstm.cell(
                    (memory, previous), gates(stacked[index], hidden, previous)
                )
                pushed += [memory, hidden]
            items, states = (
                lax.dynamic_update_index_in_dim(array, jnp.concat(new, axis=-1), cell, 0)
                for array, new in ((items, item), (states, pushed))
            )
            return (items, states, item), hidden

        zeros = jnp.zeros((batch, dim), jnp.float32)
        empty = (jnp.tile(zeros, (cells, 1, 2 * count)) for count in (1, self.layers))
        # A REDUCE takes the top item, which the last action pushed, and the one under that.
        left_cells = jnp.pad(actions.under[:, :-1], ((0, 0), (1, 0)))
        by_row = actions.reduces[..., None], left_cells, actions.under, shifted
        inputs = jnp.arange(1, cells), *(array.swapaxes(0, 1)[:-1] for array in by_row), kept
        _, tops = lax.scan(step, (*empty, (zeros, zeros)), inputs)
        return jnp.pad(tops.swapaxes(0, 1), ((0, 0), (1, 0), (0, 0)))
