"""What is right and wrong in one parse, phrase by phrase and arc by arc."""

from collections import Counter
from itertools import accumulate
from typing import Literal, NamedTuple

from jaxparse.metrics.attachment import without_subtype
from jaxparse.metrics.evalb import kept_words
from jaxparse.metrics.evalb_parameters import COLLINS
from jaxparse.metrics.unlabelled import words_of
from jaxparse.syntax import Sentence, Span, Tree
from jaxparse.syntax.bracketing import crosses

Verdict = Literal[
    "correct", "compatible", "mislabelled", "extra", "crossing", "misattached", "missed", "unjudged"
]
_ERRORS = ("mislabelled", "extra", "crossing", "misattached", "missed")


class Verdicts(NamedTuple):
    """A verdict for each phrase under the wrapper, and for each word's arc. Either may be empty."""

    phrases: list[Verdict]
    arcs: list[Verdict]


def judge(parse: Sentence, gold: Sentence) -> tuple[Verdicts, Verdicts]:
    """The verdicts on a parse, and on the gold trees over the same words."""
    phrases = _phrases(parse.tree, gold.tree) if parse.tree and gold.tree else ([], [])
    arcs = _arcs(parse, gold) if parse.heads and gold.heads else ([], [])
    return Verdicts(phrases[0], arcs[0]), Verdicts(phrases[1], arcs[1])


def count_errors(parse: Sentence, gold: Sentence) -> int:
    """The wrong arcs, and the wrong and the missed phrases. With no tree, every word is one."""
    if not parse.has_tree:
        return len(gold.words)
    predicted, wanted = judge(parse, gold)
    return sum(map(_ERRORS.__contains__, predicted.arcs + predicted.phrases + wanted.phrases))


def _phrases(tree: Tree, gold: Tree) -> tuple[list[Verdict], list[Verdict]]:
    """By EVALB's rules, or for a tree with no labels, by those of unlabelled F1."""
    labelled = {span.label for span in tree.spans[1:]} != {"X"}
    posts = [0, *accumulate(kept_words(gold, COLLINS) if labelled else words_of(gold))]
    given, wanted = (
        [
            Span(posts[start], posts[end], COLLINS.label_class(label) if labelled else "")
            for start, end, label in each.spans[1:]
        ]
        for each in (tree, gold)
    )
    surplus, lacking = Counter(given), Counter(wanted)
    if labelled:
        surplus, lacking = surplus - lacking, lacking - surplus
    else:  # Then brackets are sets, and one around a single word cannot be missed.
        surplus = Counter(span for span in given if span not in wanted)
        lacking = Counter(s for s in wanted if s not in given and s.end - s.start > 1)
    extents, unmatched = {span[:2] for span in wanted}, {span[:2] for span in lacking}

    def take(span: Span, counts: Counter[Span]) -> bool:
        counts[span] -= 1
        return counts[span] >= 0 and span.start < span.end

    def on_given(span: Span) -> Verdict:
        if not take(span, surplus):
            return "correct" if span.start < span.end else "unjudged"
        if crosses(span[:2], extents):
            return "crossing"
        if not labelled:
            return "compatible"
        return "mislabelled" if span[:2] in unmatched else "extra"

    return list(map(on_given, given)), [
        "missed" if take(s, lacking) else "unjudged" for s in wanted
    ]


def _arcs(parse: Sentence, gold: Sentence) -> tuple[list[Verdict], list[Verdict]]:
    """By the CoNLL 2018 rules."""
    given, wanted = (
        zip(heads, map(without_subtype, relations), strict=True)
        for heads, relations in (each.arcs(several_roots=True) for each in (parse, gold))
    )
    verdicts: list[Verdict] = [
        "correct" if ours == theirs else "mislabelled" if ours[0] == theirs[0] else "misattached"
        for ours, theirs in zip(given, wanted, strict=True)
    ]
    return verdicts, ["unjudged" if verdict == "correct" else "missed" for verdict in verdicts]
