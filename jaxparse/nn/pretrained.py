"""Hugging Face checkpoints of BERT and RoBERTa as shapes, weights and tokenizers."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from jaxtyping import Array
from safetensors import SafetensorError
from safetensors.numpy import load_file
lazy import huggingface_hub as hub

from jaxparse.errors import JaxparseError
from jaxparse.nn.bert import BertShape

# RoBERTa counts positions from one past its padding id; BERT from 0.
_ROBERTA_TYPES = ("roberta", "xlm-roberta", "camembert")
LINEAR_LAYERS = {
    "qkv": ["attention.self.query", "attention.self.key", "attention.self.value"],
    "mix": ["attention.output.dense"],
    "expand": ["intermediate.dense"],
    "contract": ["output.dense"],
}
_NORMS = {"attention_norm": "attention.output.LayerNorm", "output_norm": "output.LayerNorm"}


class Pretrained(NamedTuple):
    """A checkpoint: `Bert(shape).apply({"params": params}, ...)` runs it."""

    shape: BertShape
    params: dict[str, Any]
    tokenizer: str


def fetch(source: str, filename: str) -> Path:
    """The path of a file in a folder, or in a Hugging Face repository after downloading it."""
    if Path(source).is_dir():
        if not (path := Path(source, filename)).is_file():
            raise JaxparseError(f"{source}: the folder has no {filename}")
        return path
    try:
        return Path(hub.hf_hub_download(source, filename))
    except hub.errors.LocalEntryNotFoundError:
        raise JaxparseError(
            f"{source}: its {filename} is not in the local cache, and the hub cannot be reached; "
            "connect once, or give a folder that holds the model"
        ) from None
    except Exception as error:  # The hub's errors share no base class.
        cause = str(error).strip().partition("\n")[0]
        raise JaxparseError(
            f"{source}: no such folder, and {filename} could not be fetched from a Hugging Face "
            f"repository of that name ({cause})"
        ) from None


def load_architecture(source: str, layers: int | None = None) -> tuple[BertShape, str]:
    """A checkpoint's shape, with at most `layers`, and the text of its `tokenizer.json`."""
    config = json.loads(fetch(source, "config.json").read_bytes())
    for key, default, known in [
        ("model_type", None, ("bert", *_ROBERTA_TYPES)),
        ("hidden_act", "gelu", ("gelu",)),
        ("position_embedding_type", "absolute", ("absolute",)),
    ]:
        if (value := config.get(key, default)) not in known:
            raise JaxparseError(f"{source}: its {key} is {value!r}; supported: {', '.join(known)}")
    unused = config.get("pad_token_id", 1) + 1 if config["model_type"] in _ROBERTA_TYPES else 0
    shape = BertShape(
        vocabulary=config["vocab_size"],
        positions=config["max_position_embeddings"] - unused,
        dim=config["hidden_size"],
        layers=min(config["num_hidden_layers"], layers or config["num_hidden_layers"]),
        heads=config["num_attention_heads"],
        feed_forward=config["intermediate_size"],
        epsilon=config.get("layer_norm_eps", 1e-12),
    )
    return shape, fetch(source, "tokenizer.json").read_text(encoding="utf-8")


def load_pretrained(source: str, layers: int | None = None) -> Pretrained:
    """Loads a hub name or a folder of `config.json`, `model.safetensors` and `tokenizer.json`."""
    shape, tokenizer = load_architecture(source, layers)
    try:
        params = _convert(load_file(fetch(source, "model.safetensors")), shape)
    except (SafetensorError, KeyError) as error:
        raise JaxparseError(f"{source}: model.safetensors is damaged or lacks {error}") from None
    return Pretrained(shape, params, tokenizer)


def over_pretrained(init: Callable, key: Array, loaded: dict[str, Any]) -> dict[str, Any]:
    """The `loaded` parameters, and fresh ones from a Flax `init(key)` for the rest."""
    flat = flatten_dict(loaded)

    @jax.jit
    def fresh(key: Array) -> dict:
        # Under jit, the weights that are not returned are never drawn.
        drawn = flatten_dict(init(key)["params"])
        return {path: array for path, array in drawn.items() if path not in flat}

    return unflatten_dict(fresh(key) | flat)


def without_checkpoint(params: dict[str, Any]) -> dict[str, Any]:
    """What an adapter stores: of the weights under "bert", only the LoRA updates."""
    flat = flatten_dict(params).items()
    return unflatten_dict({p: a for p, a in flat if "bert" not in p or p[-1].startswith("lora")})


def with_checkpoint(
    stored: dict[str, Any], source: str, layers: int | None = None
) -> dict[str, Any]:
    """The inverse, for the module that holds "bert". Weights that are whole stay as they are."""
    if "pieces" in stored["bert"]:
        return stored
    borrowed = {"bert": load_pretrained(source, layers).params}
    return unflatten_dict(flatten_dict(borrowed) | flatten_dict(stored))


def _convert(stored: dict[str, np.ndarray], shape: BertShape) -> dict[str, Any]:
    weights = {}
    for name, array in stored.items():
        name = re.sub(r"^(bert|roberta)\.", "", name)
        name = name.replace(".gamma", ".weight").replace(".beta", ".bias")
        weights[name] = array.astype(np.float32, copy=False)

    # A sentence is always segment 0, so that segment's vector joins the positions.
    positions = weights["embeddings.position_embeddings.weight"][-shape.positions :]
    params = {
        "pieces/embedding": weights["embeddings.word_embeddings.weight"],
        "positions/embedding": positions + weights["embeddings.token_type_embeddings.weight"][0],
    }
    norms = {"embedding_norm": "embeddings.LayerNorm"}
    for index in range(shape.layers):
        ours, theirs = f"layer_{index}/", f"encoder.layer.{index}."
        norms |= {ours + name: theirs + source for name, source in _NORMS.items()}
        for name, parts in LINEAR_LAYERS.items():
            kernel = np.concatenate([weights[f"{theirs}{part}.weight"] for part in parts])
            params[f"{ours}{name}/kernel"] = np.ascontiguousarray(kernel.T)
            biases = [weights[f"{theirs}{part}.bias"] for part in parts]
            params[f"{ours}{name}/bias"] = np.concatenate(biases)
    for name, source in norms.items():
        params[f"{name}/scale"] = weights[f"{source}.weight"]
        params[f"{name}/bias"] = weights[f"{source}.bias"]
    return unflatten_dict(params, sep="/")
