"""The biaffine family, around `BiaffineModel`."""

from dataclasses import replace
from typing import Literal

import numpy as np

from jaxparse.data.batching import Example
from jaxparse.errors import JaxparseError
from jaxparse.nn.encoder import Encoder
from jaxparse.parsers.biaffine.config import BiaffineConfig
from jaxparse.parsers.biaffine.model import BiaffineModel
from jaxparse.parsers.dependency import DependencyFamily
from jaxparse.syntax import Sentence
from jaxparse.syntax.fixed import Fixed
from jaxparse.syntax.sentence import Probabilities


class BiaffineParser(DependencyFamily):
    """The best tree under biaffine arc scores. `model` is its Flax module."""

    name = "biaffine"
    config_type = BiaffineConfig
    cpu_batch = 512

    @property
    def nonprojective(self) -> Literal["keep", "lift"]:
        # A CRF over projective trees gives any other tree no probability.
        return "lift" if (self.config.loss, self.config.decoder) == ("crf", "eisner") else "keep"

    @property
    def offers(self) -> set[str]:
        return {"arcs", "probabilities"}

    def build(self, encoder: Encoder | None) -> BiaffineModel:
        return BiaffineModel(self.config, encoder, len(self.labels), len(self.tags), self.dtype)

    def fixed_arrays(self, sentence: Sentence, fixed: Fixed, n: int) -> Example:
        """Each word's `fixed_heads` and `fixed_labels`, or -1."""
        heads, labels = np.full((2, n), -1, np.int32)
        root, *others = self.labels.items
        for head, word, relation in fixed.arcs:
            if relation is not None and relation not in (others if head else [root]):
                raise JaxparseError(
                    f"{sentence.where()}: the arc ({head}, {word}) cannot be {relation!r}; this "
                    f"model has {root!r} from ROOT, and from words {', '.join(sorted(others))}"
                )
            heads[word - 1] = head
            labels[word - 1] = self.labels.numbers([relation])[0] if relation else -1
        return {"fixed_heads": heads, "fixed_labels": labels}

    def decode(self, sentence: Sentence, arrays: Example) -> Sentence:
        if sentence.fixed and arrays["heads"][0] < 0:
            crossing = ", or arcs that must cross" * (self.config.decoder == "eisner")
            raise JaxparseError(
                f"{sentence.where()}: no tree holds the fixed arcs: they have a cycle or two "
                f"roots{crossing}"
            )
        parsed = super().decode(sentence, arrays)
        if "all_heads" not in arrays:
            return parsed
        ranks = np.flatnonzero(arrays["all_heads"][:, 0] >= 0).tolist()
        first, *others = (self._weighed(parsed, arrays, rank) for rank in ranks)
        return replace(first, alternatives=others or None)

    def _weighed(self, sentence: Sentence, arrays: Example, rank: int) -> Sentence:
        """One of the trees in the arrays, with its probabilities."""
        heads, labels, of_heads, of_labels = (
            arrays[name][rank, : len(sentence.words)]
            for name in ("all_heads", "all_labels", "head_chances", "label_chances")
        )
        chances = Probabilities(
            heads=of_heads.tolist(),
            arcs=(of_heads * of_labels).tolist(),
            dependencies=float(arrays["tree_probability"][rank]),
        )
        relations = self.labels.lookup(labels.tolist())
        return replace(sentence, heads=heads.tolist(), relations=relations, probabilities=chances)
