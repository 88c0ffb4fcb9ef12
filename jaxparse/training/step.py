"""The training state and the one training step, which knows nothing about parsers."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from flax.traverse_util import flatten_dict, unflatten_dict
from jaxtyping import Array, ArrayLike
lazy import optax

from jaxparse.nn.compiling import compiler_options

# Lazy, since families build their own steps from this one.
lazy from jaxparse.nn.encoder import Role
lazy from jaxparse.parsers.interface import Batch, Loss, Params
lazy from jaxparse.runtime.mesh import Placement


def _merge(first: Params, second: Params) -> Params:
    return unflatten_dict(flatten_dict(first) | flatten_dict(second))


class TrainState(NamedTuple):
    """Everything on the device. Frozen weights get no gradient and no optimiser state."""

    step: Array
    seed: Array
    learned: Params
    frozen: Params
    optimiser: "optax.OptState"  # Quoted, so that parsing never imports optax.

    @classmethod
    def create(
        cls,
        params: Params,
        role: Callable[[tuple[str, ...]], Role],
        optimiser: optax.GradientTransformation,
        seed: int,
    ) -> Self:
        flat = flatten_dict(params)
        frozen = {path: flat.pop(path) for path in list(flat) if role(path) == "frozen"}
        learned = unflatten_dict(flat)
        moments = jax.jit(optimiser.init)(learned)
        return cls(jnp.int32(0), jnp.int32(seed), learned, unflatten_dict(frozen), moments)

    @property
    def params(self) -> Params:
        return _merge(self.learned, self.frozen)


def train_step(
    loss: Callable[[Params, Batch, Array], Loss],
    optimiser: optax.GradientTransformation,
    state: TrainState,
    batch: Batch,
    rate: ArrayLike = 1.0,
) -> tuple[TrainState, Loss]:
    """Applies one update, scaled by `rate`. Its randomness follows from the seed and the step."""
    key = jax.random.fold_in(jax.random.key(state.seed), state.step)

    def mean_loss(learned: Params) -> tuple[Array, Loss]:
        sums = loss(_merge(learned, state.frozen), batch, key)
        return sums.total / jnp.maximum(sums.count, 1), sums

    gradients, sums = jax.grad(mean_loss, has_aux=True)(state.learned)
    updates, moments = optimiser.update(gradients, state.optimiser, state.learned)
    learned = jax.tree.map(lambda old, update: old + rate * update, state.learned, updates)
    frozen = _merge(state.frozen, sums.assigned or {})
    state = TrainState(state.step + 1, state.seed, learned, frozen, moments)
    return state, sums._replace(assigned=None)


def sharded_step(
    loss: Callable[[Params, Batch, Array], Loss],
    optimiser: optax.GradientTransformation,
    state: TrainState,
    placement: Placement,
) -> jax.stages.Wrapped:
    """`train_step` as a jitted `(state, batch, rate)`, on a mesh. It donates its state."""
    layout = placement.shardings(state)
    return jax.jit(
        partial(train_step, loss, optimiser),
        in_shardings=(layout, placement.rows, placement.whole),
        out_shardings=(layout, placement.whole),
        donate_argnums=0,
        compiler_options=compiler_options("training"),
    )
