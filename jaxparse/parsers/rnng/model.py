"""The RNNG's two networks together: parsing, the two losses, and the likelihood of a sentence."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from jaxparse import decoders
from jaxparse.nn import layers, scorers
from jaxparse.nn.losses import below
from jaxparse.nn.lstm import BiLSTM
from jaxparse.parsers.chart.trees import at
from jaxparse.parsers.induction import END, InducedFamily
from jaxparse.parsers.interface import Batch, Loss
from jaxparse.parsers.rnng.config import RnngConfig
from jaxparse.parsers.rnng.generator import Generator

_POSITIONS = InducedFamily.max_length + 2
# Importance sampling draws from a flatter q, so that it reaches the trees that q underrates.
_TEMPERATURE = 2.0


class Inference(nn.Module):
    """The span scores of the tree CRF q, from vectors for the words and a boundary on each side."""

    config: RnngConfig
    dtype: str

    @nn.compact
    def __call__(self, tokens: Array, lengths: Array) -> Float[Array, "batch post post"]:
        config, (batch, size, dim) = self.config, tokens.shape
        tokens += 0.3 * layers.Embed(_POSITIONS, dim, name="positions")(jnp.arange(size))
        tokens = layers.dropout(self, tokens, config.dropout)
        both = BiLSTM(config.parser_units, self.dtype)(tokens, below(lengths + 2, size))
        states = jnp.stack(both, axis=-1).reshape(batch, size, -1)
        scorer = scorers.LabelScorer(2, config.span_hidden, dtype=self.dtype)
        projected = scorer.project(scorers.fenceposts(layers.dropout(self, states, config.dropout)))
        if self.is_initializing():  # Parameters cannot be made inside the loop.
            scorer(projected, jnp.zeros((batch, 1, 2), jnp.int32))
        return scorers.map_spans(lambda spans: scorer(projected, spans)[..., 1], batch, size - 1)


class RnngModel(nn.Module):
    """Calling it parses a batch with the inference network alone.

    Attributes:
        config: Its sizes.
        size: The number of words in the vocabulary.
        dtype: "float32" or "bfloat16", for matrix products.
    """

    config: RnngConfig
    size: int
    dtype: str = "float32"

    def setup(self) -> None:
        self.words = layers.Embed(self.size, self.config.dim)
        self.generator = Generator(self.config.layers, self.config.dropout, self.dtype)
        self.inference = Inference(self.config, self.dtype)
        self.seen = self.param("seen", nn.initializers.zeros, (1,))

    def scores(self, batch: Batch) -> Float[Array, "batch post post"]:
        """The span scores of q."""
        words, lengths = jnp.asarray(batch["words"]), jnp.asarray(batch["length"])
        words = jnp.where(below(lengths, words.shape[1]), words, END)
        padded = jnp.pad(words, ((0, 0), (1, 1)), constant_values=END)
        return self.inference(self.words(padded), lengths)

    def joint(self, batch: Batch, spans: Int[Array, "batch tree node 2"]) -> list[Array]:
        """`[batch, tree]`: log p of the words given each tree, and of that tree's actions."""
        rows, trees = spans.shape[:2]
        words, lengths = (jnp.repeat(batch[name], trees, 0) for name in ("words", "length"))
        table = self.words(jnp.arange(self.size))
        parts = self.generator(table, words, lengths, spans.reshape(-1, *spans.shape[2:]))
        return [part.reshape(rows, trees) for part in parts]

    def __call__(self, batch: Batch) -> dict[str, Array]:
        """The best trees under q."""
        scores, lengths = self.scores(batch), jnp.asarray(batch["length"])
        marginals = decoders.cyk_marginals(scores, lengths)
        return {"spans": decoders.cyk(scores, lengths).spans, "marginals": marginals}

    def loss(self, batch: Batch) -> Loss:
        """`-log p(words, tree) - log q(tree | words)` a word, for the batch's `gold_spans`."""
        lengths, spans = jnp.asarray(batch["length"]), jnp.asarray(batch["gold_spans"])
        scores, real = self.scores(batch), below(2 * lengths - 1, spans.shape[1])
        parsing = decoders.cyk_log_partition(scores, lengths) - at(scores, spans).sum(1, where=real)
        word_logs, action_logs = self.joint(batch, spans[:, None])
        losses = {"words": -word_logs[:, 0], "actions": -action_logs[:, 0], "parser": parsing}
        metrics = {f"{name}_loss": x.sum(where=lengths > 0) for name, x in losses.items()}
        return Loss(jnp.sum(jnp.array(list(metrics.values()))), lengths.sum(), metrics)

    def unsupervised_loss(self, batch: Batch) -> Loss:
        """An estimate of the negative ELBO a word, whose gradient is unbiased too.

        With no "dropout" key nothing is drawn, and the best tree stands in for every sample.
        """
        config, lengths, scores = self.config, jnp.asarray(batch["length"]), self.scores(batch)
        warm = self.seen[0] >= config.warmup_sentences
        weight = jnp.where(warm, 1.0, self.seen[0] / max(config.warmup_sentences, 1))
        scores = jnp.where(warm & config.freeze_parser, lax.stop_gradient(scores), scores)
        if self.has_rng("dropout"):
            key = self.make_rng("dropout")
            spans = decoders.cyk_sample(key, scores, lengths, samples=config.samples).spans
        else:
            spans = decoders.cyk(scores, lengths).spans[:, None].repeat(config.samples, 1)
        word_logs, action_logs = self.joint(batch, spans)
        rewards, entropy = word_logs + weight * action_logs, decoders.cyk_entropy(scores, lengths)

        # Each sample's reward less the mean of the others'. These sum to 0, so log Z cancels.
        advantages = (rewards - rewards.mean(1, keepdims=True)) / (1 - 1 / config.samples)
        tree_scores = jax.vmap(at, (None, 1), 1)(scores, spans).sum(-1, where=spans[..., 0] >= 0)
        surrogate = lax.stop_gradient(advantages) * (tree_scores - lax.stop_gradient(tree_scores))
        bound, real = (rewards + surrogate).mean(1) + weight * entropy, lengths > 0
        elbo = (word_logs + action_logs).mean(1) + entropy
        metrics = {"elbo": elbo.sum(where=real), "entropy": entropy.sum()}
        return Loss(
            -bound.sum(where=real), lengths.sum(), metrics, {"seen": self.seen + real.sum()}
        )

    def log_likelihood(self, batch: Batch, key: Array, samples: int) -> Array:
        """Each row's log p(words, end), by importance sampling."""
        lengths, scores = jnp.asarray(batch["length"]), self.scores(batch) / _TEMPERATURE
        spans = decoders.cyk_sample(key, scores, lengths, samples=samples).spans

        def log_joint(spans: Array) -> Array:
            word_logs, action_logs = self.clone().apply(
                self.variables, batch, spans[:, None], method="joint"
            )
            return (word_logs + action_logs)[:, 0]

        joint = lax.map(log_joint, spans.swapaxes(0, 1)).T
        weights = joint - decoders.cyk_log_prob(scores, lengths, spans)
        return nn.logsumexp(weights, 1) - jnp.log(samples)
