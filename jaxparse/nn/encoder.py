"""Sentences to one vector a token, from any mix of words, tags, characters and a checkpoint."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxparse.data.features import PIECE_KINDS
from jaxparse.errors import JaxparseError, require_positive, require_rates
from jaxparse.nn import layers
from jaxparse.nn.attention import AttentionLayer
from jaxparse.nn.bert import Bert, BertShape
from jaxparse.nn.lstm import BiLSTM

Role = Literal["frozen", "pretrained", "new"]


@dataclass(frozen=True)
class EncoderConfig:
    """The inputs and the layers over them. The sizes default to Kitaev and Klein's.

    Attributes:
        inputs: Which of words, tags, chars and affixes to embed. Their vectors are summed.
        pretrained: A BERT or RoBERTa checkpoint, by hub name or folder, as a further input.
        tune: Which pretrained weights learn: all, the layers without the piece embeddings, or none.
        lora_rank: If above 0, freeze the checkpoint and learn LoRA updates of this rank.
        remat: Recompute the checkpoint's layers in the backward pass, to save memory.
        pretrained_dropout: Dropout inside the checkpoint.
        piece_dropout: The share of its input pieces that training blanks out.
        kind: The layers over the inputs: factored or unfactored attention, or an LSTM.
        layers: How many of them. With 0, a checkpoint's vectors are used as they are.
        dim: Their width.
        heads: Attention heads.
        head_dim: The width of a head's queries, keys and values.
        feed_forward: The width of the feed-forward blocks.
        positions: Learned positions. Later tokens share the last one.
        char_dim: The width of character embeddings.
        char_units: Units each way in the character LSTM.
        word_dropout: Dropout on word vectors.
        feature_dropout: Dropout on tag, character, affix and pretrained vectors.
        attention_dropout: Dropout on attention weights.
        residual_dropout: Dropout on residual branches, and between LSTM layers.
        relu_dropout: Dropout inside the feed-forward blocks.
        input_dim: The width of the input vectors under an LSTM, if not `dim`.
        int8: Parse with the checkpoint in int8, on a CPU that gains by it, if precision is auto.
        pretrained_layers: Use only the lowest so many of the checkpoint's layers.
        frozen_layers: The lowest so many do not learn, nor what lies under them, which saves
            their backward pass.
        vocabulary: Keep only so many words, the most frequent. The rest are unknown.
        vectors: What the words' embeddings start from: a word2vec or GloVe file, or a checkpoint.
    """

    inputs: tuple[Literal["words", "tags", "chars", "affixes"], ...] = ()
    pretrained: str | None = None
    tune: Literal["all", "layers", "none"] = "layers"
    lora_rank: int = 0
    remat: bool = False
    pretrained_dropout: float = 0.1
    piece_dropout: float = 0.0
    kind: Literal["factored", "unfactored", "lstm"] = "factored"
    layers: int = 8
    dim: int = 1024
    heads: int = 8
    head_dim: int = 64
    feed_forward: int = 2048
    positions: int = 300
    char_dim: int = 64
    char_units: int = 256
    word_dropout: float = 0.4
    feature_dropout: float = 0.2
    attention_dropout: float = 0.2
    residual_dropout: float = 0.2
    relu_dropout: float = 0.1
    input_dim: int | None = None
    int8: bool = False
    pretrained_layers: int | None = None
    frozen_layers: int = 0
    vocabulary: int | None = None
    vectors: str | None = None

    def __post_init__(self) -> None:
        require_positive(self, "dim", "heads", "head_dim", "feed_forward", "positions")
        require_positive(self, "char_dim", "char_units", "input_dim", "pretrained_layers")
        require_positive(self, "vocabulary")
        if self.vectors and "words" not in self.inputs:
            raise JaxparseError("`vectors` start the embeddings of words, so `inputs` needs words")
        if not self.inputs and not self.pretrained:
            raise JaxparseError("the encoder needs `inputs`, a `pretrained` checkpoint, or both")
        if self.dim % 4 or self.head_dim % 2 or self.feed_forward % 2:
            raise JaxparseError("dim must be a multiple of 4, and head_dim and feed_forward even")
        require_rates(self)

    def role(self, path: tuple[str, ...]) -> Role:
        """How the parameter at this path in a model learns."""
        if self.frozen_layers and ("bert" in path or "piece_kinds" in path):
            layer = next((int(name[6:]) for name in path if name.startswith("layer_")), 0)
            if layer < self.frozen_layers:
                return "frozen"
        if "bert" not in path or path[-1].startswith("lora"):
            return "new"
        learns = self.tune == "all" or (self.tune == "layers" and path[-2] != "pieces")
        return "pretrained" if learns and not self.lora_rank else "frozen"

    def portable(self) -> "EncoderConfig":
        """The settings as a saved model records them: with a folder's name, but not its path."""
        pretrained, vectors = map(without_folders, (self.pretrained, self.vectors))
        return replace(self, pretrained=pretrained, vectors=vectors)

    @property
    def is_adapter(self) -> bool:
        """Whether all that learns is small, and the checkpoint can be fetched again by its name."""
        name = self.pretrained or ""
        return bool(self.lora_rank) and name.count("/") == 1 and not Path(name).is_dir()


def without_folders(source: str | None) -> str | None:
    return Path(source).name if source and Path(source).is_absolute() else source


class Encoder(nn.Module):
    """Encodes a batch from `data.features.Features`. Dropout is on if it gets a "dropout" key.

    Attributes:
        config: Inputs and sizes.
        sizes: The size of each input's vocabulary: `Features.sizes()`.
        bert: The shape of the pretrained checkpoint, if there is one.
        dtype: "float32" or "bfloat16", for matrix products.
        int8: Whether the checkpoint's weights are those from `layers.quantised`.
    """

    config: EncoderConfig
    sizes: Mapping[str, int]
    bert: BertShape | None = None
    dtype: str = "float32"
    int8: bool = False

    @nn.compact
    def __call__(self, batch: Mapping[str, Any]) -> Float[Array, "batch token dim"]:
        """Returns vectors for START, the words and STOP.

        Even coordinates stand for the left context and odd ones for the right.
        """
        config, mask = self.config, jnp.asarray(batch["mask"])
        if self.bert and not config.layers and not config.inputs:
            return layers.dropout(self, self._pretrained(self.bert, batch), config.feature_dropout)
        if config.kind == "lstm":
            states = self._content(batch, config.input_dim or config.dim)
            for index in range(config.layers):
                both = BiLSTM(config.dim // 2, self.dtype, name=f"layer_{index}")(states, mask)
                states = jnp.stack(both, axis=-1).reshape(*mask.shape, config.dim)
                states = layers.dropout(self, states, config.residual_dropout, 1)
            return states

        states = self._content(batch, config.dim // 2 if config.kind == "factored" else config.dim)
        places = jnp.minimum(jnp.arange(mask.shape[1]), config.positions - 1)
        positions = self._embed("positions", config.positions, states.shape[-1], places)
        if config.kind == "factored":
            states = jnp.concat([states, jnp.broadcast_to(positions, states.shape)], axis=-1)
        else:
            states += positions
        states = nn.LayerNorm(name="input_norm")(states)
        for index in range(config.layers):
            states = AttentionLayer(
                config.heads,
                config.head_dim,
                config.feed_forward,
                config.kind == "factored",
                config.attention_dropout,
                config.residual_dropout,
                config.relu_dropout,
                self.dtype,
                name=f"layer_{index}",
            )(states, mask)
        return states

    def _embed(self, name: str, size: int, dim: int, numbers: Any) -> Array:
        return layers.Embed(size, dim, name=name)(numbers)

    def _content(self, batch: Mapping[str, Any], dim: int) -> Array:
        config, vectors = self.config, {}
        if "words" in config.inputs:
            words = batch["words"]
            if self.has_rng("dropout"):  # Rare words stand in for unknown ones.
                rare = jax.random.bernoulli(self.make_rng("dropout"), batch["rarity"])
                words = jnp.where(rare, 0, words)
            vectors["words"] = self._embed("words", self.sizes["words"], dim, words)
        if "tags" in config.inputs:
            vectors["tags"] = self._embed("tags", self.sizes["tags"], dim, batch["tags"])
        if "chars" in config.inputs:
            spelling = self._spelling(jnp.asarray(batch["chars"]))
            vectors["chars"] = layers.Dense(dim, self.dtype, name="char_projection")(spelling)
        if "affixes" in config.inputs:
            affixes = self._embed("affixes", self.sizes["affixes"], dim, batch["affixes"])
            vectors["affixes"] = affixes.sum(-2) * affixes.shape[-2] ** -0.5
        if self.bert:
            pretrained = self._pretrained(self.bert, batch)
            vectors["pretrained"] = layers.Dense(dim, self.dtype, name="projection")(pretrained)
        rates = {"words": config.word_dropout}
        first, *rest = (
            layers.dropout(self, vector, rates.get(name, config.feature_dropout), 1)
            for name, vector in vectors.items()
        )
        return sum(rest, first)

    def _spelling(self, chars: Array) -> Array:
        rows = chars.reshape(-1, chars.shape[-1])
        vectors = self._embed("chars", self.sizes["chars"], self.config.char_dim, rows.clip(0))
        lstm = BiLSTM(self.config.char_units, self.dtype, name="char_lstm")
        forward, backward = lstm(vectors, rows >= 0)
        return jnp.concat([forward[:, -1], backward[:, 0]], axis=-1).reshape(*chars.shape[:2], -1)

    def _pretrained(self, shape: BertShape, batch: Mapping[str, Any]) -> Array:
        """The mean of each token's first and last piece."""
        config, kinds = self.config, jnp.asarray(batch["piece_kinds"])
        # Tells the checkpoint where words begin, and the case that an uncased one has lost.
        kind_vectors = self.param("piece_kinds", nn.initializers.zeros, (PIECE_KINDS, shape.dim))
        extra = 0.1 * nn.one_hot(kinds, PIECE_KINDS) @ kind_vectors
        bert = Bert(
            shape,
            "int8" if self.int8 else self.dtype,
            config.pretrained_dropout,
            config.remat,
            config.lora_rank,
            config.piece_dropout,
            name="bert",
        )
        states = bert(batch["pieces"], kinds > 0, extra)
        return jax.vmap(lambda row, ends: row[ends[:, 0]] + row[ends[:, 1]])(
            states / 2, batch["piece_ends"]
        )


def encoded(encoder: Encoder | None, batch: Mapping[str, Any], tokens: Array | None) -> Array:
    """The vectors that the caller brought, or else the encoder's."""
    if tokens is not None:
        return tokens
    if encoder is None:
        raise JaxparseError("a model with no encoder needs `tokens`")
    return encoder(batch)
