"""The small layers that every model is built from."""

from functools import cache
from pathlib import Path
from typing import Any, Literal

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float

Precision = Literal["auto", "float32", "bfloat16"]

_LORA_SCALE = 2


@cache
def resolve_precision(precision: Precision) -> str:
    """The dtype of matrix products. "auto" is bfloat16 where the device has it in hardware."""
    if precision != "auto":
        return precision
    device = jax.local_devices()[0]
    if device.platform == "cpu":
        cpu = Path("/proc/cpuinfo")
        fast = cpu.exists() and "_bf16" in cpu.read_text()
    else:
        fast = not str(getattr(device, "compute_capability", "")).startswith(("6.", "7."))
    return "bfloat16" if fast else "float32"


def on_accelerator() -> bool:
    return jax.default_backend() != "cpu"


def int8_pays(precision: Precision) -> bool:
    """Whether the choice is ours, and the device a CPU that is recent enough to gain by int8."""
    return (
        precision == "auto" and not on_accelerator() and resolve_precision(precision) == "bfloat16"
    )


def _dot(left: Array, right: Array, axes: tuple[int, int] = (1, 0)) -> Array:
    contract = (axes[:1], axes[1:]), ((), ())
    return lax.dot_general(left, right, contract, preferred_element_type=jnp.float32)


@jax.custom_vjp
def _half_matmul(inputs: Array, kernel: Array) -> Array:
    return _half_forward(inputs, kernel)[0]


def _half_forward(inputs: Array, kernel: Array) -> tuple[Array, tuple[Array, Array]]:
    halves = inputs.astype(jnp.bfloat16), kernel.astype(jnp.bfloat16)
    return _dot(*halves), halves


def _half_backward(halves: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    # Left to autodiff, the float32 gradient would make both products run in float32.
    gradient = gradient.astype(jnp.bfloat16)
    return _dot(gradient, halves[1], (1, 1)), _dot(halves[0], gradient, (0, 0))


_half_matmul.defvjp(_half_forward, _half_backward)


def matmul(inputs: Float[Array, "*batch a"], kernel: Float[ArrayLike, "a b"], dtype: str) -> Array:
    """A product in `dtype` that accumulates, and returns, float32."""
    rows, kernel = inputs.reshape(-1, inputs.shape[-1]), jnp.asarray(kernel)
    count = len(rows)
    if count == 1:  # XLA's CPU product of one row is far slower than that of two.
        rows = jnp.pad(rows, ((0, 1), (0, 0)))
    if dtype == "bfloat16":
        product = _half_matmul(rows, kernel)
    else:
        product = jnp.matmul(rows, kernel, precision="highest")
    return product[:count].reshape(*inputs.shape[:-1], kernel.shape[1])


class Dense(nn.Module):
    """A linear layer, with a LoRA update of rank `lora_rank` if that is above 0.

    The update starts at zero and is scaled by 2 (alpha is twice the rank; Hu et al. 2022). Weights
    that are `merged` have none. With dtype "int8" it takes those that `quantised` gives, and has
    no gradient. It returns float32, or if it is `narrow`, its dtype.
    """

    features: int
    dtype: str = "float32"
    use_bias: bool = True
    lora_rank: int = 0
    narrow: bool = False

    @nn.compact
    def __call__(self, inputs: Array) -> Array:
        init, width = nn.initializers.glorot_uniform(), inputs.shape[-1]
        kernel = self.param("kernel", init, (width, self.features))
        if self.is_mutable_collection("power") and not self.is_initializing():
            self.put_variable("power", "inputs", jnp.square(inputs).reshape(-1, width).mean(0))
        if self.dtype == "int8":
            rounded, step = _to_int8(inputs * self.get_variable("params", "input_scale"), -1)
            steps = step * self.get_variable("params", "kernel_step")
            outputs = jnp.matmul(rounded, kernel, preferred_element_type=jnp.int32) * steps
        else:
            outputs = self._times(inputs, kernel)
        if self.lora_rank and (self.is_initializing() or self.has_variable("params", "lora_up")):
            down = self.param("lora_down", init, (width, self.lora_rank))
            up = self.param("lora_up", nn.initializers.zeros, (self.lora_rank, self.features))
            outputs += _LORA_SCALE * self._times(self._times(inputs, down), up)
        if self.use_bias:
            bias = self.param("bias", nn.initializers.zeros, (self.features,))
            outputs += bias.astype(outputs.dtype)
        return outputs

    def _times(self, inputs: Array, kernel: ArrayLike) -> Array:
        if self.narrow:
            return jnp.matmul(inputs.astype(self.dtype), jnp.asarray(kernel, self.dtype))
        return matmul(inputs, kernel, self.dtype)


class Embed(nn.Module):
    """Embeddings, stored small and scaled up to unit variance so that Adam moves them enough."""

    size: int
    dim: int

    @nn.compact
    def __call__(self, numbers: ArrayLike) -> Array:
        init = nn.initializers.variance_scaling(1.0, "fan_in", "normal", out_axis=0)
        table = self.param("embedding", init, (self.size, self.dim))
        return jnp.take(table, jnp.asarray(numbers), axis=0, mode="clip") * self.dim**0.5


def _to_int8(values: Array, axis: int) -> tuple[Array, Array]:
    """Rounds to multiples of one step for each vector along `axis`."""
    step = jnp.maximum(jnp.abs(values).max(axis, keepdims=True), 1e-12) / 127
    return jnp.round(values * (1 / step)).astype(jnp.int8), step


def merged(params: dict, dtype: str) -> dict:
    """The weights of `Dense` layers with any LoRA update added in, as `dtype`. The rest stay."""
    if "kernel" not in params:
        return {k: merged(v, dtype) if isinstance(v, dict) else v for k, v in params.items()}
    kernel = jnp.asarray(params["kernel"])
    if "lora_up" in params:
        update = matmul(jnp.asarray(params["lora_down"]), params["lora_up"], "float32")
        kernel += _LORA_SCALE * update
    return {"kernel": kernel.astype(dtype), "bias": params["bias"]}


def quantised(module: nn.Module, params: dict, *typical: Any) -> dict:
    """A module's weights, with any LoRA merged in, as int8. It is run once on typical input.

    A few input channels of a transformer are far larger than the rest, and would use up the 8
    bits. Each channel's size is shared evenly with its weights, as in SmoothQuant (Xiao et al.).
    """
    weights = merged(params, "float32")
    _, seen = module.apply({"params": weights}, *typical, mutable="power")
    return _smoothed(weights, dict(seen["power"]))


def _smoothed(params: dict, power: dict) -> dict:
    if "kernel" not in params:
        return params | {name: _smoothed(params[name], own) for name, own in power.items()}
    kernel = params["kernel"].astype(jnp.float32)
    # The floor keeps a channel that happened to be quiet from being scaled up without bound.
    inputs = power["inputs"] + jnp.median(power["inputs"])
    scale = ((jnp.square(kernel).mean(1) + 1e-12) / (inputs + 1e-12)) ** 0.25
    rounded, step = _to_int8(kernel / scale[:, None], 0)
    return params | {"kernel": rounded, "kernel_step": step, "input_scale": scale}


def dropout(
    module: nn.Module,
    values: Array,
    rate: float,
    shared: int | None = None,
    names: Array | None = None,
) -> Array:
    """Applies dropout if the module was given a "dropout" key, with one mask along `shared`.

    A row's mask follows from its place on the first axis, so rows of padding after it change
    nothing; or if they are given, from its number among `names`. Random bits are costly on a CPU,
    so each value draws one byte: the rate is rounded to 1/256.
    """
    threshold = round(rate * 256)
    if not threshold or not module.has_rng("dropout"):
        return values
    shape = list(values.shape)
    if shared is not None:
        shape[shared] = 1
    key, size = module.make_rng("dropout"), (*shape[:-1], -(-shape[-1] // 4))
    if names is None:
        bits = jax.random.bits(key, size, "u4")
    else:
        keys = jax.vmap(jax.random.fold_in, (None, 0))(key, names)
        bits = jax.vmap(lambda own: jax.random.bits(own, size[1:], "u4"))(keys)
    draws = lax.bitcast_convert_type(bits, jnp.uint8).reshape(*shape[:-1], -1)[..., : shape[-1]]
    return jnp.where(draws >= threshold, values * (256 / (256 - threshold)), 0.0)


def split_heads(values: Array, heads: int) -> list[Array]:
    """Splits a fused projection into queries, keys and values: `[batch, head, token, dim]`."""
    return list(values.reshape(*values.shape[:2], 3, heads, -1).transpose(2, 0, 3, 1, 4))


def attention_logits(queries: Array, keys: Array) -> Array:
    """Unscaled `[batch, head, query, key]` products."""
    return jnp.einsum("bhqd,bhkd->bhqk", queries, keys)


def attention_weights(
    logits: Float[Array, "batch head query key"], mask: Bool[Array, "batch key"]
) -> Float[Array, "batch head query key"]:
    """A softmax over the real keys. It is finite even for a row of padding."""
    return jax.nn.softmax(jnp.where(mask[:, None, None], logits.astype(jnp.float32), -1e30))


def attend(weights: Array, values: Array) -> Array:
    """Mixes the values and joins the heads: `[batch, token, head * dim]`."""
    mixed = jnp.einsum("bhqk,bhkd->bhqd", weights.astype(values.dtype), values).swapaxes(1, 2)
    return mixed.reshape(*mixed.shape[:2], -1)
