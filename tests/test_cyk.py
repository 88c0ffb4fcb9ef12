"""CYK against enumeration and a plain dynamic program."""

import math
import subprocess
import sys
from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxparse.decoders import cyk, cyk_log_partition, cyk_marginals


@cache
def all_trees(start, end):
    """Every binary tree over the span, each as its spans in preorder."""
    if end - start == 1:
        return [((start, end),)]
    return [
        ((start, end), *left, *right)
        for middle in range(start + 1, end)
        for left in all_trees(start, middle)
        for right in all_trees(middle, end)
    ]


def by_enumeration(scores, length):
    """The best tree, its score, the log-partition and the marginals of labelled scores."""
    scores = scores.astype(np.float64)
    trees = all_trees(0, length)
    best = [sum(scores[span].max() for span in tree) for tree in trees]
    summed = [sum(np.logaddexp.reduce(scores[span]) for span in tree) for tree in trees]
    total, marginals = np.logaddexp.reduce(summed), np.zeros_like(scores)
    for tree, weight in zip(trees, summed, strict=True):
        for span in tree if weight > -np.inf else ():
            marginals[span] += np.exp(
                weight - total + scores[span] - np.logaddexp.reduce(scores[span])
            )
    return trees[np.argmax(best)], max(best), total, marginals


def by_loops(scores, length, reduce):
    chart = {}
    for width in range(1, length + 1):
        for i in range(length - width + 1):
            splits = [chart[i, k] + chart[k, i + width] for k in range(i + 1, i + width)]
            chart[i, i + width] = float(scores[i, i + width]) + reduce(splits or [0.0])
    return chart[0, length]


@pytest.mark.parametrize("labels", [None, 3])
@pytest.mark.parametrize("seed", range(3))
def test_ragged_batch_with_nan_padding_and_forbidden_parts_matches_enumeration(labels, seed):
    random, lengths = np.random.default_rng(seed), np.arange(1, 8)
    scores = np.full((7, 8, 8, labels or 1), np.nan, np.float32)
    for row, length in zip(scores, lengths, strict=True):
        for i, j in zip(*np.triu_indices(length + 1, 1), strict=True):
            allowed = (random.random(labels or 1) < 0.7) | (i == 0) | (j == i + 1)
            row[i, j] = np.where(allowed, random.normal(size=labels or 1), -np.inf)
    given = scores if labels else scores[..., 0]

    found, totals = cyk(given, lengths), cyk_log_partition(given, lengths)
    marginals = cyk_marginals(given, lengths)
    gradient = jax.grad(lambda s: cyk_log_partition(s, lengths).sum())(given)

    np.testing.assert_allclose(gradient, marginals, atol=1e-6, equal_nan=False)
    for row, length in enumerate(lengths):
        tree, score, total, expected = by_enumeration(scores[row], length)
        padding = 13 - len(tree)
        assert found.spans[row].tolist() == [*map(list, tree), *[[-1, -1]] * padding]
        assert (
            found.labels[row].tolist() == [scores[row][s].argmax() for s in tree] + [-1] * padding
        )
        assert found.score[row] == pytest.approx(score, abs=1e-4)
        assert totals[row] == pytest.approx(total, abs=1e-4)
        np.testing.assert_allclose(marginals[row].reshape(expected.shape), expected, atol=1e-5)
        assert not marginals[row].reshape(expected.shape)[expected == 0].any()


@pytest.mark.parametrize("n", [1, 2, 13, 41])
def test_every_stage_of_the_scan_matches_plain_loops(n):
    scores = np.random.default_rng(n).normal(size=(3, n + 1, n + 1)).astype(np.float32)
    lengths = np.array([n, max(n - 1, 1), (n + 1) // 2])
    best, totals = cyk(scores, lengths).score, cyk_log_partition(scores, lengths)
    marginals = cyk_marginals(scores, lengths)
    for row, length in enumerate(lengths):
        total = by_loops(scores[row], length, np.logaddexp.reduce)
        assert best[row] == pytest.approx(by_loops(scores[row], length, max), abs=1e-3)
        assert totals[row] == pytest.approx(total, abs=1e-3)
        direction = np.random.default_rng(row).normal(size=scores[row].shape)
        moved = by_loops(scores[row] + 1e-6 * direction, length, np.logaddexp.reduce)
        assert (marginals[row] * direction).sum() == pytest.approx((moved - total) / 1e-6, abs=1e-3)


def test_ties_take_the_leftmost_split():
    found = cyk(np.ones((5, 5)), 4)
    assert found.spans.tolist() == [[0, 4], [0, 1], [1, 4], [1, 2], [2, 4], [2, 3], [3, 4]]
    assert found.score == 7
    assert cyk_log_partition(np.ones((5, 5)), 4) == pytest.approx(7 + math.log(5))


def test_sentences_with_no_tree_or_no_words_leave_the_others_alone():
    scores, lengths = np.ones((4, 4, 4), np.float32), np.array([3, 3, 0, 9])
    scores[0, 1, 2] = -np.inf
    found = cyk(scores, lengths)
    gradient = jax.grad(lambda s: cyk_log_partition(s, lengths).sum())(scores)
    assert found.score.tolist() == [-np.inf, 5, 0, -np.inf]
    assert (found.spans[np.array([0, 2, 3])] == -1).all()
    assert gradient.sum((1, 2)).tolist() == pytest.approx([0, 5, 0, 0])


def test_leading_axes_equal_nested_vmap_and_the_best_score_has_the_tree_as_gradient():
    scores = np.random.default_rng(0).normal(size=(2, 3, 6, 6)).astype(jnp.bfloat16)
    lengths = np.array([[5, 2, 1], [3, 4, 5]])
    for decoder in (cyk, cyk_log_partition, cyk_marginals):
        mapped = jax.vmap(jax.vmap(decoder))(scores, lengths)
        jax.tree.map(
            lambda a, b: np.testing.assert_allclose(a, b, 1e-5), decoder(scores, lengths), mapped
        )
    gradient = jax.grad(lambda s: cyk(s, 5).score)(scores[0, 0].astype(np.float32))
    assert np.argwhere(gradient == 1).tolist() == sorted(cyk(scores[0, 0], 5).spans.tolist())


def test_marginals_are_differentiable():
    scores = np.random.default_rng(0).normal(size=(6, 6)).astype(np.float32)
    gradient = jax.grad(lambda s: cyk_marginals(s, 4)[1, 3])(scores)
    moved = scores.astype(np.float64)
    moved[0, 2] += 1e-5
    before, after = (by_enumeration(s[..., None], 4)[3][1, 3, 0] for s in (scores, moved))
    assert np.isfinite(gradient).all()
    assert gradient[0, 2] == pytest.approx((after - before) / 1e-5, abs=1e-4)


def test_wrong_shapes_state_the_expected_one():
    with pytest.raises(ValueError, match=r"\[\*batch, n\+1, n\+1\].*\(2, 4, 5\)"):
        cyk(np.zeros((2, 4, 5)), np.array([3, 3]))


def test_importing_decoders_loads_nothing_heavy():
    code = "import sys; from jaxparse import decoders; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "jax" in loaded
    assert not {"flax", "optax", "orbax", "datasets", "nltk", "tokenizers"} & set(loaded)
