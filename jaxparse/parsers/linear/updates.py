"""The averaged perceptron (Collins 2002) and MIRA (Crammer and Singer 2003), on sparse features."""

from typing import NamedTuple, Self

import jax.numpy as jnp
from jaxtyping import Array, Float, Int


class Learner(NamedTuple):
    """Weights, with what gives their average without touching those that an update leaves alone.

    Attributes:
        weights: The current ones.
        lag: The sum of the updates, each times the number of sentences before it.
        seen: The number of sentences so far.
    """

    weights: Float[Array, " weight"]
    lag: Float[Array, " weight"]
    seen: Int[Array, ""]

    def average(self) -> Float[Array, " weight"]:
        """The mean of the weights after each sentence."""
        return self.weights - self.lag / jnp.maximum(self.seen, 1)

    def moved(self, places: Int[Array, " feature"], change: Float[Array, " feature"]) -> Self:
        return self._replace(
            weights=self.weights.at[places].add(change, mode="clip"),
            lag=self.lag.at[places].add(self.seen * change, mode="clip"),
        )


def mira_step(
    shortfall: Float[Array, ""],
    places: Int[Array, " feature"],
    difference: Float[Array, " feature"],
    zeros: Float[Array, " weight"],
) -> tuple[Array, Array]:
    """The least multiple of a sparse difference of features that makes up a shortfall in margin.

    Places may repeat, so they are added up in `zeros`, which is returned as zeros again.
    """
    sums = zeros.at[places].add(difference, mode="clip")
    square = (sums.at[places].get(mode="clip") * difference).sum()
    step = jnp.where(square > 0, shortfall / jnp.maximum(square, 1), 0.0)
    # Clearing with a value that waits for the sum lets the compiler do it in place.
    return step, sums.at[places].set(0 * square, mode="clip")
