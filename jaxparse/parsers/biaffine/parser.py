"""The biaffine family, around `BiaffineModel`."""

from typing import Literal

from jaxparse.nn.encoder import Encoder
from jaxparse.parsers.biaffine.config import BiaffineConfig
from jaxparse.parsers.biaffine.model import BiaffineModel
from jaxparse.parsers.dependency import DependencyFamily


class BiaffineParser(DependencyFamily):
    """The best tree under biaffine arc scores. `model` is its Flax module."""

    name = "biaffine"
    config_type = BiaffineConfig
    cpu_batch = 512

    @property
    def nonprojective(self) -> Literal["keep", "lift"]:
        # A CRF over projective trees gives any other tree no probability.
        return "lift" if (self.config.loss, self.config.decoder) == ("crf", "eisner") else "keep"

    def build(self, encoder: Encoder) -> BiaffineModel:
        return BiaffineModel(self.config, encoder, len(self.labels), len(self.tags), self.dtype)
