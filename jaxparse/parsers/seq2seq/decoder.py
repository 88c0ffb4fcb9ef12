"""One step of the decoder, as a pure function that training and the search both loop over."""

from dataclasses import replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jaxtyping import Array, Bool, Float, Int

from jaxparse.nn.layers import matmul
from jaxparse.nn.lstm import cell


class State(NamedTuple):
    """Each layer's cell and hidden vector, the last step's output, and the words taken so far."""

    layers: tuple[tuple[Array, Array], ...]
    output: Float[Array, "batch beam dim"]
    taken: Int[Array, "batch beam"]


class Attention(NamedTuple):
    """What the decoder attends to, which is each word and STOP, and the weights it does so by."""

    states: Float[Array, "batch token dim"]
    keys: Float[Array, "batch token hidden"]
    mask: Bool[Array, "batch token"]
    query: Float[Array, "dim hidden"]
    vector: Float[Array, " hidden"]
    join: Float[Array, "both dim"]
    next_word_bias: float

    def __call__(self, top: Array, taken: Array, dtype: str) -> tuple[Array, Array]:
        """The top layer's vector joined with what it attends to, and the attention's weights."""
        queries = matmul(top, self.query, dtype)
        logits = (jnp.tanh(self.keys[:, None] + queries[:, :, None]) * self.vector).sum(-1)
        logits += self.next_word_bias * (jnp.arange(logits.shape[-1]) == taken[..., None])
        weights = jax.nn.softmax(jnp.where(self.mask[:, None], logits, -1e30))
        both = jnp.concat([top, weights @ self.states], axis=-1)
        return jnp.tanh(matmul(both, self.join, dtype)), weights


@struct.dataclass
class Decoder:
    """The decoder's weights, with what the encoder made of a batch.

    Attributes:
        start: The encoder's last state, as a beam of one.
        symbols: Each symbol's share of the first layer's gates.
        tags: Whether each symbol takes a word.
        kernels: For each layer, from its input and its hidden vector to its gates.
        biases: Those of the layers above the first.
        readout: The kernel and the bias that score the symbols.
    """

    start: State
    symbols: Array
    tags: Array
    kernels: tuple[Array, ...]
    biases: tuple[Array, ...]
    attention: Attention | None
    readout: tuple[Array, Array]
    dtype: str = struct.field(pytree_node=False)

    def advance(
        self, state: State, last: Int[Array, "batch beam"], kept: Array | None = None
    ) -> tuple[State, Array | None]:
        """The state after the `last` symbol, and its attention weights.

        `kept` holds a dropout mask for each layer but the top one.
        """
        layers, inputs = [], [state.output] if self.attention else []
        parts = zip(state.layers, self.kernels, (self.symbols[last], *self.biases), strict=True)
        for index, (before, kernel, bias) in enumerate(parts):
            if index and kept is not None:
                inputs = [inputs[0] * kept[index - 1]]
            gates = matmul(jnp.concat([*inputs, before[1]], axis=-1), kernel, self.dtype) + bias
            layers.append(cell(before, gates))
            inputs = [layers[-1][1]]
        top, taken = layers[-1][1], state.taken + self.tags[last]
        output, weights = self.attention(top, taken, self.dtype) if self.attention else (top, None)
        return State(tuple(layers), output, taken), weights

    def logits(self, outputs: Array) -> Array:
        return matmul(outputs, self.readout[0], self.dtype) + self.readout[1]

    def step(self, state: State, last: Int[Array, "batch beam"]) -> tuple[State, Array]:
        """The next state, and the log-probability of each symbol after the `last` one."""
        state, _ = self.advance(state, last)
        return state, jax.nn.log_softmax(self.logits(state.output))

    def renumbered(self, numbers: np.ndarray, tags: np.ndarray) -> Decoder:
        """The decoder whose symbol `i` is this one's `numbers[i]`, if it knows that symbol."""
        kernel, bias = (array[..., numbers] for array in self.readout)
        unknown = (numbers == 0) & (np.arange(len(numbers)) > 0)
        readout = kernel, jnp.where(unknown, -jnp.inf, bias)
        return replace(self, symbols=self.symbols[numbers], tags=jnp.asarray(tags), readout=readout)
