"""LSTMs over padded sequences."""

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
        forward, backward = (
            _run(self, name, self.features, self.dtype, inputs, mask)[0]
            for name in ("forward", "backward")
        )
        return forward, backward


class LSTM(nn.Module):
    """One layer in one direction. If it reads in `reverse`, its outputs still keep their places."""

    features: int
    reverse: bool = False
    dtype: str = "float32"

    @nn.compact
    def __call__(
        self, inputs: Float[Array, "batch step dim"], mask: Bool[Array, "batch step"]
    ) -> tuple[Float[Array, "batch step units"], tuple[Array, Array]]:
        """Returns the outputs, and the last cell and hidden vector."""
        direction = "backward" if self.reverse else "forward"
        return _run(self, direction, self.features, self.dtype, inputs, mask)


def _run(
    module: nn.Module, direction: str, units: int, dtype: str, inputs: Array, mask: Array
) -> tuple[Array, tuple[Array, Array]]:
    # The inputs' share of the gates is one large product, outside the loop.
    gates = layers.Dense(4 * units, dtype, name=direction)(inputs.swapaxes(0, 1))
    shape = (units, 4 * units)
    kernel = module.param(f"{direction}_recurrent", nn.initializers.glorot_uniform(), shape)
    outputs, last = _recur(dtype, direction == "backward", gates, kernel, mask.T[..., None])
    return outputs.swapaxes(0, 1), last


def cell(
    state: tuple[Array, Array], gates: Array, more: Array | None = None
) -> tuple[Array, Array]:
    """The next cell and hidden vector. A tree LSTM adds `more`, kept from the other child."""
    write, forget, read, candidate = jnp.split(gates, 4, axis=-1)
    memory = nn.sigmoid(forget + 1) * state[0] + nn.sigmoid(write) * jnp.tanh(candidate)
    memory = memory if more is None else memory + more
    return memory, nn.sigmoid(read) * jnp.tanh(memory)


def _cell(state: tuple[Array, Array], gates: Array, real: Array) -> tuple[Array, Array]:
    after = cell(state, gates)
    return jnp.where(real, after[0], state[0]), jnp.where(real, after[1], state[1])


@partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def _recur(dtype: str, reverse: bool, gates: Array, kernel: ArrayLike, mask: Array) -> tuple:
    """The outputs at each step and the last state, given the inputs' share of the gates."""
    return _forward(dtype, reverse, gates, kernel, mask)[0]


def _forward(dtype: str, reverse: bool, gates: Array, kernel: ArrayLike, mask: Array) -> tuple:
    kernel = jnp.asarray(kernel, dtype)

    def step(state: tuple, item: tuple) -> tuple[tuple, tuple]:
        gates = item[0] + layers.matmul(state[1], kernel, dtype)
        after = _cell(state, gates, item[1])
        return after, (after[1], state, gates)

    zeros = jnp.zeros((gates.shape[1], len(kernel)), jnp.float32)
    last, (outputs, states, gates) = lax.scan(step, (zeros, zeros), (gates, mask), reverse=reverse)
    return (outputs, last), (states, gates, kernel, mask)


def _backward(dtype: str, reverse: bool, saved: tuple, gradients: tuple) -> tuple:
    # Left to autodiff, each step would save a dozen arrays and add to the kernel's whole gradient.
    (states, gates, kernel, mask), (d_outputs, d_last) = saved, gradients
    transposed = kernel.T

    def step(d_after: tuple, item: tuple) -> tuple[tuple, Array]:
        state, gates, real, d_output = item
        _, pull_back = jax.vjp(partial(_cell, real=real), state, gates)
        (d_cell, d_hidden), d_gates = pull_back((d_after[0], d_after[1] + d_output))
        return (d_cell, d_hidden + layers.matmul(d_gates, transposed, dtype)), d_gates

    _, d_gates = lax.scan(step, d_last, (states, gates, mask, d_outputs), reverse=not reverse)
    hidden, rows = (array.reshape(-1, array.shape[-1]) for array in (states[1], d_gates))
    return d_gates, layers.matmul(hidden.T, rows, dtype), None


_recur.defvjp(_forward, _backward)
