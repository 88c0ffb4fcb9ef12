"""The transition family, around `ArcStandardModel`."""

from dataclasses import replace
from functools import cached_property
from typing import Literal

from jaxparse.data.batching import Example
from jaxparse.data.vocabulary import Vocabulary
from jaxparse.nn.encoder import Encoder
from jaxparse.parsers.arc_standard.config import ArcStandardConfig
from jaxparse.parsers.arc_standard.model import ArcStandardModel
from jaxparse.parsers.dependency import DependencyFamily
from jaxparse.syntax import Sentence


class ArcStandardParser(DependencyFamily):
    """Projective trees by greedy transitions, in linear time. `model` is its Flax module."""

    name = "arc-standard"
    config_type = ArcStandardConfig
    cpu_batch = 512

    @property
    def nonprojective(self) -> Literal["lift", "skip"]:
        return self.config.nonprojective

    @cached_property
    def actions(self) -> Vocabulary[str]:
        """The names of the actions, in the order of their numbers."""
        arcs = (f"{side}({label})" for label in self.labels.items for side in ("LEFT", "RIGHT"))
        return Vocabulary(["SHIFT", *arcs])

    def build(self, encoder: Encoder) -> ArcStandardModel:
        return ArcStandardModel(self.config, encoder, len(self.labels), len(self.tags), self.dtype)

    def decode(self, sentence: Sentence, arrays: Example) -> Sentence:
        actions = self.actions.lookup(arrays["actions"][: 2 * len(sentence.words)].tolist())
        return replace(super().decode(sentence, arrays), actions=actions)
