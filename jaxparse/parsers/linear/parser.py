"""The linear family, around `LinearModel`."""

from typing import Literal

import numpy as np
from jaxtyping import Array

from jaxparse.data.batching import Example, pad
from jaxparse.data.features import plain_form
from jaxparse.nn.encoder import Encoder, Role
from jaxparse.parsers.dependency import DependencyFamily
from jaxparse.parsers.interface import Params
from jaxparse.parsers.linear.config import LinearConfig
from jaxparse.parsers.linear.model import LinearModel
from jaxparse.parsers.linear.templates import spelling
from jaxparse.parsers.linear.updates import Learner
from jaxparse.syntax import Sentence


class LinearParser(DependencyFamily):
    """The best tree under a linear model of hashed features. `model` is its Flax module.

    In training its parameters hold a whole `Learner`. It parses with, and saves, the average.
    """

    name = "linear"
    config_type = LinearConfig

    @property
    def nonprojective(self) -> Literal["keep", "lift"]:
        # Updates towards a tree that the decoder cannot give would never settle.
        return "lift" if self.config.decoder == "eisner" else "keep"

    def build(self, encoder: Encoder) -> LinearModel:
        return LinearModel(self.config, encoder, len(self.labels), len(self.tags), self.dtype)

    def init(self, key: Array) -> Params:
        return self.from_store(super().init(key))

    def role(self, path: tuple[str, ...]) -> Role:
        return "frozen" if path[0] in Learner._fields else super().role(path)

    def encode(self, sentence: Sentence) -> Example:
        example = super().encode(sentence)
        hashes = [spelling(""), *(spelling(plain_form(word)) for word in sentence.words)]
        return example | {"spellings": pad(hashes, len(example["mask"]), dtype=np.uint32)}

    def for_parsing(self, params: Params) -> Params:
        return super().for_parsing(self.to_store(params))

    def to_store(self, params: Params) -> Params:
        rest = dict(params)
        learner = Learner(*map(rest.pop, Learner._fields))
        return rest | {"weights": learner.average()}

    def from_store(self, stored: Params) -> Params:
        return stored | {"lag": np.zeros(stored["weights"].shape, np.float32), "seen": np.int32(0)}
