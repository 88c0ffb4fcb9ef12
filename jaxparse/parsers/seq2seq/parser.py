"""The sequence-to-sequence family: sentences to arrays and back, around `Seq2seqModel`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import takewhile
from typing import Any

import jax
import numpy as np

from jaxparse.data.batching import Example, bucket, pad, stack
from jaxparse.data.vocabulary import Vocabulary
from jaxparse.draw.heatmap import STOP, Heatmap
from jaxparse.metrics import evalb
from jaxparse.nn.encoder import Encoder
from jaxparse.parsers.interface import Params
from jaxparse.parsers.seq2seq.config import Seq2seqConfig
from jaxparse.parsers.seq2seq.model import Seq2seqModel
from jaxparse.parsers.supervised import SupervisedFamily
from jaxparse.syntax import Sentence
from jaxparse.syntax.linearisation import END, NO_TAG, delinearise, linearise, tag_symbol

# The search stops by itself, so padding costs it little: less than compiling every rung would.
_PARSING_SIZES = (12, 24, 40, 64, 128)


class Seq2seqParser(SupervisedFamily):
    """Constituency trees, written out a symbol at a time. `model` is its Flax module."""

    name = "seq2seq"
    config_type = Seq2seqConfig

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        self.cpu_batch = max(1024 // self.config.beam, 256)  # A beam multiplies the rows.

    @classmethod
    def vocabularies(cls, sentences: Sequence[Sentence]) -> tuple[Vocabulary[str], ...]:
        trees = [sentence.gold_tree() for sentence in sentences]
        labels = Counter(span.label for tree in trees for span in tree.spans[1:])
        tags = Counter(tag for tree in trees for tag in tree.tags)
        return Vocabulary.from_counts(labels), Vocabulary.from_counts(tags)

    def build(self, encoder: Encoder) -> Seq2seqModel:
        return Seq2seqModel(
            self.config, encoder, tuple(self.symbols.items), len(self.tags), self.dtype
        )

    @cached_property
    def symbols(self) -> Vocabulary[str]:
        """What it can write: END, the tags or XX, and each label's two brackets."""
        tags = map(tag_symbol, self.tags.items) if self.config.real_tags else [NO_TAG]
        brackets = (side + label for label in self.labels.items for side in "()")
        return Vocabulary([END, *tags, *brackets])

    def encode(self, sentence: Sentence) -> Example:
        size = len(sentence.words) + 2
        return self.features.encode(sentence, next((n for n in _PARSING_SIZES if n >= size), size))

    def encode_gold(self, sentence: Sentence) -> Example:
        # Writing costs most, so the symbols pick the bucket, and the words are padded to match.
        size = len(linearise(sentence.gold_tree()))
        example = self.features.encode(sentence, at_least=(size + 1) // 2)
        return example | self.gold_arrays(sentence, len(example["mask"]) - 2)

    def gold_arrays(self, sentence: Sentence, n: int) -> Example:
        """The linearised gold tree and its tags."""
        tree = sentence.gold_tree()
        symbols = linearise(tree, real_tags=self.config.real_tags)
        return {
            "gold_symbols": pad(self.symbols.numbers(symbols), 2 * (n + 2)),
            "gold_tags": pad(self.tags.numbers(tree.tags), n),
        }

    def decode(
        self, sentence: Sentence, arrays: Example, symbols: Vocabulary[str] | None = None
    ) -> Sentence:
        """An ensemble gives its own `symbols`."""
        written = (symbols or self.symbols).lookup(takewhile(bool, arrays["symbols"].tolist()))
        tree = delinearise(written := [*written, END], sentence.words)
        repaired = None if self.config.masked else linearise(tree, real_tags=True) != written
        own = self.config.real_tags and not sentence.tags
        tags = tree.tags if own else self.tags_of(sentence, arrays)
        tree = replace(tree, tags=tags or tree.tags)
        return replace(sentence, tags=tags, tree=tree, actions=written, repaired=repaired)

    def attention(self, params: Params, parsed: Sentence) -> list[Heatmap]:
        """The decoder's, on the words as it writes each symbol."""
        if not self.config.attention:
            return super().attention(params, parsed)
        rows, columns = [*parsed.words, STOP], parsed.actions or []
        symbols = pad(self.symbols.numbers(columns), bucket(len(columns)))[None]
        attend = jax.jit(partial(self.model.apply, method="attention"))
        weights = np.asarray(attend({"params": params}, stack([self.encode(parsed)], 1), symbols))
        return [Heatmap("attention", 1, rows, columns, weights.mT[:, : len(rows), : len(columns)])]

    def score(self, gold: Sequence[Sentence], parsed: Sequence[Sentence]) -> dict[str, float]:
        return evalb.dev_figures(gold, parsed)
