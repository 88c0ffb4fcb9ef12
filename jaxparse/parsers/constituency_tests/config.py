"""The settings of the constituency-test parser. All that is particular to English is here."""

from dataclasses import dataclass
from typing import Literal

from jaxparse.errors import JaxparseError, require_positive
from jaxparse.nn.encoder import EncoderConfig, Role

SLOTS = ("{before}", "{span}", "{after}")


@dataclass(frozen=True)
class Template:
    """A constituency test: a rewriting that stays grammatical if the span is a constituent.

    Attributes:
        text: Words and the slots {before}, {span} and {after}, with spaces between.
        needs: Omit the test where there are no words "before" the span, or none "after" it.
        trim: Drop punctuation from the start of the span and from the end of what follows it.
        rank: A pruned parse puts a span's tests to it from the lowest rank up.
    """

    text: str
    needs: Literal["before", "after"] | None = None
    trim: bool = False
    rank: int = 0

    def __post_init__(self) -> None:
        items = self.text.split()
        strays = [item for item in items if item not in SLOTS and ("{" in item or "}" in item)]
        if strays or not set(items) & set(SLOTS):
            raise JaxparseError(
                f"the test {self.text!r} must be words and the slots {', '.join(SLOTS)}, "
                "with spaces between"
            )


ENGLISH = (
    Template("it is {span} that {before} {after}", rank=6),
    Template("it was {span} that {before} {after}", rank=1),
    Template("{before} it {after}", rank=2),
    Template("{before} ones {after}", rank=4),
    Template("{before} did so {after}", rank=0),
    Template("{before} {span} and {span} {after}", rank=3),
    Template("{span} , {before} {after}", needs="before", trim=True, rank=7),
    Template("{before} {after} {span}", needs="after", rank=5),
)


@dataclass(frozen=True)
class JudgeConfig:
    """The encoder that judges whether a sentence is real.

    Attributes:
        pretrained: A BERT or RoBERTa checkpoint, by hub name or folder.
        tune: Which of its weights learn: all, the layers without the piece embeddings, or none.
        lora_rank: If above 0, freeze it and learn LoRA updates of this rank. A saved model then
            holds those alone, if the checkpoint is on the hub.
        dropout: The rate in training, also while refinement parses.
    """

    pretrained: str
    tune: Literal["all", "layers", "none"] = "layers"
    lora_rank: int = 0
    dropout: float = 0.1

    def __post_init__(self) -> None:
        self.as_encoder()

    def as_encoder(self) -> EncoderConfig:
        return EncoderConfig(
            pretrained=self.pretrained,
            tune=self.tune,
            lora_rank=self.lora_rank,
            pretrained_dropout=self.dropout,
        )

    def role(self, path: tuple[str, ...]) -> Role:
        return self.as_encoder().role(path)


@dataclass(frozen=True)
class TestsConfig:
    """The constituency-test parser.

    Attributes:
        encoder: The judge.
        tests: The tests. A span scores the mean P(real) of those that apply to it.
        lowercase: Whether the judge reads lower case.
        set_aside: Tokens that the judge never sees, with spaces between. They return in the tree.
        punctuation: Tokens that count as no word. A span of fewer than two words is not tested.
        pruned: Whether to search for the best tree, testing only the spans that look promising.
        int8: Whether precision "auto" judges tests in int8, on a CPU that is fast at it.
        chunk: Pieces that a device judges at once, which bounds memory. By default, what suits it.
        gradient_tests: In refinement, how many tests carry gradient for each sentence.
        group: In refinement, how many sentences draw those tests together and share a mean.
    """

    __test__ = False  # Despite the name, pytest must not collect it.

    encoder: JudgeConfig
    tests: tuple[Template, ...] = ENGLISH
    lowercase: bool = True
    set_aside: str = "\" `` '' “ ” ` ‘ « » „ . ? !"
    punctuation: str = ", ; : -- - . ? ! ' $ # ( ) { }"
    pruned: bool = False
    int8: bool = False
    chunk: int | None = None
    gradient_tests: int = 16
    group: int = 4

    def __post_init__(self) -> None:
        require_positive(self, "chunk", "gradient_tests", "group")
        if all(test.needs for test in self.tests):
            raise JaxparseError("at least one of the tests must apply to every span")
