"""Refinement: the judge learns to agree with the trees that its own tests choose."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike
lazy import optax

from jaxparse.parsers.constituency_tests.judging import Judge, device_by_device
from jaxparse.parsers.constituency_tests.scoring import best_spans, run_all
from jaxparse.parsers.interface import Batch, Family, Loss, Params
from jaxparse.training.step import TrainState, train_step

_TINY = 1e-6  # Keeps the logarithm finite where the judge is sure and the tree disagrees.


def sample_tests(tested: Array, key: Array, group: int, each: int) -> Array:
    """Of the tests of every `group` rows, `each` a row, drawn uniformly without replacement."""
    rows = len(tested)
    noise = jnp.where(tested, jax.random.uniform(key, tested.shape), -1.0).reshape(rows, -1)
    groups = jnp.pad(noise, ((0, -rows % group), (0, 0)), constant_values=-1.0)
    groups = groups.reshape(-1, group * noise.shape[1])
    least = lax.top_k(groups, min(group * each, groups.shape[1]))[0].min(-1)
    return tested & (noise >= least.repeat(group)[:rows, None]).reshape(tested.shape)


def refinement_loss(judge: Judge, params: Params, batch: Batch, key: Array | None) -> Loss:
    """The cross-entropy between span scores and the best tree, through a sample of the tests.

    Each group of sentences adds its mean over the spans that own a sampled test.
    """
    config = judge.splicer.config
    sample_key = jax.random.key(0) if key is None else jax.random.fold_in(key, 0)
    sampled = sample_tests(
        judge.splicer.tested(batch), sample_key, config.group, config.gradient_tests
    )
    dropout_key = None if key is None else jax.random.fold_in(key, 1)
    losses, scores, in_tree = device_by_device(
        partial(_span_losses, judge), params, {**batch, "sampled": sampled}, dropout_key
    )
    owners = sampled.any(-1)

    def by_group(values: Array) -> Array:
        sums = jnp.where(owners, values, 0.0).sum((1, 2))
        return jnp.pad(sums, (0, -len(sums) % config.group)).reshape(-1, config.group).sum(1)

    counts = by_group(jnp.ones_like(losses))

    def total(values: Array) -> Array:
        return (by_group(values) / jnp.maximum(counts, 1)).sum()

    metrics = {"span_score": total(scores), "in_tree": total(in_tree.astype(jnp.float32))}
    return Loss(total(losses), (counts > 0).sum(), metrics)


def _span_losses(judge: Judge, params: Params, batch: Batch, key: Array | None) -> tuple:
    results = run_all(judge, judge.compact(lax.stop_gradient(params)), batch, key)
    fixed = lax.stop_gradient(results.chances)
    in_tree = best_spans(results._replace(chances=fixed).scores(), batch["length"])
    chances = jnp.where(batch["sampled"], judge.with_gradient(params, batch, fixed, key), fixed)
    scores = results._replace(chances=chances).scores()
    return -jnp.log(jnp.where(in_tree, scores, 1 - scores) + _TINY), scores, in_tree


def refine_step(
    family: Family,
    optimiser: optax.GradientTransformation,
    state: TrainState,
    batch: Batch,
    rate: ArrayLike = 1.0,
) -> tuple[TrainState, Loss]:
    """One whole step of refinement, from building the tests to the update, with no host in it.

    `jax.jit(partial(refine_step, family, optimiser))` maps `(state, batch)` to `(state, loss)`.
    The batch stacks `family.encode`'s examples. Where the state lies on a mesh, each device
    judges its own rows.
    """
    return train_step(family.objectives["refine"].loss, optimiser, state, batch, rate)
