"""A bidirectional LSTM over padded sequences."""

from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float

from jaxparse.nn import layers


class BiLSTM(nn.Module):
    """One layer, with `features` units each way.

    Padding passes the state on unchanged, so the forward outputs end, and the backward ones
    begin, with the final state of their direction.
    """

    features: int
    dtype: str = "float32"

    @nn.compact
    def __call__(
        self, inputs: Float[Array, "batch step dim"], mask: Bool[Array, "batch step"]
    ) -> tuple[Float[Array, "batch step units"], Float[Array, "batch step units"]]:
        """Returns the forward and the backward outputs."""
        inputs, mask = inputs.swapaxes(0, 1), mask.T[..., None]
        return self._run("forward", inputs, mask), self._run("backward", inputs, mask)

    def _run(self, direction: str, inputs: Array, mask: Array) -> Array:
        # The inputs' share of the gates is one large product, outside the loop.
        gates = layers.Dense(4 * self.features, self.dtype, name=direction)(inputs)
        shape = (self.features, 4 * self.features)
        kernel = self.param(f"{direction}_recurrent", nn.initializers.glorot_uniform(), shape)
        return _recur(self.dtype, direction == "backward", gates, kernel, mask).swapaxes(0, 1)


def _cell(state: tuple[Array, Array], gates: Array, real: Array) -> tuple[Array, Array]:
    cell, hidden = state
    write, forget, read, candidate = jnp.split(gates, 4, axis=-1)
    new_cell = nn.sigmoid(forget + 1) * cell + nn.sigmoid(write) * jnp.tanh(candidate)
    new_hidden = nn.sigmoid(read) * jnp.tanh(new_cell)
    return jnp.where(real, new_cell, cell), jnp.where(real, new_hidden, hidden)


@partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def _recur(dtype: str, reverse: bool, gates: Array, kernel: ArrayLike, mask: Array) -> Array:
    """The outputs at each step, given the inputs' share of the gates."""
    return _forward(dtype, reverse, gates, kernel, mask)[0]


def _forward(dtype: str, reverse: bool, gates: Array, kernel: ArrayLike, mask: Array) -> tuple:
    kernel = jnp.asarray(kernel, dtype)

    def step(state: tuple, item: tuple) -> tuple[tuple, tuple]:
        gates = item[0] + layers.matmul(state[1], kernel, dtype)
        after = _cell(state, gates, item[1])
        return after, (after[1], state, gates)

    zeros = jnp.zeros((gates.shape[1], len(kernel)), jnp.float32)
    _, (outputs, states, gates) = lax.scan(step, (zeros, zeros), (gates, mask), reverse=reverse)
    return outputs, (states, gates, kernel, mask)


def _backward(dtype: str, reverse: bool, saved: tuple, d_outputs: Array) -> tuple:
    # Left to autodiff, each step would save a dozen arrays and add to the kernel's whole gradient.
    states, gates, kernel, mask = saved
    transposed = kernel.T

    def step(d_after: tuple, item: tuple) -> tuple[tuple, Array]:
        state, gates, real, d_output = item
        _, pull_back = jax.vjp(partial(_cell, real=real), state, gates)
        (d_cell, d_hidden), d_gates = pull_back((d_after[0], d_after[1] + d_output))
        return (d_cell, d_hidden + layers.matmul(d_gates, transposed, dtype)), d_gates

    zeros, items = jnp.zeros_like(d_outputs[0]), (states, gates, mask, d_outputs)
    _, d_gates = lax.scan(step, (zeros, zeros), items, reverse=not reverse)
    hidden, rows = (array.reshape(-1, array.shape[-1]) for array in (states[1], d_gates))
    return d_gates, layers.matmul(hidden.T, rows, dtype), None


_recur.defvjp(_forward, _backward)
