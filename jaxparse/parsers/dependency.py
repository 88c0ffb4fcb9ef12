"""What the dependency families share: relations, gold arrays, results and scores.

A model's nodes are ROOT and the words. Its arrays hold `heads` and `labels` for each word, where
label 0 is the root label: the root arc always has it, and no other arc does.
"""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jaxparse import decoders
from jaxparse.data.batching import Example, pad
from jaxparse.data.vocabulary import Vocabulary
from jaxparse.errors import JaxparseError
from jaxparse.metrics import attachment
from jaxparse.parsers.interface import Objective
from jaxparse.parsers.supervised import SupervisedFamily
from jaxparse.syntax import Sentence
from jaxparse.syntax.conll import ABSENT
from jaxparse.syntax.dependencies import lifted, nonprojective_arcs

log = logging.getLogger(__name__)

Decoder = Literal["mst", "eisner"]


class _Trees(NamedTuple):
    best: Callable
    log_prob: Callable
    marginals: Callable
    k_best: Callable


DECODERS = {
    "mst": _Trees(decoders.mst, decoders.mst_log_prob, decoders.mst_marginals, decoders.mst_k_best),
    "eisner": _Trees(
        decoders.eisner, decoders.eisner_log_prob, decoders.eisner_marginals, decoders.eisner_k_best
    ),
}

# For a treebank that names no root label, and for arcs that have it without being the root.
_ROOT, _OTHER = "root", "dep"


def allowed_labels(
    scores: Float[Array, "*arc label"], heads: Int[Array, "*arc"]
) -> Float[Array, "*arc label"]:
    """Bans the root label on arcs from a word, and every other label on the arc from ROOT."""
    return jnp.where((jnp.arange(scores.shape[-1]) == 0) == (heads == 0)[..., None], scores, -1e9)


def _gold(sentence: Sentence, root_label: str) -> tuple[list[int], list[str]]:
    """The tree as a parser could give it: later roots hang from the first, and lose its label."""
    heads, relations = sentence.arcs(several_roots=True)
    root = heads.index(0)
    heads = [head or root + 1 for head in heads]
    relations = [_OTHER if relation == root_label else relation for relation in relations]
    heads[root], relations[root] = 0, root_label
    return heads, relations


class DependencyFamily(SupervisedFamily):
    """A family of labelled dependency trees with one root."""

    structure = "dependency"

    @property
    def nonprojective(self) -> Literal["keep", "lift", "skip"]:
        """What training does with a tree that has crossing arcs."""
        return "keep"

    def supervised_objective(self) -> Objective:
        return Objective(self.encode_gold, self.loss, self._encode_treebank)

    @classmethod
    def vocabularies(cls, sentences: Sequence[Sentence]) -> tuple[Vocabulary, Vocabulary[str]]:
        roots = Counter(s.relations[s.heads.index(0)] for s in sentences if s.heads and s.relations)
        del roots[ABSENT]
        root_label = max(roots, key=roots.__getitem__, default=_ROOT)
        labels = Counter(label for s in sentences for label in _gold(s, root_label)[1])
        if len(labels) == 1:  # Sentences of one word teach no other label.
            labels[_OTHER] = 0
        tags = Counter(tag for s in sentences for tag in s.tags or ())
        del tags[ABSENT]
        return Vocabulary.from_counts(labels, [root_label]), Vocabulary.from_counts(tags, [ABSENT])

    def gold_arrays(self, sentence: Sentence, n: int) -> Example:
        """`gold_heads`, `gold_labels` and `gold_tags`, where tag 0 is none."""
        heads, relations = _gold(sentence, self.labels.items[0])
        labels = self.labels.numbers(relations)
        # A label that a model lacks, when it goes on with another treebank, must not be the root's.
        labels = [label or int(head > 0) for head, label in zip(heads, labels, strict=True)]
        return {
            "gold_heads": pad(heads if self.nonprojective == "keep" else lifted(heads), n),
            "gold_labels": pad(labels, n),
            "gold_tags": pad(self.tags.numbers(sentence.tags or ()), n),
        }

    def report_changes(self, sentences: Sequence[Sentence]) -> None:
        """Logs how training must change these trees' roots and relations."""
        trees = [_gold(sentence, self.labels.items[0]) for sentence in sentences]
        changed = sum(
            s.heads != heads or (s.relations or relations) != relations
            for s, (heads, relations) in zip(sentences, trees, strict=True)
        )
        if changed:
            log.warning(
                "%d training trees were changed to have one root, with the label %r on it alone",
                *(changed, self.labels.items[0]),
            )
        if unknown := {label for _, labels in trees for label in labels} - set(self.labels.items):
            log.warning(
                "the model lacks these relations, and learns them as %r: %s",
                *(self.labels.items[1], ", ".join(sorted(unknown))),
            )

    def _encode_treebank(self, sentences: Sequence[Sentence], seed: int) -> list[Example]:
        """Encodes the training sentences, and logs each way in which their trees are changed."""
        self.report_changes(sentences)
        if self.nonprojective != "keep":
            trees = [_gold(sentence, self.labels.items[0]) for sentence in sentences]
            crossing = [bool(nonprojective_arcs(heads)) for heads, _ in trees]
            fate = "skipped" if self.nonprojective == "skip" else "lifted until they are projective"
            log.info(
                "%d of %d training trees are non-projective: %s", sum(crossing), len(trees), fate
            )
            if self.nonprojective == "skip":
                sentences = [
                    s for s, crosses in zip(sentences, crossing, strict=True) if not crosses
                ]
        if not sentences:
            raise JaxparseError("every training tree is non-projective; lift them instead")
        return [self.encode_gold(sentence) for sentence in sentences]

    def decode(self, sentence: Sentence, arrays: Example) -> Sentence:
        n = len(sentence.words)
        return replace(
            sentence,
            tags=self.tags_of(sentence, arrays) if len(self.tags) > 1 else sentence.tags,
            heads=arrays["heads"][:n].tolist(),
            relations=self.labels.lookup(arrays["labels"][:n].tolist()),
        )

    def score(self, gold: Sequence[Sentence], parsed: Sequence[Sentence]) -> dict[str, float]:
        summary = attachment.summarise(gold, parsed)
        return {"las": summary["las"], "uas": summary["uas"]}
