"""AdamW with a rate for each role of parameter, and the schedule that scales both."""

from collections.abc import Callable

import jax
import optax
from flax.traverse_util import path_aware_map

from jaxparse.nn.encoder import Role
from jaxparse.training.recipe import OptimiserConfig


def make_optimiser(
    config: OptimiserConfig, role: Callable[[tuple], Role]
) -> optax.GradientTransformation:
    """Updates at the peak rates. The training step scales them by `rate_factor`."""

    def adam(rate: float) -> optax.GradientTransformation:
        return optax.adamw(
            rate,
            config.beta1,
            config.beta2,
            config.epsilon,
            weight_decay=config.weight_decay,
            mask=lambda params: jax.tree.map(lambda array: array.ndim > 1, params),
        )

    by_role = optax.partition(
        {"new": adam(config.learning_rate), "pretrained": adam(config.pretrained_rate)},
        lambda params: path_aware_map(lambda path, _: role(path), params),
    )
    return optax.chain(optax.clip_by_global_norm(config.clip), by_role) if config.clip else by_role


def rate_factor(config: OptimiserConfig, step: int, steps: int, halvings: int) -> float:
    """The share of the peak rate for update `step`, counting from 0, of `steps`."""
    warmup = min(config.warmup_steps, int(steps * config.warmup_share))
    if step < warmup:
        return (step + 1) / warmup
    if config.schedule == "linear":
        return (steps - step) / (steps - warmup)
    return 0.5**halvings if config.schedule == "plateau" else 1.0
