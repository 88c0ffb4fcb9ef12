"""Attachment scores: by the CoNLL 2018 rules, or by the convention of Stanford Dependencies."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import Any, Literal

import numpy as np

from jaxparse.errors import JaxparseError
from jaxparse.metrics.alignment import Text, align, first_difference
from jaxparse.syntax import Sentence
from jaxparse.syntax.conll import ABSENT, Conll

Rules = Literal["ud", "ptb-sd"]

_CONVENTIONS = {
    "ud": "CoNLL 2018: punctuation counted, relation subtypes ignored, words aligned by characters",
    "ptb-sd": "PTB-SD: punctuation left out by gold tags, whole relation labels",
}
_PUNCTUATION = ("``", "''", ":", ",", ".")
_FUNCTION = ("aux", "case", "cc", "clf", "cop", "det", "mark")
_CONTENT = (
    *("acl", "advcl", "advmod", "amod", "appos", "ccomp", "compound", "conj", "csubj", "dep"),
    *("discourse", "dislocated", "expl", "fixed", "flat", "goeswith", "iobj", "list", "nmod"),
    *("nsubj", "nummod", "obj", "obl", "orphan", "parataxis", "reparandum", "root", "vocative"),
    "xcomp",
)
_UNIVERSAL_FEATURES = {
    *("Abbr", "Animacy", "Aspect", "Case", "Definite", "Degree", "Evident", "Foreign", "Gender"),
    *("Mood", "NumType", "Number", "Person", "Polarity", "Polite", "Poss", "PronType", "Reflex"),
    *("Tense", "VerbForm", "Voice"),
}


def without_subtype(relation: str) -> str:
    return relation.partition(":")[0]


def _universal(features: str) -> str:
    kept = (item for item in features.split("|") if item.partition("=")[0] in _UNIVERSAL_FEATURES)
    return "|".join(sorted(kept))


def _column(
    rows: Iterable[Sequence[str]], change: Callable[[str], str] | None = None
) -> np.ndarray:
    values = [value for row in rows for value in row]
    return np.array(list(map(cache(change), values)) if change else values, object)


def _among(column: np.ndarray, values: Iterable[str]) -> np.ndarray:
    return np.fromiter(map(set(values).__contains__, column), bool, len(column))


class _Side(Text):
    """A file's columns over all its words. A head is an index among them, or -1 for ROOT."""

    def __init__(self, sentences: Sequence[Sentence], rules: Rules) -> None:
        super().__init__(sentences)
        heads = np.array([head for sentence in sentences for head in sentence.heads or ()], int)
        if len(heads) != len(self.words):
            raise JaxparseError(
                f"{next(s for s in sentences if not s.heads).where()}: has no heads"
            )
        self.heads = (
            np.where(heads, heads + np.repeat(self.firsts[:-1], np.diff(self.firsts)), 0) - 1
        )
        pairs = [(s, s.conll or Conll.blank(len(s.words))) for s in sentences]
        self.relations = _column(
            (sentence.relations or conll.relations for sentence, conll in pairs),
            without_subtype if rules == "ud" else None,
        )
        self.upos = _column((not s.conll and s.tags) or conll.upos for s, conll in pairs)
        self.xpos = _column(conll.xpos for _, conll in pairs)
        self.lemmas = _column(conll.lemmas for _, conll in pairs)
        self.feats = _column((conll.feats for _, conll in pairs), _universal)

    def punctuation(self) -> np.ndarray:
        """By Penn tag. In a file whose XPOS has none, by the tag before it, which may be PUNCT."""
        penn = _among(self.xpos, _PUNCTUATION)
        return penn if penn.any() else _among(self.upos, (*_PUNCTUATION, "PUNCT"))

    def function_words(self, names: np.ndarray) -> list[list[tuple]]:
        """Each word's function-word dependents, by the given name for each word."""
        children: list[list[tuple]] = [[] for _ in self.words]
        for word in np.flatnonzero(_among(self.relations, _FUNCTION) & (self.heads >= 0)).tolist():
            child = names[word], self.relations[word], self.upos[word], self.feats[word]
            children[self.heads[word]].append(child)
        return children


def _scores(correct: int, gold: int, system: int, aligned: int | None = None) -> dict[str, float]:
    shares = {"precision": (correct, system), "recall": (correct, gold)}
    shares["f1"] = 2 * correct, gold + system
    if aligned is not None:
        shares["aligned_accuracy"] = correct, aligned
    return {name: 100 * int(part) / max(int(whole), 1) for name, (part, whole) in shares.items()}


def summarise(
    gold_sentences: Sequence[Sentence], predicted: Sequence[Sentence], rules: Rules = "ud"
) -> dict[str, Any]:
    """Scores dependency trees, in percent.

    Returns:
        `uas` and `las`, which are F1 if the two sides split the text differently; `metrics`,
        the rows of the official scorer's table; `by_relation`; and `tallies` by gold sentence.
    """
    gold, system = _Side(gold_sentences, rules), _Side(predicted, rules)
    if rules == "ud":
        g, s = np.array(align(gold, system), int).reshape(-1, 2).T
        in_gold, in_system = np.ones(len(gold.words), bool), np.ones(len(system.words), bool)
    else:
        _require_same_words(gold, system)
        g = s = np.arange(len(gold.words))
        in_gold = in_system = ~gold.punctuation()
    counterpart = np.full(len(system.words) + 1, -2)  # The gold index of each predicted word.
    counterpart[s], counterpart[-1] = g, -1
    attached = gold.heads[g] == counterpart[system.heads[s]]
    labelled = attached & (gold.relations[g] == system.relations[s])

    def row(right: np.ndarray, ours: np.ndarray = in_gold, theirs: np.ndarray = in_system) -> dict:
        return _scores((right & ours[g]).sum(), ours.sum(), theirs.sum(), ours[g].sum())

    metrics = {"UAS": row(attached), "LAS": row(labelled)}
    if rules == "ud":
        upos, xpos = gold.upos[g] == system.upos[s], gold.xpos[g] == system.xpos[s]
        feats = gold.feats[g] == system.feats[s]
        lemmas = (gold.lemmas[g] == system.lemmas[s]) | (gold.lemmas[g] == ABSENT)
        content = _among(gold.relations, _CONTENT), _among(system.relations, _CONTENT)
        ours = gold.function_words(np.arange(len(gold.words)))
        theirs = system.function_words(counterpart)
        helpers = np.array([ours[a] == theirs[b] for a, b in zip(g, s, strict=True)], bool)
        metrics = {
            "Tokens": _span_scores(gold.token_spans(), system.token_spans()),
            "Sentences": _span_scores(gold.sentence_spans(), system.sentence_spans()),
            "Words": _scores(len(g), len(gold.words), len(system.words)),
            "UPOS": row(upos),
            "XPOS": row(xpos),
            "UFeats": row(feats),
            "AllTags": row(upos & xpos & feats),
            "Lemmas": row(lemmas),
            **metrics,
            "CLAS": row(labelled, *content),
            "MLAS": row(labelled & upos & feats & helpers, *content),
            "BLEX": row(labelled & lemmas, *content),
        }
    # A predicted word counts in the gold sentence of the last aligned word up to it.
    owner = np.repeat(np.arange(len(gold_sentences)), np.diff(gold.firsts))
    near = np.maximum.accumulate(counterpart[:-1]).clip(0)
    count = partial(np.bincount, minlength=len(gold_sentences))
    sizes = count(owner[in_gold]) + count(owner[near[in_system]])
    wanted, given = Counter(gold.relations[in_gold]), Counter(system.relations[in_system])
    right = Counter(gold.relations[g][labelled & in_gold[g]])
    return {
        "convention": _CONVENTIONS[rules],
        "sentences": len(gold_sentences),
        "words": int(in_gold.sum()),
        "uas": metrics["UAS"]["f1"],
        "las": metrics["LAS"]["f1"],
        "metrics": metrics,
        "by_relation": {
            label: {"gold": wanted[label], "predicted": given[label]}
            | _scores(right[label], wanted[label], given[label])
            for label in sorted(wanted | given, key=lambda label: (-wanted[label], label))
        },
        "tallies": {
            name: np.stack([2 * count(owner[g][hits & in_gold[g]]), sizes], 1).tolist()
            for name, hits in (("uas", attached), ("las", labelled))
        },
    }


def _span_scores(gold: set, system: set) -> dict[str, float]:
    return _scores(len(gold & system), len(gold), len(system))


def _require_same_words(gold: Text, system: Text) -> None:
    if gold.words != system.words:
        word = first_difference(gold.words, system.words)
        raise JaxparseError(
            f"the words differ: gold has {gold.describe(word)} where the prediction has "
            f"{system.describe(word)}; only --metric ud aligns different words"
        )


def format_summary(summary: dict[str, Any]) -> str:
    """The headline, the official scorer's table, and a table by relation."""
    lines = [
        summary["convention"],
        f"{summary['sentences']} sentences, {summary['words']} words scored",
        f"UAS {summary['uas']:.2f}  LAS {summary['las']:.2f}",
        "",
        "Metric     | Precision |    Recall |  F1 Score | AligndAcc",
        "+".join(["-" * 11] * 5),
    ]
    for name, scores in summary["metrics"].items():
        cells = [f"{name:<10}", *(f"{value:9.2f}" for value in scores.values())]
        lines.append(" | ".join(cells) + " |" * (len(scores) < 4))
    width = max(map(len, ["relation", *summary["by_relation"]]))
    lines += ["", f"{'relation':<{width}}     gold predicted precision    recall        F1"]
    for label, row in summary["by_relation"].items():
        figures = "".join(f"{row[name]:10.2f}" for name in ("precision", "recall", "f1"))
        lines.append(f"{label:<{width}}{row['gold']:9}{row['predicted']:10}{figures}")
    return "\n".join(lines)
