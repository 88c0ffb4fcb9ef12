"""P(real) for any set of a batch's tests, in chunks of bounded memory, and its gradient."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from flax.traverse_util import flatten_dict, unflatten_dict
from jax import lax
from jax.sharding import PartitionSpec
from jaxtyping import Array, Bool, Float

from jaxparse.nn.bert import typical_texts
from jaxparse.nn.layers import merged, quantised
from jaxparse.nn.packed import Classifier, in_rows, pack, trays_for
from jaxparse.parsers.constituency_tests.splicing import Splicer
from jaxparse.parsers.interface import Batch, Params


@dataclass(frozen=True)
class Judge:
    """Pure functions that run a classifier over tests.

    Attributes:
        splicer: Builds the tests.
        model: The classifier, as it is trained.
        dtype: The dtype of products when no gradient is wanted; it may be "int8".
        chunk: Pieces in one call of the classifier.
    """

    splicer: Splicer
    model: Classifier
    dtype: str
    chunk: int

    def compact(self, params: Params) -> Params:
        """The weights as `probabilities` wants them: LoRA merged in, and in `dtype`."""
        if self.dtype != "int8":
            return params | {"bert": merged(params["bert"], self.dtype)}
        bert, subwords = self.model.bert.clone(lora_rank=0), self.splicer.subwords
        texts = typical_texts(bert.shape, subwords.start, subwords.stop)
        packing = in_rows(jnp.full(len(texts), texts.shape[1]), texts.shape[1])
        return params | {
            "bert": quantised(bert, params["bert"], jnp.asarray(texts.ravel()), packing)
        }

    def logits(self, compact: Params, *inputs: Any, key: Array | None = None) -> Array:
        bert = self.model.bert.clone(dtype=self.dtype, lora_rank=0)
        return apply(Classifier(bert), compact, *inputs, key=key)

    def probabilities(
        self, compact: Params, batch: Batch, wanted: Bool[Array, "*grid"], key: Array | None = None
    ) -> Float[Array, "*grid"]:
        """P(real) of the wanted tests, and 0 elsewhere. With a key, dropout is on."""

        def step(found: Array, tests: Array, inputs: tuple) -> Array:
            chances = jax.nn.sigmoid(self.logits(compact, *inputs, key=key))
            return found.at[tests].set(chances, mode="drop")

        found = self._over_chunks(batch, wanted, step, jnp.zeros(wanted.size, jnp.float32))
        return found.reshape(wanted.shape)

    def with_gradient(
        self, params: Params, batch: Batch, found: Float[Array, "*grid"], key: Array | None
    ) -> Float[Array, "*grid"]:
        """`found`, as a function of the weights that learn.

        The backward pass judges again just those tests whose result the loss depends on.
        """
        flat, role = flatten_dict(params), self.splicer.config.encoder.role
        learned = {path: flat.pop(path) for path in list(flat) if role(path) != "frozen"}

        def backward(saved: tuple, slopes: Array) -> tuple:
            learned, frozen, batch, key = saved

            def step(total: dict, tests: Array, inputs: tuple) -> dict:
                weights = slopes.ravel().at[tests].get(mode="fill", fill_value=0)

                def weighted(learned: dict) -> Array:
                    logits = apply(self.model, unflatten_dict(learned | frozen), *inputs, key=key)
                    return (weights * jax.nn.sigmoid(logits)).sum()

                return jax.tree.map(jnp.add, total, jax.grad(weighted)(learned))

            zeros = jax.tree.map(jnp.zeros_like, learned)
            return None, self._over_chunks(batch, slopes != 0, step, zeros), None, None, None

        attach = jax.custom_vjp(lambda found, *_: found)
        attach.defvjp(lambda found, *saved: (found, saved), backward)
        return attach(found, learned, flat, dict(batch), key)

    def _over_chunks(self, batch: Batch, wanted: Array, step: Callable, state: Any) -> Any:
        """Calls `step(state, tests, classifier inputs)` on the wanted tests, longest first.

        In `tests`, a number past the grid stands for none.
        """
        splicer, longest = self.splicer, batch["pieces"].shape[1]
        pieces = max(self.chunk, longest)
        trays, none = trays_for(pieces, longest), wanted.size
        most = trays[0].rows
        queue, first = jnp.arange(none), first_row(batch) * (none // len(wanted))
        sizes = jnp.where(wanted.ravel(), splicer.runs(batch, queue).size.sum(1), 0)
        descending, queue = lax.sort_key_val(-sizes, queue)
        sizes, queue = jnp.pad(-descending, (0, most)), jnp.pad(queue, (0, most))

        def judge_next(carry: tuple[Array, Any]) -> tuple[Array, Any]:
            done, state = carry
            packing = pack(lax.dynamic_slice_in_dim(sizes, done, most), pieces, trays)
            tests = jnp.where(packing.sizes > 0, lax.dynamic_slice_in_dim(queue, done, most), none)
            ids = splicer.pieces(batch, splicer.runs(batch, tests), packing.owner, packing.position)
            inputs = ids, packing._replace(names=first + tests), trays
            return done + (tests < none).sum(), step(state, tests, inputs)

        start = jnp.int32(0), state
        return lax.while_loop(lambda carry: sizes[carry[0]] > 0, judge_next, start)[1]


def apply(model: Classifier, params: Params, *inputs: Any, key: Array | None) -> Array:
    rngs = {} if key is None else {"dropout": key}
    logits: Any = model.apply({"params": params}, *inputs, rngs=rngs)
    return logits


def first_row(batch: Batch) -> Array | int:
    """Where a device's rows begin in the whole batch, so that they get the same dropout there."""
    return batch["row"][0] if "row" in batch else 0


def device_by_device(function: Callable, params: Params, batch: Batch, key: Array | None) -> Any:
    """`function(params, batch, key)`, with each device working through its own rows' tests.

    The rows are split over the mesh that the weights lie on, and so is the result.
    """
    mesh = jax.typeof(jax.tree.leaves(params)[0]).sharding.mesh
    if mesh.size <= 1:
        return function(params, batch, key)
    split, whole = PartitionSpec(mesh.axis_names), PartitionSpec()
    mapped = jax.shard_map(
        function, mesh=mesh, in_specs=(whole, split, whole), out_specs=split, check_vma=False
    )
    return mapped(params, {**batch, "row": jnp.arange(len(batch["length"]))}, key)
