"""The networks that give a PCFG its rules, and its loss."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from jaxparse import decoders
from jaxparse.nn.layers import Dense, Embed, matmul
from jaxparse.nn.losses import below
from jaxparse.nn.lstm import BiLSTM
from jaxparse.parsers.interface import Batch, Loss
from jaxparse.parsers.pcfg.config import PcfgConfig

Latent = Float[Array, "batch latent"] | None


class Symbols(nn.Module):
    """Embeddings of symbols, each with a sentence's latent vector, through a residual network."""

    count: int
    dim: int
    features: int
    blocks: int
    dtype: str

    @nn.compact
    def __call__(self, latent: Latent) -> Float[Array, "*batch symbol features"]:
        table = self.param("embedding", nn.initializers.glorot_uniform(), (self.count, self.dim))
        states = Dense(self.features, self.dtype, name="symbols")(table)
        if latent is not None:  # A linear map of the two side by side, without redoing either.
            states += Dense(self.features, self.dtype, False, name="latent")(latent)[:, None]
        for _ in range(self.blocks):
            hidden = nn.relu(Dense(self.features, self.dtype)(states))
            states += nn.relu(Dense(self.features, self.dtype)(hidden))
        return states


class Posterior(nn.Module):
    """The mean and the log-variance of a sentence's latent vector, from a max-pooled BiLSTM."""

    config: PcfgConfig
    size: int
    dtype: str

    @nn.compact
    def __call__(self, words: Array, lengths: Array) -> list[Array]:
        units, real = self.config.posterior_units, below(lengths, words.shape[1])
        states = BiLSTM(units, self.dtype)(Embed(self.size, units)(words), real)
        pooled = jnp.concat(states, axis=-1).max(1, where=real[..., None], initial=-1.0)
        return jnp.split(Dense(2 * (self.config.latent or 0), self.dtype)(pooled), 2, -1)


class PcfgModel(nn.Module):
    """Calling it parses a batch; `loss` is the negative log-likelihood, or its bound.

    Attributes:
        config: Its sizes.
        size: The number of words in the vocabulary.
        dtype: "float32" or "bfloat16", for the networks' products. The inside pass is float32.
    """

    config: PcfgConfig
    size: int
    dtype: str = "float32"

    def setup(self) -> None:
        config, dim, dtype = self.config, self.config.dim, self.dtype
        count, symbols = config.nonterminals, config.nonterminals + config.preterminals
        self.root, self.root_rules = Symbols(1, dim, dim, 2, dtype), Dense(count, dtype)
        self.preterminals = Symbols(config.preterminals, dim, dim, 2, dtype)
        self.words = Embed(self.size, dim)
        self.word_bias = self.param("word_bias", nn.initializers.zeros, (self.size,))
        if config.rank:
            self.symbols = Symbols(symbols, dim, dim, 1, dtype)
            self.factors = Dense(3 * config.rank, dtype)
        else:
            self.rules = Symbols(count, dim, symbols**2, 0, dtype)
        self.posterior = Posterior(config, self.size, dtype)

    def grammar(
        self, words: Array, latent: Latent
    ) -> tuple[Array, Array | decoders.LowRank, Array]:
        """The first three arguments of `decoders.pcfg_log_partition`."""
        count, symbols = (
            self.config.nonterminals,
            self.config.nonterminals + self.config.preterminals,
        )
        roots = nn.log_softmax(self.root_rules(self.root(latent))[..., 0, :])
        rules: Array | decoders.LowRank
        if self.config.rank:
            parent, *children = jnp.split(self.factors(self.symbols(latent)), 3, -1)
            left, right = (nn.log_softmax(side.mT) for side in children)
            rules = decoders.LowRank(nn.log_softmax(parent[..., :count, :]), left, right)
        else:
            pairs = nn.log_softmax(self.rules(latent))
            rules = pairs.reshape(*pairs.shape[:-1], symbols, symbols)

        states = self.preterminals(latent)
        table = self.words(jnp.arange(self.size)) * self.config.dim**-0.5
        total = nn.logsumexp(matmul(states, table.T, self.dtype) + self.word_bias, -1)
        own = table[words] @ states.mT + self.word_bias[words][..., None]
        return roots, rules, own - total[..., None, :]

    def __call__(self, batch: Batch) -> dict[str, Array]:
        """The trees expected to have the most spans right. A latent vector is at its mean."""
        words, lengths = jnp.asarray(batch["words"]), jnp.asarray(batch["length"])
        latent = self.posterior(words, lengths)[0] if self.config.latent else None
        marginals = decoders.pcfg_marginals(*self.grammar(words, latent), lengths)
        return {"spans": decoders.cyk(marginals, lengths).spans, "marginals": marginals}

    def loss(self, batch: Batch) -> Loss:
        """The loss a word. The grammar has no sentence of one word, so those count for nothing."""
        words, lengths = jnp.asarray(batch["words"]), jnp.asarray(batch["length"])
        lengths, latent, metrics = jnp.where(lengths > 1, lengths, 0), None, {}
        if self.config.latent:
            latent, spread = self.posterior(words, lengths)
            divergence = (jnp.exp(spread) + latent**2 - 1 - spread).sum(-1) / 2
            metrics["kl"] = divergence.sum(where=lengths > 0)
            if self.has_rng("dropout"):
                noise = jax.random.normal(self.make_rng("dropout"), latent.shape)
                latent += jnp.exp(spread / 2) * noise
        total = -decoders.pcfg_log_partition(*self.grammar(words, latent), lengths).sum()
        return Loss(total + metrics.get("kl", 0.0), lengths.sum(), metrics)

    def log_likelihood(self, batch: Batch, key: Array, samples: int) -> Array:
        """Each row's log p(words): exact, or if compound, by sampling from the posterior."""
        words, lengths = jnp.asarray(batch["words"]), jnp.asarray(batch["length"])
        if not self.config.latent:
            return decoders.pcfg_log_partition(*self.grammar(words, None), lengths)
        mean, spread = self.posterior(words, lengths)

        def weight(key: Array) -> Array:
            noise = jax.random.normal(key, mean.shape)
            latent = mean + jnp.exp(spread / 2) * noise
            prior_over_posterior = (noise**2 + spread - latent**2).sum(-1) / 2
            grammar = self.clone().apply(self.variables, words, latent, method="grammar")
            return decoders.pcfg_log_partition(*grammar, lengths) + prior_over_posterior

        return nn.logsumexp(lax.map(weight, jax.random.split(key, samples)), 0) - jnp.log(samples)
