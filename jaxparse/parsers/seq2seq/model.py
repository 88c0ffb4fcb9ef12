"""The sequence-to-sequence network and its loss."""

from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Int

from jaxparse.nn import layers
from jaxparse.nn.encoder import Encoder
from jaxparse.nn.losses import cross_entropy
from jaxparse.nn.lstm import LSTM
from jaxparse.parsers.interface import Batch, Loss
from jaxparse.parsers.seq2seq.config import Seq2seqConfig
from jaxparse.parsers.seq2seq.decoder import Attention, Decoder, State
from jaxparse.parsers.seq2seq.search import SYMBOLS_A_TOKEN, Grammar, Step, beam_search


def write(
    config: Seq2seqConfig,
    step: Step,
    start: Any,
    symbols: Sequence[str],
    batch: Batch,
    tag_logits: Array | None,
) -> dict[str, Array]:
    """Searches as the settings say, with one decoder's steps or those of an ensemble."""
    lengths, limit = jnp.asarray(batch["length"]), SYMBOLS_A_TOKEN * batch["mask"].shape[1]
    best, _ = beam_search(
        step, start, Grammar.of(symbols), lengths, limit, beam=config.beam, masked=config.masked
    )
    return {"symbols": best} | ({} if tag_logits is None else {"tags": tag_logits.argmax(-1)})


class Seq2seqModel(nn.Module):
    """Calling it parses a batch; its `loss` method scores one that holds gold sequences.

    Attributes:
        config: Its sizes and its search.
        encoder: Gives a vector for START, each word and STOP.
        symbols: The symbols that it writes, END first.
        tags: The number of part-of-speech tags, for the tagging head.
        dtype: "float32" or "bfloat16", for matrix products.
    """

    config: Seq2seqConfig
    encoder: Encoder
    symbols: tuple[str, ...]
    tags: int
    dtype: str = "float32"

    def __call__(self, batch: Batch) -> dict[str, Array]:
        """Returns the best `symbols`, padded with END, and `tags` if it has a tagging head."""
        decoder, tag_logits = self.read(batch)
        return write(self.config, decoder.step, decoder.start, self.symbols, batch, tag_logits)

    def loss(self, batch: Batch) -> Loss:
        """The loss a word. The batch also holds `gold_symbols` and `gold_tags`."""
        config, (decoder, tag_logits) = self.config, self.read(batch)
        gold, lengths = jnp.asarray(batch["gold_symbols"]), jnp.asarray(batch["length"])
        sizes = (gold > 0).sum(1) + (lengths > 0)
        total = cross_entropy(self.follow(decoder, gold)[0], gold, sizes)
        metrics = {"symbol_loss": total}
        if tag_logits is not None:
            metrics["tag_loss"] = cross_entropy(tag_logits, batch["gold_tags"], lengths)
            total += config.tag_weight * metrics["tag_loss"]
        return Loss(total, lengths.sum(), metrics)

    def attention(self, batch: Batch, symbols: Int[Array, "batch time"]) -> Array:
        """The `[batch, time, token]` weights on each word and STOP, as it writes these symbols."""
        return self.follow(self.read(batch)[0], symbols)[1]

    def follow(self, decoder: Decoder, symbols: Int[Array, "batch time"]) -> tuple[Array, Any]:
        """The logits of each symbol, and any attention weights, when the decoder is fed these."""
        config, last = self.config, jnp.pad(symbols[:, :-1], [(0, 0), (1, 0)]).T[..., None]
        ones = jnp.ones((len(symbols), len(last), config.layers - 1, 1, config.dim))

        def step(state: State, item: tuple[Array, Array]) -> tuple[State, tuple]:
            state, attention = decoder.advance(state, *item)
            return state, (state.output, attention)

        # Saving only the products is quicker than saving all, let alone attention's hidden units.
        step = jax.checkpoint(step, prevent_cse=False, policy=jax.checkpoint_policies.dots_saveable)
        items = last, jnp.moveaxis(layers.dropout(self, ones, config.dropout), 0, 2)
        _, stacked = lax.scan(step, decoder.start, items)
        outputs, attention = jax.tree.map(lambda array: array[:, :, 0].swapaxes(0, 1), stacked)
        return decoder.logits(layers.dropout(self, outputs, config.dropout)), attention

    @nn.compact
    def read(self, batch: Batch) -> tuple[Decoder, Array | None]:
        """Runs the encoder. Returns a decoder that is ready to write, and any tag logits."""
        config, dim, mask = self.config, self.config.dim, jnp.asarray(batch["mask"])
        states, finals = self.encoder(batch), []
        for index in range(config.layers):
            states, final = LSTM(dim, config.reverse, self.dtype, name=f"read_{index}")(
                states, mask
            )
            states = layers.dropout(self, states, config.dropout)
            finals.append((final[0][:, None], final[1][:, None]))

        attention = None
        if config.attention:
            hidden = config.attention_dim
            attention = Attention(
                states[:, 1:],
                layers.Dense(hidden, self.dtype, name="keys")(states[:, 1:]),
                mask[:, 1:],
                self._kernel("query", dim, hidden),
                self.param("vector", nn.initializers.normal(0.3), (hidden,)),
                self._kernel("join", 2 * dim, dim),
                config.next_word_bias,
            )
        size, zeros = len(self.symbols), nn.initializers.zeros
        symbols = layers.Embed(size, dim, name="symbols")(jnp.arange(size))
        widths = [dim + dim * config.attention] + [2 * dim] * (config.layers - 1)
        decoder = Decoder(
            State(tuple(finals), jnp.zeros_like(finals[0][0]), jnp.zeros((len(mask), 1), int)),
            layers.Dense(4 * dim, self.dtype, name="symbol_gates")(symbols),
            jnp.asarray(Grammar.of(self.symbols).tags),
            tuple(self._kernel(f"write_{i}", width, 4 * dim) for i, width in enumerate(widths)),
            tuple(self.param(f"write_{i}_bias", zeros, (4 * dim,)) for i in range(1, len(widths))),
            attention,
            (self._kernel("readout", dim, size), self.param("readout_bias", zeros, (size,))),
            self.dtype,
        )
        if not config.tag_weight:
            return decoder, None
        return decoder, layers.Dense(self.tags, self.dtype, name="tagger")(states[:, 1:-1])

    def _kernel(self, name: str, *shape: int) -> Array:
        return jnp.asarray(self.param(name, nn.initializers.glorot_uniform(), shape))
