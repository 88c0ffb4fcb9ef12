"""The joint parser's settings."""

from dataclasses import dataclass

from jaxparse.errors import require_choices, require_positive, require_rates
from jaxparse.nn.encoder import EncoderConfig
from jaxparse.parsers.biaffine import BiaffineConfig
from jaxparse.parsers.chart import ChartConfig
from jaxparse.parsers.dependency import Decoder


@dataclass(frozen=True)
class JointConfig:
    """A CRF chart parser and a biaffine parser over one encoder.

    Attributes:
        encoder: Its inputs and layers.
        span_hidden: The hidden width of the span scorer.
        label_hidden: The hidden width of the phrase label scorer.
        min_probability: Leave out brackets less probable than this.
        decoder: Any dependency tree, or only projective ones.
        arc_hidden: The hidden width of the arc scorer.
        relation_hidden: The hidden width of the relation scorer.
        scorer_dropout: Dropout on those two.
        tag_weight: The weight of each of the two tagging losses.
        run_ons: How many run-on sentences to make for each training sentence. From them the
            model learns where sentences end. With 0, raw text is split by rules alone.
        min_start: Begin a new sentence at a word only if that is more probable than this.
    """

    encoder: EncoderConfig
    span_hidden: int = 192
    label_hidden: int = 192
    min_probability: float = 0.0
    decoder: Decoder = "mst"
    arc_hidden: int = 256
    relation_hidden: int = 63
    scorer_dropout: float = 0.1
    tag_weight: float = 0.5
    run_ons: float = 0.0
    min_start: float = 0.5

    def __post_init__(self) -> None:
        require_positive(self, "span_hidden", "label_hidden", "arc_hidden", "relation_hidden")
        require_positive(self, "tag_weight")
        require_rates(self)
        require_choices(self, decoder=Decoder)

    @property
    def phrases(self) -> ChartConfig:
        return ChartConfig(
            self.encoder,
            loss="crf",
            label_hidden=self.label_hidden,
            span_hidden=self.span_hidden,
            min_probability=self.min_probability,
            tag_weight=0,
        )

    @property
    def arcs(self) -> BiaffineConfig:
        return BiaffineConfig(
            self.encoder,
            decoder=self.decoder,
            arc_hidden=self.arc_hidden,
            label_hidden=self.relation_hidden,
            scorer_dropout=self.scorer_dropout,
            tag_weight=self.tag_weight,
        )
