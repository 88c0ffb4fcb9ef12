"""The joint family: a chart parser and a biaffine parser that share their inputs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from jaxparse.data.batching import Example, pad
from jaxparse.data.features import Features
from jaxparse.data.vocabulary import Vocabulary
from jaxparse.errors import JaxparseError
from jaxparse.nn.bert import BertShape
from jaxparse.nn.encoder import Encoder
from jaxparse.nn.layers import Precision
from jaxparse.parsers.biaffine import BiaffineParser
from jaxparse.parsers.chart import ChartParser
from jaxparse.parsers.interface import Objective, Params
from jaxparse.parsers.joint.config import JointConfig
from jaxparse.parsers.joint.model import JointModel, named, view
from jaxparse.parsers.joint.run_ons import run_ons
from jaxparse.parsers.supervised import SupervisedFamily
from jaxparse.syntax import Sentence, Span, Tree
from jaxparse.syntax.conll import ABSENT, known
from jaxparse.syntax.fixed import Fixed
from jaxparse.syntax.tree import TOP

_PIECES, _DROPPED = (("encoder", "bert", "pieces", name) for name in ("embedding", "dropped"))
# Gives the shapes of the gold arrays of a head for which a sentence has no gold.
_STAND_IN = Sentence(["a"], None, Tree(["a"], ["X"], [Span(0, 1, TOP)]), [0])


def _given_tags(sentence: Sentence) -> tuple[list[str] | None, list[str] | None]:
    """The Penn tags and the universal ones that a sentence comes with."""
    if sentence.conll and sentence.tags:
        return known(sentence.conll.xpos), known(sentence.conll.upos)
    if sentence.heads and not sentence.tree and not sentence.upos:
        return None, sentence.tags
    return sentence.tags, sentence.upos


def _for_arcs(sentence: Sentence) -> Sentence:
    return replace(sentence, tags=_given_tags(sentence)[1])


def _joined(sentence: Sentence, phrases: Sentence, arcs: Sentence) -> Sentence:
    """The sentence with the constituency tree of one parse and the dependencies of another."""
    chances = phrases.probabilities or arcs.probabilities
    if chances and (own := arcs.probabilities):
        chances = own._replace(brackets=chances.brackets, tree=chances.tree)
    trees: dict = {"tree": phrases.tree, "heads": arcs.heads, "relations": arcs.relations}
    return replace(sentence, **trees, probabilities=chances)


class JointParser(SupervisedFamily):
    """Both kinds of tree. A training sentence may have either, or both.

    Attributes:
        phrases: The chart parser whose head it uses.
        arcs: The biaffine parser, likewise.
    """

    name = "joint"
    config_type = JointConfig
    structure = "joint"

    def __init__(
        self,
        config: JointConfig,
        features: Features,
        vocabularies: Sequence[Vocabulary],
        bert: BertShape | None,
        precision: Precision,
    ) -> None:
        self.phrases = ChartParser(config.phrases, features, vocabularies[:2], bert, precision)
        self.arcs = BiaffineParser(config.arcs, features, vocabularies[2:], bert, precision)
        super().__init__(config, features, vocabularies, bert, precision)

    @property
    def offers(self) -> set[str]:
        return (
            self.phrases.offers | self.arcs.offers | ({"starts"} if self.config.run_ons else set())
        )

    def supervised_objective(self) -> Objective:
        return Objective(self.encode_gold, self.loss, self._encode_treebank)

    def build(self, encoder: Encoder) -> JointModel:
        phrases, arcs = self.phrases.build(None), self.arcs.build(None)
        return JointModel(self.config, encoder, phrases, arcs, len(self.tags), self.dtype)

    @classmethod
    def vocabularies(cls, sentences: Sequence[Sentence]) -> tuple[Vocabulary, ...]:
        """Phrase labels, Penn tags, relations and universal tags."""
        trees, arcs = [s for s in sentences if s.tree], [_for_arcs(s) for s in sentences if s.heads]
        if not trees or not arcs:
            raise JaxparseError(
                f"the training data hold no {'dependency' if trees else 'constituency'} trees, "
                "and a joint parser needs both kinds: --data.train '[FILE.mrg, FILE.conllu]'"
            )
        tags = Counter(tag for sentence in sentences for tag in _given_tags(sentence)[0] or ())
        return (
            ChartParser.vocabularies(trees)[0],
            Vocabulary.from_counts(tags, [ABSENT]),
            *BiaffineParser.vocabularies(arcs),
        )

    def to_json(self) -> dict[str, Any]:
        more = {"relations": self.arcs.labels.items, "upos": self.arcs.tags.items}
        return super().to_json() | more

    @classmethod
    def stored_vocabularies(cls, stored: dict[str, Any]) -> tuple[Vocabulary, ...]:
        more = Vocabulary(stored["relations"]), Vocabulary(stored["upos"])
        return (*super().stored_vocabularies(stored), *more)

    def to_store(self, params: Params) -> Params:
        """Leaves out the embeddings that no text reaches: a twentieth of BERT's."""
        flat, subwords = flatten_dict(params), self.features.subwords
        if subwords and (dropped := subwords.unreachable()):
            flat[_PIECES], flat[_DROPPED] = np.delete(flat[_PIECES], dropped, 0), np.array(dropped)
        return unflatten_dict(flat)

    def from_store(self, stored: Params) -> Params:
        flat = flatten_dict(stored)
        if _DROPPED in flat:
            table, dropped = flat[_PIECES], flat.pop(_DROPPED).astype(int)
            flat[_PIECES] = np.insert(table, dropped - np.arange(len(dropped)), table.mean(0), 0)
        return unflatten_dict(flat)

    def gold_arrays(self, sentence: Sentence, n: int) -> Example:
        """Each head's arrays with its own `length`, and the Penn tags as `gold_tags`."""
        tags = self.tags.numbers(_given_tags(sentence)[0] or ())
        arrays = {"gold_tags": pad(tags, n), "gold_starts": np.zeros(n, np.float32)}
        for name, head, gold in [
            ("phrases", self.phrases, sentence.tree and sentence),
            ("arcs", self.arcs, sentence.heads and _for_arcs(sentence)),
        ]:
            length = np.array(len(gold.words) if gold else 0, np.int32)
            arrays |= named(name, head.gold_arrays(gold or _STAND_IN, n) | {"length": length})
        return arrays

    def _encode_treebank(self, sentences: Sequence[Sentence], seed: int) -> list[Example]:
        """Encodes the training sentences, and run-ons made from them."""
        self.arcs.report_changes([sentence for sentence in sentences if sentence.heads])
        distinct = {id(sentence): sentence for sentence in sentences}  # Weights repeat them.
        encoded = {key: self.encode_gold(sentence) for key, sentence in distinct.items()}
        examples = [encoded[id(sentence)] for sentence in sentences]
        for words, starts in run_ons(sentences, round(self.config.run_ons * len(sentences)), seed):
            examples.append(self.encode_gold(Sentence(words)))
            examples[-1]["gold_starts"][starts] = 1
        return examples

    def fixed_arrays(self, sentence: Sentence, fixed: Fixed, n: int) -> Example:
        phrases = named("phrases", self.phrases.fixed_arrays(sentence, fixed, n))
        return phrases | named("arcs", self.arcs.fixed_arrays(sentence, fixed, n))

    def decode(self, sentence: Sentence, arrays: Example) -> Sentence:
        penn, upos = _given_tags(sentence)
        penn = self.tags_of(replace(sentence, tags=penn), arrays)
        phrases = self.phrases.decode(replace(sentence, tags=penn), view("phrases", arrays))
        arcs = self.arcs.decode(replace(sentence, tags=upos), view("arcs", arrays))
        tagged = replace(sentence, tags=sentence.tags or penn, upos=arcs.tags)
        parsed = _joined(tagged, phrases, arcs)
        if not phrases.alternatives:
            return parsed
        pairs = zip_longest(phrases.alternatives, arcs.alternatives or (), fillvalue=tagged)
        return replace(parsed, alternatives=[_joined(tagged, *pair) for pair in pairs])

    def score(self, gold: Sequence[Sentence], parsed: Sequence[Sentence]) -> dict[str, float]:
        """The mean of F1 and LAS, then each, over the sentences that have that kind of tree."""
        scores: dict[str, float] = {}
        for head, field, figure in (self.phrases, "tree", "f1"), (self.arcs, "heads", "las"):
            if pairs := [(g, p) for g, p in zip(gold, parsed, strict=True) if getattr(g, field)]:
                scores[figure] = head.score(*zip(*pairs, strict=True))[figure]
        return {"mean": sum(scores.values()) / len(scores), **scores}
