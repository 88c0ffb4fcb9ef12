"""The unlabelled chart family, which learns from other parsers' trees."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from jaxparse.data.batching import Example, pad
from jaxparse.data.vocabulary import Vocabulary
from jaxparse.errors import require_positive
from jaxparse.metrics import unlabelled
from jaxparse.nn.encoder import Encoder, EncoderConfig
from jaxparse.nn.layers import Precision
from jaxparse.nn.pretrained import load_architecture, with_checkpoint, without_checkpoint
from jaxparse.parsers.chart import ChartConfig, ChartModel
from jaxparse.parsers.chart.trees import BARE_ROOT_LABEL
from jaxparse.parsers.induction import with_marginals
from jaxparse.parsers.interface import Params
from jaxparse.parsers.supervised import SupervisedFamily
from jaxparse.syntax import Sentence
from jaxparse.syntax.binarisation import BARE_ROOT, NULL, to_cells
from jaxparse.syntax.bracketing import narrowing, with_spans
from jaxparse.syntax.punctuation import word_places


@dataclass(frozen=True)
class SpansConfig:
    """The chart parser's tree CRF, with no labels or tags.

    Attributes:
        encoder: Its inputs and layers.
        span_hidden: The hidden width of the span scorer.
    """

    encoder: EncoderConfig
    span_hidden: int = 192

    def __post_init__(self) -> None:
        require_positive(self, "span_hidden")


class SpanParser(SupervisedFamily):
    """Binary trees over the words in one encoder pass. Punctuation is read, but never bracketed.

    Its trees are meant to be induced ones, so gold dev trees never pick its checkpoint.
    """

    name = "spans"
    config_type = SpansConfig
    supervised = False

    @classmethod
    def reads_trees(cls, objective: str) -> bool:
        return True

    def build(self, encoder: Encoder) -> ChartModel:
        config = ChartConfig(self.config.encoder, "crf", 1, self.config.span_hidden, tag_weight=0)
        return ChartModel(config, encoder, len(self.labels), 1, self.dtype, gives_chart=True)

    @classmethod
    def vocabularies(cls, sentences: Sequence[Sentence]) -> tuple[Vocabulary, Vocabulary]:
        return Vocabulary([NULL, BARE_ROOT]), Vocabulary([])

    @classmethod
    def from_json(cls, stored: dict[str, Any], precision: Precision = "auto") -> Self:
        if stored["bert"] and not stored["tokenizer"]:
            _, tokenizer = load_architecture(stored["config"]["encoder"]["pretrained"])
            stored = stored | {"tokenizer": json.loads(tokenizer)}
        return super().from_json(stored, precision)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | ({"tokenizer": None} if self.config.encoder.is_adapter else {})

    def to_store(self, params: Params) -> Params:
        return without_checkpoint(params) if self.config.encoder.is_adapter else params

    def from_store(self, stored: Params) -> Params:
        if not self.bert:
            return stored
        source = self.config.encoder.pretrained, self.bert.layers
        return stored | {"encoder": with_checkpoint(stored["encoder"], *source)}

    def gold_arrays(self, sentence: Sentence, n: int) -> Example:
        """The tree with its punctuation where `decode` puts it, wherever the teacher had it."""
        places = word_places(sentence.words)
        narrow = narrowing(places, len(sentence.words))
        spans = {narrow(span): 1.0 for span in sentence.gold_tree().spans}
        cells = to_cells(with_spans(sentence, spans, places).gold_tree())
        return {
            "gold_spans": pad([cell[:2] for cell in cells], 2 * n - 1),
            "gold_labels": pad([BARE_ROOT_LABEL], 2 * n - 1),
        }

    def decode(self, sentence: Sentence, arrays: Example) -> Sentence:
        places, count = word_places(sentence.words), len(sentence.words)
        # Its spans begin and end with words, so those are the chart's cells that count.
        chart = arrays["chart"][[*places, count]][:, [0, *(place + 1 for place in places)]]
        spans = map(narrowing(places, count), arrays["spans"][: 2 * count - 1].tolist())
        return with_marginals(sentence, spans, chart)

    def score(self, gold: Sequence[Sentence], parsed: Sequence[Sentence]) -> dict[str, float]:
        return unlabelled.dev_figures(gold, parsed)
