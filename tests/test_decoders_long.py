"""The decoders on sentences too long to enumerate: plain loops, networkx and closed forms."""

import math

import jax
import networkx
import numpy as np
import pytest
from enumeration import FAMILIES, is_dependency_tree

from jaxparse import decoders


def cyk_by_loops(scores, length, reduce, _):
    chart = {}
    for width in range(1, length + 1):
        for i in range(length - width + 1):
            splits = [chart[i, k] + chart[k, i + width] for k in range(i + 1, i + width)]
            chart[i, i + width] = scores[i, i + width] + reduce(splits or [0.0])
    return chart[0, length]


def eisner_by_loops(scores, length, reduce, single_root):
    """Both charts are indexed by head first."""
    arc, complete = {}, {(i, i): 0.0 for i in range(length + 1)}
    for width in range(1, length + 1):
        for i in range(length - width + 1):
            j = i + width
            between = reduce([complete[i, k] + complete[j, k + 1] for k in range(i, j)])
            arc[i, j], arc[j, i] = between + scores[i, j], between + scores[j, i]
            complete[i, j] = reduce([arc[i, k] + complete[k, j] for k in range(i + 1, j + 1)])
            complete[j, i] = reduce([arc[j, k] + complete[k, i] for k in range(i, j)])
    if not single_root:
        return complete[0, length]
    words = range(1, length + 1)
    return reduce([scores[0, r] + complete[r, 1] + complete[r, length] for r in words])


def mst_by_libraries(scores, length, reduce, single_root):
    if reduce is max:
        graph, nodes = networkx.DiGraph(), range(length + 1)
        graph.add_weighted_edges_from(
            (h, d, scores[h, d] - 1e4 * (single_root and h == 0))
            for h in nodes
            for d in nodes[1:]
            if h != d
        )
        return sum(scores[arc] for arc in networkx.maximum_spanning_arborescence(graph).edges)
    weights = np.exp(scores[: length + 1, : length + 1]) * (1 - np.eye(length + 1))
    laplacian = np.diag(weights[1:, 1:].sum(0)) - weights[1:, 1:]
    if not single_root:
        return np.linalg.slogdet(laplacian + np.diag(weights[0, 1:]))[1]
    minors = [np.delete(np.delete(laplacian, r, 0), r, 1) for r in range(length)]
    return np.logaddexp.reduce(scores[0, 1 : length + 1] + np.linalg.slogdet(minors)[1])


ORACLES = {"cyk": cyk_by_loops, "eisner": eisner_by_loops, "mst": mst_by_libraries}
UNLABELLED = [family for family in FAMILIES if not family.labels]


@pytest.mark.parametrize("family", UNLABELLED, ids=str)
@pytest.mark.parametrize(("batch", "n"), [(96, 21), (7, 50)])  # The two layouts, in many tiles.
@pytest.mark.slow
def test_tiled_charts_match_plain_programs(family, batch, n):
    random = np.random.default_rng(n)
    scores = random.normal(size=(batch, n + 1, n + 1)).astype(np.float32)
    lengths = np.resize([n, 17, 8], batch)
    found, totals = family("best", scores, lengths), family("log_partition", scores, lengths)
    marginals = family("marginals", scores, lengths)
    for row in range(3):

        def oracle(scores, reduce, length=lengths[row]):
            return ORACLES[family.name](scores, length, reduce, family.single_root)

        own, direction = scores[row].astype(np.float64), random.normal(size=(n + 1, n + 1))
        total = oracle(own, np.logaddexp.reduce)
        slope = (oracle(own + 1e-6 * direction, np.logaddexp.reduce) - total) / 1e-6
        tree_score = sum(own[part] for part in family.read(found, row))
        assert [tree_score, float(found.score[row])] == pytest.approx(
            [oracle(own, max)] * 2, abs=1e-3
        )
        assert float(totals[row]) == pytest.approx(total, abs=1e-3)
        assert (np.asarray(marginals[row]) * direction).sum() == pytest.approx(slope, abs=1e-3)


@pytest.mark.parametrize("single_root", [True, False])
def test_nested_cycles_and_ties_match_networkx(single_root):
    random, nodes = np.random.default_rng(0), np.arange(17)
    # Pairs want each other most, then pairs of pairs, and so on; ROOT comes last.
    closeness = -np.ceil(np.log2(((nodes[:, None] - 1) ^ (nodes - 1)) % 32 + 1))
    scores = random.integers(4, size=(40, 17, 17)) + random.integers(5, size=(40, 1, 1)) * closeness
    found = decoders.mst(scores, np.full(40, 16), single_root)
    for row, heads in enumerate(found.heads.tolist()):
        assert is_dependency_tree(heads, single_root, projective=False)
        assert found.score[row] == mst_by_libraries(scores[row], 16, max, single_root)


def log_choose(n, k):
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


@pytest.mark.parametrize("family", [UNLABELLED[index] for index in (0, 1, 2, 4)], ids=str)
@pytest.mark.slow
def test_a_thousand_words_give_the_planted_tree_and_the_known_count(family):
    n = 1000
    log_count = {
        "cyk": log_choose(2 * n - 2, n - 1) - math.log(n),
        "eisner-one-root": log_choose(3 * n - 2, n - 1) - math.log(n),
        "eisner-many-roots": log_choose(3 * n, n) - math.log(2 * n + 1),
        "mst-many-roots": (n - 1) * math.log(n + 1),
    }[str(family)]
    scores = np.random.default_rng(0).normal(size=(n + 1, n + 1)).astype(np.float32)
    planted = {(0, i) if family.name == "cyk" else (i - 1, i) for i in range(1, n + 1)}
    scores[tuple(zip(*planted, strict=True))] += 30
    assert planted <= set(family.read(family("best", scores, n)))

    uniform = jax.value_and_grad(lambda scores: family("log_partition", scores, n))
    total, marginals = uniform(np.zeros_like(scores))
    one_each = marginals.diagonal(1) if family.name == "cyk" else marginals.sum(0)[1:]
    assert float(total) == pytest.approx(log_count, rel=1e-5)
    np.testing.assert_allclose(one_each, 1, atol=1e-4)
