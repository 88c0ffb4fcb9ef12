"""The RNNG family."""

from functools import partial

from jaxparse.data.batching import Example, pad
from jaxparse.nn.encoder import Role
from jaxparse.parsers.induction import InducedFamily, given_spans
from jaxparse.parsers.interface import Objective
from jaxparse.parsers.rnng.config import RnngConfig
from jaxparse.parsers.rnng.model import RnngModel
from jaxparse.syntax import Sentence


class RnngParser(InducedFamily):
    """Unlabelled trees from the inference network of a generative model of sentences."""

    name = "rnng"
    config_type = RnngConfig

    @classmethod
    def reads_trees(cls, objective: str) -> bool:
        return objective == "supervised"

    def build(self) -> RnngModel:
        self.objectives = {
            "supervised": Objective(self.encode_gold, self.loss),
            "unsupervised": Objective(self.encode, partial(self.loss, method="unsupervised_loss")),
        }
        return RnngModel(self.config, len(self.words), self.dtype)

    def role(self, path: tuple[str, ...]) -> Role:
        """The inference network needs smaller steps, so it learns at the `pretrained_rate`."""
        return "frozen" if path[0] == "seen" else "pretrained" if path[0] == "inference" else "new"

    def encode_gold(self, sentence: Sentence) -> Example:
        """The inputs, and the tree over them, binarised to the right."""
        example, spans = self.encode(sentence), given_spans(sentence)
        return example | {"gold_spans": pad(spans or [(0, 0)], 2 * len(example["words"]) - 1)}
