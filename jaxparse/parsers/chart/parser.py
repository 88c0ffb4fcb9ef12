"""The chart family: sentences to arrays and back, around `ChartModel`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from jaxparse.data.batching import Example, pad
from jaxparse.data.vocabulary import Vocabulary
from jaxparse.errors import JaxparseError
from jaxparse.metrics import evalb
from jaxparse.nn.encoder import Encoder
from jaxparse.parsers.chart.config import ChartConfig
from jaxparse.parsers.chart.model import ChartModel
from jaxparse.parsers.chart.trees import trees_wanted
from jaxparse.parsers.supervised import SupervisedFamily
from jaxparse.syntax import Sentence, Tree
from jaxparse.syntax.binarisation import BARE_ROOT, NULL, from_cells, to_cells
from jaxparse.syntax.fixed import Fixed
from jaxparse.syntax.sentence import Probabilities
from jaxparse.syntax.tree import TOP


class ChartParser(SupervisedFamily):
    """Labelled constituency trees by CYK. `model` is its Flax module."""

    name = "chart"
    config_type = ChartConfig

    @property
    def offers(self) -> set[str]:
        # Scores from the margin loss are no log-probabilities.
        return {"brackets", "probabilities"} if self.config.loss == "crf" else {"brackets"}

    def build(self, encoder: Encoder | None) -> ChartModel:
        return ChartModel(self.config, encoder, len(self.labels), len(self.tags), self.dtype)

    @classmethod
    def vocabularies(cls, sentences: Sequence[Sentence]) -> tuple[Vocabulary, Vocabulary[str]]:
        trees = [sentence.gold_tree() for sentence in sentences]
        chains = Counter(chain for tree in trees for _, _, chain in to_cells(tree))
        tags = Counter(tag for tree in trees for tag in tree.tags)
        return Vocabulary.from_counts(chains, [NULL, BARE_ROOT]), Vocabulary.from_counts(tags)

    def gold_arrays(self, sentence: Sentence, n: int) -> Example:
        """The binarised gold tree and its tags."""
        tree = sentence.gold_tree()
        cells = to_cells(tree)
        return {
            "gold_spans": pad([cell[:2] for cell in cells], 2 * n - 1),
            "gold_labels": pad(self.labels.numbers(cell[2] for cell in cells), 2 * n - 1),
            "gold_tags": pad(self.tags.numbers(tree.tags), n),
        }

    def fixed_arrays(self, sentence: Sentence, fixed: Fixed, n: int) -> Example:
        """`fixed_spans`, and in `fixed_labels` the chains that each may have."""
        wanted: dict[tuple[int, int], set[str]] = {}
        for start, end, label in fixed.brackets:
            if (start, end, label) != (0, len(sentence.words), TOP):
                wanted.setdefault((start, end), set()).update([label] if label else [])
        spans, chains = np.full((2 * n - 1, 2), -1, np.int32), self.labels.items
        allowed = np.ones((len(spans), len(chains)), bool)
        for place, (span, labels) in enumerate(wanted.items()):
            spans[place] = span
            allowed[place] = [c not in (NULL, BARE_ROOT) and labels <= set(c) for c in chains]
            if not allowed[place].any():
                raise JaxparseError(
                    f"{sentence.where()}: this model never labels one span "
                    f"{' and '.join(sorted(labels))}; its labels are "
                    f"{', '.join(sorted(self._chains_with.keys() - {TOP}))}"
                )
        return {"fixed_spans": spans, "fixed_labels": allowed}

    def decode(self, sentence: Sentence, arrays: Example) -> Sentence:
        sentence = replace(sentence, tags=self.tags_of(sentence, arrays))
        if "tree_probability" not in arrays:
            return replace(sentence, tree=self._tree(sentence, arrays["spans"], arrays["labels"]))
        chances = arrays["tree_probability"]
        ranks = [
            rank for rank in np.argsort(-chances, kind="stable") if rank and chances[rank] >= 0
        ]
        # Derivations that differ only in their null nodes are one tree.
        distinct: dict[tuple, int] = {}
        for rank in ranks:
            cells = np.column_stack([arrays["all_spans"][rank], arrays["all_labels"][rank]])
            distinct.setdefault(tuple(cells[cells[:, 2] > 0].flat), rank)
        best = list(distinct.values())[: trees_wanted(len(chances) - 1)]
        first, *others = (self._weighed(sentence, arrays, rank) for rank in [0, *best])
        return replace(first, alternatives=others if len(chances) > 1 else None)

    def _tree(self, sentence: Sentence, spans: np.ndarray, labels: np.ndarray) -> Tree:
        n = len(sentence.words)
        (phrases,) = np.nonzero(labels[: 2 * n - 1])
        nodes = zip(spans[phrases].tolist(), labels[phrases].tolist(), strict=True)
        cells = [(start, end, self.labels.items[label]) for (start, end), label in nodes]
        return from_cells(sentence.words, sentence.tags or ["XX"] * n, cells)

    def _weighed(self, sentence: Sentence, arrays: Example, rank: int) -> Sentence:
        """One of the trees in the arrays, with its probabilities."""
        spans = arrays["all_spans"][rank]
        tree = self._tree(sentence, spans, arrays["all_labels"][rank])
        chains = dict(zip(map(tuple, spans.tolist()), arrays["chain_chances"][rank], strict=True))
        brackets = [
            min(float(chains[start, end] @ self._chains_with[label]), 1.0)
            for start, end, label in tree.spans[1:]
        ]
        chances = Probabilities([1.0, *brackets], float(arrays["tree_probability"][rank]))
        return replace(sentence, tree=tree, probabilities=chances)

    @cached_property
    def _chains_with(self) -> dict[str, np.ndarray]:
        chains = self.labels.items
        labels = {label for chain in chains for label in chain}
        return {label: np.array([label in chain for chain in chains]) for label in labels}

    def score(self, gold: Sequence[Sentence], parsed: Sequence[Sentence]) -> dict[str, float]:
        return evalb.dev_figures(gold, parsed)
