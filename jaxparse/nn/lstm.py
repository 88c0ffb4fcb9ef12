"""A bidirectional LSTM over padded sequences."""

import flax.linen as nn
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float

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

        def step(state: tuple, item: tuple) -> tuple[tuple, Array]:
            (cell, hidden), (gates, real) = state, item
            gates += layers.matmul(hidden, kernel, self.dtype)
            write, forget, read, candidate = jnp.split(gates, 4, axis=-1)
            new_cell = nn.sigmoid(forget + 1) * cell + nn.sigmoid(write) * jnp.tanh(candidate)
            hidden = jnp.where(real, nn.sigmoid(read) * jnp.tanh(new_cell), hidden)
            return (jnp.where(real, new_cell, cell), hidden), hidden

        zeros = jnp.zeros((inputs.shape[1], self.features), jnp.float32)
        _, outputs = lax.scan(step, (zeros, zeros), (gates, mask), reverse=direction == "backward")
        return outputs.swapaxes(0, 1)
