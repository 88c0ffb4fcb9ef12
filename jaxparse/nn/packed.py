"""BERT as a classifier of sentences that are laid end to end, with no padding between them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from jaxparse.nn import layers
from jaxparse.nn.bert import BertLayer, BertShape, self_attention

_WIDTHS = (8, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384)


class Tray(NamedTuple):
    """Attention's view of a chunk: so many sentences, each padded to a width."""

    rows: int
    width: int


def trays_for(pieces: int, longest: int) -> list[Tray]:
    """Trays from narrow to wide, each with rows enough for a chunk of what only it can hold."""
    widths = [*(width for width in _WIDTHS if width < longest), longest]
    shortest = [widths[0], *(width + 1 for width in widths)]
    return [Tray(pieces // least, width) for least, width in zip(shortest, widths, strict=False)]


class Packing(NamedTuple):
    """Where sentences lie in a row of pieces. Sentences of size 0 are padding.

    Attributes:
        owner: The sentence that each piece is part of.
        position: Its place in that sentence.
        tray: Which of the trays fits the sentences.
        names: A number for each sentence that fixes its dropout, wherever it is packed.
    """

    starts: Int[Array, " sentence"]
    sizes: Int[Array, " sentence"]
    owner: Int[Array, " piece"]
    position: Int[Array, " piece"]
    tray: Int[Array, ""]
    names: Int[Array, " sentence"]


def pack(sizes: Int[Array, " sentence"], pieces: int, trays: Sequence[Tray]) -> Packing:
    """Fits as many of the sentences, which come longest first, as `pieces` and their tray allow."""
    rows, widths = map(jnp.array, zip(*trays, strict=True))
    tray = (widths < sizes[0]).sum()
    sizes = jnp.where((sizes.cumsum() <= pieces) & (jnp.arange(len(sizes)) < rows[tray]), sizes, 0)
    starts, places = sizes.cumsum() - sizes, jnp.arange(pieces)
    real = places < sizes.sum()
    owner = jnp.where(real, (starts[1:] <= places[:, None]).sum(1), 0)
    position = jnp.where(real, places - starts[owner], 0)
    return Packing(starts, sizes, owner, position, tray, jnp.arange(len(sizes)))


def in_rows(sizes: Int[Array, " sentence"], width: int) -> Packing:
    """The packing of sentences that are each padded to `width`. It needs no trays."""
    owner, position = jnp.divmod(jnp.arange(len(sizes) * width), width)
    numbers = jnp.arange(len(sizes))
    return Packing(width * numbers, sizes, owner, position, jnp.int32(0), numbers)


@jax.custom_vjp
def _moved(rows: Array, sources: Array, targets: Array) -> Array:
    """`rows[sources]`, where row i goes only to `targets[i]`. An index past the end means padding.

    So the gradient is a gather too. As a scatter it would have to be sorted to be deterministic.
    """
    return rows.at[sources].get(mode="clip")


_moved.defvjp(
    lambda rows, sources, targets: (_moved(rows, sources, targets), targets),
    lambda targets, slopes: (slopes.at[targets].get(mode="fill", fill_value=0), None, None),
)


def _attention(heads: int, trays: Sequence[Tray], packing: Packing, projected: Array) -> Array:
    if not trays:
        rows = projected.reshape(len(packing.sizes), -1, projected.shape[-1])
        mask = jnp.arange(rows.shape[1]) < packing.sizes[:, None]
        return self_attention(rows, mask, heads).reshape(len(projected), -1)

    def on(tray: Tray, packing: Packing, projected: Array) -> Array:
        columns, places = np.arange(tray.width), np.arange(len(projected))
        mask = columns < packing.sizes[: tray.rows, None]
        pieces = jnp.where(mask, packing.starts[: tray.rows, None] + columns, len(places)).ravel()
        cells = packing.owner * tray.width + packing.position
        cells = jnp.where(places < packing.sizes.sum(), cells, mask.size)
        rows = _moved(projected, pieces, cells).reshape(*mask.shape, -1)
        return _moved(self_attention(rows, mask, heads).reshape(mask.size, -1), cells, pieces)

    # Recomputed in the backward pass, or every tray would fill in the others' residuals.
    branches = [jax.checkpoint(partial(on, tray)) for tray in trays]
    return lax.switch(packing.tray, branches, packing, projected)


class PackedBert(nn.Module):
    """The weights and function of `Bert`, but only as far as each sentence's first piece needs."""

    shape: BertShape
    dtype: str = "float32"
    dropout: float = 0.0
    lora_rank: int = 0

    @nn.compact
    def __call__(
        self, pieces: Int[Array, " piece"], packing: Packing, trays: Sequence[Tray] = ()
    ) -> Float[Array, "sentence dim"]:
        shape, attention = self.shape, partial(_attention, self.shape.heads, trays, packing)
        states = nn.Embed(shape.vocabulary, shape.dim, name="pieces")(pieces)
        states += nn.Embed(shape.positions, shape.dim, name="positions")(packing.position)
        states = nn.LayerNorm(shape.epsilon, name="embedding_norm")(states)
        names = packing.names[packing.owner] * shape.positions + packing.position
        states = layers.dropout(self, states, self.dropout, names=names)
        layer = partial(BertLayer, shape, self.dtype, self.dropout, self.lora_rank)
        *lower, top = (f"layer_{index}" for index in range(shape.layers))
        if lower and trays and layers.on_accelerator():
            block = partial(layer(parent=None).apply, attention=attention, names=names)
            states = self._scanned(block, lower, states)
        else:
            for name in lower:
                states = layer(name=name)(states, attention, names=names)
        return layer(name=top)(states, attention, packing.starts, packing.names)

    def _scanned(self, block: Callable, names: list[str], states: Array) -> Array:
        """Runs the layers as one loop, since a GPU takes seconds to compile each tray of each."""
        weights = (self.variables["params"][name] for name in names)
        stacked, rngs = jax.tree.map(lambda *arrays: jnp.stack(arrays), *weights), {}
        if self.has_rng("dropout"):
            rngs["dropout"] = jax.random.split(self.make_rng("dropout"), len(names))

        def step(states: Array, own: tuple) -> tuple[Array, None]:
            return block({"params": own[0]}, states, rngs=own[1]), None

        return lax.scan(step, states, (stacked, rngs))[0]


def weights_a_piece(shape: BertShape) -> float:
    """What `PackedBert` multiplies a piece by. In the last layer most pieces stop at attention."""
    return (shape.layers - 0.75) * shape.dim * (4 * shape.dim + 2 * shape.feed_forward)


class Classifier(nn.Module):
    """One logit a sentence, from the vector of its first piece."""

    bert: PackedBert

    @nn.compact
    def __call__(
        self, pieces: Int[Array, " piece"], packing: Packing, trays: Sequence[Tray] = ()
    ) -> Float[Array, " sentence"]:
        vectors = self.bert(pieces, packing, trays)
        vectors = layers.dropout(self, vectors, self.bert.dropout, names=packing.names)
        return nn.Dense(1, kernel_init=nn.initializers.normal(0.02), name="head")(vectors)[:, 0]
