"""The typed settings of a training run."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from jaxparse.errors import JaxparseError, require_positive
from jaxparse.nn.layers import Precision
from jaxparse.runtime.mesh import MeshConfig
from jaxparse.syntax.normalisation import NormalisationName

BUDGET = ("epochs", "max_steps", "max_minutes")
"""The settings that give a run its length."""


@dataclass(frozen=True)
class DataConfig:
    """The treebank, or an unsupervised parser's text.

    Attributes:
        train: The training file, or a list of them.
        dev: The development file or files, which pick the best model. Else the last is kept.
        normalisation: What is no word and no part of a label.
        skip_bad: Leave out malformed and over-long trees, with a warning, instead of stopping.
        input: The format of text. By default a treebank's name says so, and any other file has
            a sentence a line, tokenised or not.
        min_words: Train only on sentences of at least this many tokens.
        max_words: Train only on sentences of at most this many.
        sentences: Train on only the first so many of those.
        dev_max_words: Score only dev sentences of at most this many tokens.
        dev_sentences: Score only the first so many of those.
        from_stage: Train on the trees of this earlier `annotate` stage, instead of `train`.
        several_roots: Accept dependency trees with more than one root.
        text: The file or files that an `annotate` stage parses, instead of `train`.
        weights: How often an epoch holds each file; a fraction takes evenly spaced sentences. A
            file of weight 0 is not read, nor the dev file in its place. With `from_stage`, its
            trees join the training files, and the last weight is theirs.
        lengths_of: A treebank, to whose lengths an `annotate` stage resamples its sentences.
    """

    train: str | list[str] | None = None
    dev: str | list[str] | None = None
    normalisation: NormalisationName = "auto"
    skip_bad: bool = False
    input: Literal["raw", "lines", "tokens", "trees", "conllu"] | None = None
    min_words: int = 1
    max_words: int | None = None
    sentences: int | None = None
    dev_max_words: int | None = None
    dev_sentences: int | None = None
    from_stage: str | None = None
    several_roots: bool = False
    text: str | list[str] | None = None
    weights: list[float] | None = None
    lengths_of: str | None = None

    def __post_init__(self) -> None:
        if self.weights is not None and (min(self.weights, default=0) < 0 or not any(self.weights)):
            raise JaxparseError(f"weights must be 0 or more, and not all 0: {self.weights}")
        require_positive(self, "min_words", "max_words", "sentences")
        require_positive(self, "dev_max_words", "dev_sentences")

    def for_dev(self) -> DataConfig:
        """The settings that select the dev sentences."""
        return replace(
            self, min_words=1, max_words=self.dev_max_words, sentences=self.dev_sentences
        )


@dataclass(frozen=True)
class OptimiserConfig:
    """AdamW and its schedule.

    Attributes:
        learning_rate: The peak rate of new weights.
        pretrained_rate: The peak rate of pretrained weights.
        beta1: The decay of Adam's mean.
        beta2: The decay of Adam's variance.
        epsilon: Adam's epsilon.
        weight_decay: Decoupled weight decay on matrices.
        clip: The largest norm of a gradient, or null for no clipping.
        warmup_steps: Steps of linear warm-up; never more than `warmup_share` of the run.
        warmup_share: That share.
        schedule: After warm-up, fall linearly to 0, stay, or halve whenever the dev score stalls.
        patience: On the plateau schedule, evaluations without gain before each halving.
    """

    learning_rate: float = 1e-3
    pretrained_rate: float = 5e-5
    beta1: float = 0.9
    beta2: float = 0.98
    epsilon: float = 1e-9
    weight_decay: float = 0.0
    clip: float | None = None
    warmup_steps: int = 160
    warmup_share: float = 0.2
    schedule: Literal["linear", "constant", "plateau"] = "linear"
    patience: int = 20

    def __post_init__(self) -> None:
        require_positive(self, "learning_rate", "pretrained_rate", "clip", "patience")


@dataclass(frozen=True)
class AverageConfig:
    """Tree averaging, as `jaxparse.average` does it.

    Attributes:
        parsers: Saved models or earlier stages. One that is named twice has two votes.
        soft: Whether they vote with their span marginals, if they have them, instead of trees.
        punctuation: The share of the votes that a span loses if it straddles a comma or the like.
    """

    parsers: list[str] = field(default_factory=list)
    soft: bool = False
    punctuation: float = 0.0


@dataclass(frozen=True)
class Recipe:
    """A training run.

    Attributes:
        model: The settings of the parser family.
        family: The parser family.
        objective: Which of the family's objectives to train.
        data: The treebank or text.
        optimiser: AdamW and its schedule.
        seed: Fixes the initial weights, the batch order and dropout.
        precision: The dtype of matrix products; auto is bfloat16 where the device has it.
        batch_tokens: Padded tokens in a step, over all devices together.
        epochs: The length of the run, unless max_steps or max_minutes is given.
        max_steps: The number of steps.
        max_minutes: A time budget, which is turned once into a number of steps.
        stop_after: Stop after this many evaluations without gain.
        log_every: Steps between lines of metrics.jsonl.
        eval_every: Steps between evaluations on the dev data.
        checkpoint_every: Steps between checkpoints.
        batch_sentences: Sentences in a step, instead of `batch_tokens`.
        start_from: A saved model or an earlier stage, whose weights to start from or annotate with.
        kind: Whether to train, or to parse the training text with `start_from`.
        stages: Runs to make in order, each as its changes to these settings.
        share: A stage's part of `max_minutes`, relative to the others'.
        agree_with: A second model or stage. An `annotate` stage keeps only the trees it gives too.
        average: More parsers for an `annotate` stage, whose trees it averages with `start_from`'s.
        pruned: Whether an `annotate` stage prunes the search of a constituency-test parser.
        mesh: How the weights lie on the devices.
        checkpoint_dir: A folder or a gs:// address for the checkpoints, if not the run's own.
        tensorboard: Whether to write the metrics as TensorBoard events too.
    """

    model: Any
    family: str = "chart"
    objective: str = "supervised"
    data: DataConfig = field(default_factory=DataConfig)
    optimiser: OptimiserConfig = field(default_factory=OptimiserConfig)
    seed: int = 0
    precision: Precision = "auto"
    batch_tokens: int = 1024
    epochs: float = 10
    max_steps: int | None = None
    max_minutes: float | None = None
    stop_after: int | None = None
    log_every: int = 50
    eval_every: int = 1000
    checkpoint_every: int = 1000
    batch_sentences: int | None = None
    start_from: str | None = None
    kind: Literal["train", "annotate"] = "train"
    stages: dict[str, dict[str, Any]] = field(default_factory=dict)
    share: float = 1.0
    agree_with: str | None = None
    average: AverageConfig = field(default_factory=AverageConfig)
    pruned: bool = False
    mesh: MeshConfig = field(default_factory=MeshConfig)
    checkpoint_dir: str | None = None
    tensorboard: bool = False

    def __post_init__(self) -> None:
        require_positive(self, "batch_tokens", "epochs", "max_steps", "max_minutes", "stop_after")
        require_positive(self, "log_every", "eval_every", "checkpoint_every")
        require_positive(self, "batch_sentences", "share")
        if self.kind == "annotate" and not self.start_from:
            raise JaxparseError("an annotate stage needs start_from: the model to parse with")
        if self.kind != "annotate" and (self.agree_with or self.data.lengths_of):
            raise JaxparseError("agree_with and data.lengths_of belong in an annotate stage")
        if self.average.parsers and self.kind != "annotate":
            raise JaxparseError("average.parsers belongs in an annotate stage")
        if not 0 <= self.seed < 2**31:
            raise JaxparseError(f"seed must be from 0 to 2**31 - 1, not {self.seed}")


def dotted(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings as one mapping with keys like "data.train"."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        name = f"{prefix}{key}"
        flat |= dotted(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
    return flat


def flattened(recipe: Recipe) -> dict[str, Any]:
    """A recipe's settings by dotted name, as JSON holds them."""
    return dotted(json.loads(json.dumps(asdict(recipe))))
