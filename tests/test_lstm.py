"""The LSTM's outputs and its own backward pass, against a loop that JAX differentiates."""

import jax
import jax.numpy as jnp
import numpy as np

from jaxparse.nn.lstm import BiLSTM


def plain(params, inputs, direction):
    """One unpadded sequence."""
    cell = hidden = jnp.zeros(3)
    outputs, order = [], 1 if direction == "forward" else -1
    for item in inputs[::order]:
        gates = item @ params[direction]["kernel"] + params[direction]["bias"]
        write, forget, read, new = jnp.split(gates + hidden @ params[f"{direction}_recurrent"], 4)
        cell = jax.nn.sigmoid(forget + 1) * cell + jax.nn.sigmoid(write) * jnp.tanh(new)
        outputs.append(hidden := jax.nn.sigmoid(read) * jnp.tanh(cell))
    return jnp.stack(outputs[::order])


def test_values_and_gradients_are_those_of_a_plain_loop():
    inputs, lengths = jax.random.normal(jax.random.key(0), (2, 4, 5)), (4, 2)
    mask, lstm = jnp.arange(4) < jnp.array(lengths)[:, None], BiLSTM(3)
    params = lstm.init(jax.random.key(1), inputs, mask)["params"]

    def ours(params, inputs):
        forward, backward = lstm.apply({"params": params}, inputs, mask)
        return jnp.sin(forward + 2 * backward).sum(where=mask[..., None])

    def theirs(params, inputs):
        rows = (inputs[row, :length] for row, length in enumerate(lengths))
        return sum(
            jnp.sin(plain(params, row, "forward") + 2 * plain(params, row, "backward")).sum()
            for row in rows
        )

    results = (jax.jit(jax.value_and_grad(f, (0, 1)))(params, inputs) for f in (ours, theirs))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), *results)
