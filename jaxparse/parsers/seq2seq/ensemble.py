"""Several sequence-to-sequence parsers in one beam."""

from collections.abc import Sequence
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxparse.data.batching import Example
from jaxparse.data.vocabulary import Vocabulary
from jaxparse.errors import JaxparseError
from jaxparse.nn.encoder import Role
from jaxparse.nn.layers import Precision
from jaxparse.parsers.interface import Batch, Family, Params
from jaxparse.parsers.seq2seq.config import Seq2seqConfig
from jaxparse.parsers.seq2seq.model import write
from jaxparse.parsers.seq2seq.parser import Seq2seqParser
from jaxparse.parsers.seq2seq.search import Grammar
from jaxparse.syntax import Sentence


def _part(batch: Batch, number: str) -> dict[str, Any]:
    prefix = f"{number}/"
    return {name.removeprefix(prefix): batch[name] for name in batch if name.startswith(prefix)}


class Ensemble(Family):
    """Averages its members' distributions at each step. Their sizes and vocabularies may differ.

    The search settings, and any tagging head, are the first member's. Its weights are each
    member's under its number: `{"0": ..., "1": ...}`.
    """

    name = "seq2seq-ensemble"
    config_type = Seq2seqConfig
    max_length = Seq2seqParser.max_length

    def __init__(self, members: Sequence[Seq2seqParser]) -> None:
        if len({member.config.real_tags for member in members}) > 1:
            raise JaxparseError("the models of an ensemble must all write real tags, or all XX")
        self.members = {str(number): member for number, member in enumerate(members)}
        self.first = first = members[0]
        self.symbols = Vocabulary(dict.fromkeys(s for each in members for s in each.symbols.items))
        self.precision, self.dtype, self.objectives = first.precision, first.dtype, {}
        self.hyphens, self.cpu_batch = first.hyphens, first.cpu_batch

    @classmethod
    def fit(cls, config: Any, sentences: Sequence[Sentence], precision: Precision = "auto") -> Self:
        raise JaxparseError("an ensemble is not trained: train seq2seq models, and load them all")

    @classmethod
    def from_json(cls, stored: dict[str, Any], precision: Precision = "auto") -> Self:
        members = (
            each | {"config": each["config"] | stored["config"]} for each in stored["members"]
        )
        return cls([Seq2seqParser.from_json(member, precision) for member in members])

    def to_json(self) -> dict[str, Any]:
        search = {"beam": self.first.config.beam, "masked": self.first.config.masked}
        return {"config": search, "members": [each.to_json() for each in self.members.values()]}

    def init(self, key: Array) -> Params:
        return {n: each.init(jax.random.fold_in(key, int(n))) for n, each in self.members.items()}

    def role(self, path: tuple[str, ...]) -> Role:
        return "frozen"

    def for_parsing(self, params: Params) -> Params:
        return {n: member.for_parsing(params[n]) for n, member in self.members.items()}

    def encode(self, sentence: Sentence) -> Example:
        """Each member's arrays, as "0/words" and so on."""
        return {
            f"{number}/{name}": array
            for number, member in self.members.items()
            for name, array in member.encode(sentence).items()
        }

    def cost(self, example: Example) -> int:
        return self.first.cost(_part(example, "0"))

    def predict(self, params: Params, batch: Batch) -> dict[str, Array]:
        decoders, tag_logits, symbols = [], [], self.symbols.items
        for number, member in self.members.items():
            own = _part(batch, number)
            read: Any = member.parsing_model.apply({"params": params[number]}, own, method="read")
            numbers = np.array(member.symbols.numbers(symbols))
            decoders.append(read[0].renumbered(numbers, Grammar.of(symbols).tags))
            tag_logits.append(read[1])

        def step(states: list, last: Array) -> tuple[list, Array]:
            steps = [each.step(state, last) for each, state in zip(decoders, states, strict=True)]
            mean = jnp.exp(jnp.stack([chances for _, chances in steps])).mean(0)
            return [state for state, _ in steps], jnp.log(mean)

        start, batch = [decoder.start for decoder in decoders], _part(batch, "0")
        return write(self.first.config, step, start, symbols, batch, tag_logits[0])

    def decode(self, sentence: Sentence, arrays: Example) -> Sentence:
        return self.first.decode(sentence, arrays, self.symbols)

    def score(self, gold: Sequence[Sentence], parsed: Sequence[Sentence]) -> dict[str, float]:
        return self.first.score(gold, parsed)
