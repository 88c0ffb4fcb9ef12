"""The chart family: sentences to arrays and back, around `ChartModel`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jaxparse.data.batching import Example, pad
from jaxparse.data.vocabulary import Vocabulary
from jaxparse.errors import JaxparseError
from jaxparse.metrics import evalb
from jaxparse.nn.encoder import Encoder
from jaxparse.parsers.chart.config import ChartConfig
from jaxparse.parsers.chart.model import ChartModel
from jaxparse.parsers.supervised import SupervisedFamily
from jaxparse.syntax import Sentence, Tree
from jaxparse.syntax.binarisation import BARE_ROOT, NULL, from_cells, to_cells


def _gold(sentence: Sentence) -> Tree:
    if sentence.tree is None:
        raise JaxparseError(f"{sentence.origin or 'sentence'}: the chart parser needs a gold tree")
    return sentence.tree


class ChartParser(SupervisedFamily):
    """Labelled constituency trees by CYK. `model` is its Flax module."""

    name = "chart"
    config_type = ChartConfig

    def build(self, encoder: Encoder) -> ChartModel:
        return ChartModel(self.config, encoder, len(self.labels), len(self.tags), self.dtype)

    @classmethod
    def vocabularies(cls, sentences: Sequence[Sentence]) -> tuple[Vocabulary, Vocabulary[str]]:
        trees = [_gold(sentence) for sentence in sentences]
        chains = Counter(chain for tree in trees for _, _, chain in to_cells(tree))
        tags = Counter(tag for tree in trees for tag in tree.tags)
        return Vocabulary.from_counts(chains, [NULL, BARE_ROOT]), Vocabulary.from_counts(tags)

    def encode_gold(self, sentence: Sentence) -> Example:
        """The inputs, with the binarised gold tree and its tags."""
        example, tree = self.encode(sentence), _gold(sentence)
        n, cells = len(example["mask"]) - 2, to_cells(tree)
        return example | {
            "gold_spans": pad([cell[:2] for cell in cells], 2 * n - 1),
            "gold_labels": pad(self.labels.numbers(cell[2] for cell in cells), 2 * n - 1),
            "gold_tags": pad(self.tags.numbers(tree.tags), n),
        }

    def decode(self, sentence: Sentence, arrays: Example) -> Sentence:
        n, tags = len(sentence.words), self.tags_of(sentence, arrays)
        (phrases,) = np.nonzero(arrays["labels"][: 2 * n - 1])
        nodes = zip(
            arrays["spans"][phrases].tolist(), arrays["labels"][phrases].tolist(), strict=True
        )
        cells = [(start, end, self.labels.items[label]) for (start, end), label in nodes]
        tree = from_cells(sentence.words, tags or ["XX"] * n, cells)
        return replace(sentence, tags=tags, tree=tree)

    def score(self, gold: Sequence[Sentence], parsed: Sequence[Sentence]) -> dict[str, float]:
        total = evalb.Totals.of(evalb.score_sentences(gold, parsed))
        return {"f1": total.f1, "precision": total.precision, "recall": total.recall}
