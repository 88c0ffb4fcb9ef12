"""Constraints leave exactly the trees that meet them."""

import numpy as np
import pytest
from enumeration import Family

from jaxparse import decoders

N, BATCH = 4, 64


def random_pairs(random):
    """Up to two pairs a sentence. Some are no span or arc of it."""
    pairs = random.integers(N + 1, size=(BATCH, 2, 2))
    return np.where(random.random((BATCH, 2, 1)) < 0.3, -1, pairs)


def allowed(family, scores, length):
    return {tree for tree, score in family.exact(scores, length).scores.items() if score > -np.inf}


@pytest.mark.parametrize("labelled", [False, True])
def test_spans(labelled):
    family, random = Family("cyk", labels=2), np.random.default_rng(0)
    scores = random.normal(size=(BATCH, *family.shape(N))).astype(np.float32)
    lengths, spans = random.integers(N - 1, N + 1, size=BATCH), np.sort(random_pairs(random))
    labels = random.integers(-1, 3, size=(BATCH, 2)) if labelled else np.full((BATCH, 2), -1)
    given = (scores, lengths, spans, labels if labelled else None)
    required, forbidden = decoders.require_spans(*given), decoders.forbid_spans(*given)

    for row, length in enumerate(lengths):
        named = [
            {(start, end, own) for own in range(2) if label in (-1, own)}
            for (start, end), label in zip(spans[row].tolist(), labels[row], strict=True)
            if start >= 0
        ]
        holds = {
            tree: [bool(any_of & {*tree}) for any_of in named] for tree in family.trees(length)
        }
        assert allowed(family, required[row], length) == {t for t in holds if all(holds[t])}
        assert allowed(family, forbidden[row], length) == {t for t in holds if not any(holds[t])}
    for changed in (required, forbidden):
        assert ((changed == scores) | (changed == -np.inf)).all()


def test_arcs():
    family, random = Family("mst", single_root=False), np.random.default_rng(0)
    scores = random.normal(size=(BATCH, *family.shape(N)))
    lengths, arcs = random.integers(N - 1, N + 1, size=BATCH), random_pairs(random)
    required = decoders.require_arcs(scores, lengths, arcs)
    forbidden = decoders.forbid_arcs(scores, lengths, arcs)

    for row, length in enumerate(lengths):
        named, trees = set(map(tuple, arcs[row].tolist())) - {(-1, -1)}, family.trees(length)
        assert allowed(family, required[row], length) == {t for t in trees if named <= {*t}}
        assert allowed(family, forbidden[row], length) == {t for t in trees if not named & {*t}}


def test_partial_heads_ignore_their_padding():
    family = Family("mst", single_root=False)
    partial = decoders.require_heads(np.zeros((6, 6)), 4, [2, -1, 0, -1, 0])
    assert allowed(family, partial, 4) == {t for t in family.trees(4) if {(2, 1), (0, 3)} <= {*t}}


def test_an_empty_list_changes_nothing():
    scores = np.ones((4, 4), np.float32)
    for name in ("require_spans", "forbid_spans", "require_arcs", "forbid_arcs"):
        np.testing.assert_array_equal(getattr(decoders, name)(scores, 3, []), scores)
