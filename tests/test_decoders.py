"""Every decoder against enumeration, on ordinary and awkward scores."""

import json
import math
from collections import Counter
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from enumeration import FAMILIES, Family

from jaxparse import decoders

INPUTS = Path(__file__).parent / "inputs" / "decoders"
N = 5
LENGTHS = np.array([1, 2, 3, 4, 5, 5, 5, 5])


def planted_cycles(random, shape, gap):
    """Words 1 and 2 want each other, so do 3 and 4, and then the two pairs want each other."""
    scores = random.normal(size=shape)
    scores[:, [1, 2, 3, 4], [2, 1, 4, 3]] += 2 * gap
    scores[:, [1, 4], [3, 2]] += gap
    return scores


def forbidding(random, shape, share):
    return np.where(random.random(shape) < share, -np.inf, random.normal(size=shape))


def masking(random, shape):
    scores = random.normal(size=shape)
    scores[:, 2, 4] = -1e9
    return scores


KINDS = {
    "normal": lambda random, shape: random.normal(size=shape),
    "ties": lambda random, shape: random.integers(2, size=shape),
    "forbidden": partial(forbidding, share=0.15),
    "few-left": partial(forbidding, share=0.5),
    "masked": masking,
    "up": lambda random, shape: random.normal(size=shape) + 1e5,
    "down": lambda random, shape: random.normal(size=shape) - 1e5,
    "peaked": lambda random, shape: 30 * random.normal(size=shape),
    "cycles-8": lambda random, shape: planted_cycles(random, shape, 8),
    "cycles-15": lambda random, shape: planted_cycles(random, shape, 15),
    "cycles-120": lambda random, shape: planted_cycles(random, shape, 120),
}
each_family = pytest.mark.parametrize("family", FAMILIES, ids=str)
each_kind = pytest.mark.parametrize("kind", KINDS)


def batch(family, kind, seed=0):
    """Ragged sentences with junk in everything unread, and the exact answers for each."""
    random = np.random.default_rng([seed, list(KINDS).index(kind)])
    scores = KINDS[kind](random, (len(LENGTHS), *family.shape(N)))
    real = np.array([family.real(N, length) for length in LENGTHS])
    scores = np.where(real, scores, random.choice([np.nan, 3e38, np.inf], scores.shape))
    scores = scores.astype(np.float32)
    return scores, [family.exact(*sentence) for sentence in zip(scores, LENGTHS, strict=True)]


def near(value, abs=1e-4):
    return pytest.approx(value, abs=abs, rel=3e-7)


@each_family
@each_kind
@pytest.mark.parametrize("function", ["best", "mbr"])
def test_the_tree_found_is_whole_and_none_beats_it(family, kind, function):
    for seed in range(3):
        scores, answers = batch(family, kind, seed)
        found = family(function, scores, LENGTHS)
        for row, exact in enumerate(answers):
            worth = exact.scores if function == "best" else exact.gains
            best, tree = max(worth.values()), family.read(found, row)
            assert float(found.score[row]) == near(best)
            assert worth[tree] == pytest.approx(best, abs=1e-4) if best > -np.inf else not tree


@each_family
@each_kind
def test_sums_match_enumeration(family, kind):
    for seed in range(3):
        scores, answers = batch(family, kind, seed)
        totals, marginals, entropies = (
            family(name, scores, LENGTHS).tolist()
            for name in ("log_partition", "marginals", "entropy")
        )
        expected = np.array([exact.marginals for exact in answers])
        assert totals == near([exact.total for exact in answers])
        assert entropies == near([exact.entropy for exact in answers], abs=5e-4)
        np.testing.assert_allclose(marginals, expected, atol=5e-5, equal_nan=False)
        assert not np.array(marginals)[~(np.abs(scores) < 1e30)].any()
        assert not np.array(marginals)[np.isinf(totals)].any()


@pytest.mark.parametrize("family", FAMILIES[4:], ids=str)
@pytest.mark.parametrize("gap", [1e3, 1e4])
def test_spanning_tree_sums_survive_cycles_of_any_depth(family, gap):
    scores = planted_cycles(np.random.default_rng(0), (len(LENGTHS), N + 1, N + 1), gap)
    scores = scores.astype(np.float32)
    marginals, entropies = family("marginals", scores, LENGTHS), family("entropy", scores, LENGTHS)
    for row, length in enumerate(LENGTHS):
        exact = family.exact(scores[row], length)
        np.testing.assert_allclose(marginals[row], exact.marginals, atol=1e-7 * gap)
        assert float(entropies[row]) == near(exact.entropy, abs=2e-6 * gap)


@each_family
@each_kind
def test_k_best_are_distinct_and_in_order(family, kind):
    scores, answers = batch(family, kind)
    found, best = family("k_best", scores, LENGTHS, k=12), family("best", scores, LENGTHS)
    for row, exact in enumerate(answers):
        ranked = [score for score in sorted(exact.scores.values(), reverse=True) if score > -np.inf]
        trees = [family.read(found, row, rank) for rank in range(12)]
        assert found.score[row].tolist() == near((ranked + [-np.inf] * 12)[:12])
        assert len(set(trees) - {()}) == len(ranked[:12])
        assert [exact.scores[tree] for tree in trees if tree] == near(ranked[:12])
        assert trees[0] == family.read(best, row)


@each_family
@pytest.mark.parametrize("kind", ["normal", "few-left", "up", "cycles-120"])
def test_samples_follow_the_distribution_and_have_its_log_probs(family, kind):
    scores, answers = batch(family, kind)
    count = 3000
    drawn = jax.device_get(family("sample", jax.random.key(0), scores, LENGTHS, samples=count))
    log_probs = np.asarray(family("log_prob", scores, LENGTHS, *family.arguments(drawn)))
    for row, exact in enumerate(answers):
        trees = [family.read(drawn, row, sample) for sample in range(count)]
        if exact.total == -np.inf:
            assert set(trees) == {()} and (drawn.score[row] == log_probs[row]).all()
            continue
        tree_scores = np.array([exact.scores[tree] for tree in trees])
        np.testing.assert_allclose(drawn.score[row], tree_scores, atol=1e-4, rtol=3e-7)
        np.testing.assert_allclose(log_probs[row], tree_scores - exact.total, atol=3e-4)
        # Pearson's test, with the rare trees pooled.
        expected = {tree: count * math.exp(s - exact.total) for tree, s in exact.scores.items()}
        common, seen = [tree for tree in expected if expected[tree] >= 5], Counter(trees)
        cells = [(seen[tree], expected[tree]) for tree in common]
        cells.append(tuple(count - np.sum(cells, axis=0) if cells else (count, count)))
        distance = sum((got - wanted) ** 2 / max(wanted, 1) for got, wanted in cells)
        assert distance < len(cells) + 5 * math.sqrt(2 * len(cells))


@partial(jax.jit, static_argnums=0)
def gradients(family, scores, direction):
    outputs = (
        lambda s: family("best", s, LENGTHS).score,
        lambda s: family("log_partition", s, LENGTHS),
        lambda s: family("entropy", s, LENGTHS),
        lambda s: family("marginals", s, LENGTHS) * direction,
    )
    return [jax.grad(lambda s, output=output: output(s).sum())(scores) for output in outputs]


@each_family
@pytest.mark.parametrize("kind", ["normal", "few-left", "down", "cycles-120"])
def test_gradients_match_enumeration(family, kind):
    scores, answers = batch(family, kind)
    direction = np.random.default_rng(0).normal(size=scores.shape).astype(np.float32)
    tree, total, entropy, curvature = jax.device_get(gradients(family, scores, direction))
    best = family("best", scores, LENGTHS)
    for row, exact in enumerate(answers):
        moved = family.exact(scores[row].astype(np.float64) + 1e-5 * direction[row], LENGTHS[row])
        assert set(map(tuple, np.argwhere(tree[row]))) == set(family.read(best, row))
        np.testing.assert_allclose(total[row], exact.marginals, atol=5e-5)
        slope = (moved.entropy - exact.entropy) / 1e-5
        assert (entropy[row] * direction[row]).sum() == near(slope, abs=1e-2)
        np.testing.assert_allclose(
            curvature[row], (moved.marginals - exact.marginals) / 1e-5, atol=2e-4
        )


@pytest.mark.parametrize("family", FAMILIES[2:], ids=str)
def test_heads_that_are_no_tree_of_the_family_have_no_probability(family):
    scores = np.random.default_rng(0).normal(size=(5, 5))
    every = np.array(list(np.ndindex(7, 7, 7, 7))) - 1  # Also -1, and a head past the end.
    exact = family.exact(scores, 4)
    expected = [
        exact.scores.get(tuple(zip(heads, range(1, 5), strict=True)), -np.inf) - exact.total
        for heads in every.tolist()
    ]
    assert family("log_prob", scores, 4, every).tolist() == near(expected)


def test_spans_that_are_no_binary_tree_have_no_probability():
    words = [[0, 1], [1, 2], [2, 3], [3, 4]]
    phrases = [
        [[1, 3], [0, 4], [0, 3]],  # A tree, though not in preorder.
        [[0, 4], [0, 2], [1, 3]],
        [[0, 4], [0, 2], [0, 2]],
        [[0, 4], [0, 2], [-1, -1]],
        [[0, 5], [0, 2], [0, 4]],
    ]
    spans = np.array([words + rest for rest in phrases])
    found = decoders.cyk_log_prob(np.zeros((6, 6, 3)), 4, spans)
    assert found.tolist() == near([-math.log(5)] + [-np.inf] * 4)
    assert decoders.cyk_log_prob(np.zeros((6, 6, 3)), 4, spans[0], [3] * 7) == -np.inf


@each_family
def test_odd_sentences_leave_the_others_alone(family):
    scores, _ = batch(family, "normal")
    odd, lengths = scores.copy(), LENGTHS.copy()
    lengths[:3], odd[3, 1, 2], odd[4, 1, 2] = (0, N + 1, -1), np.nan, np.inf
    expected = [0, -np.inf, -np.inf, np.nan, np.nan]
    found, usual = family("best", odd, lengths), family("best", scores, LENGTHS)
    np.testing.assert_array_equal(found.score, [*expected, *usual.score[5:]])
    assert not any(family.read(found, row) for row in range(5))
    np.testing.assert_allclose(family("log_partition", odd, lengths)[:5], expected, atol=1e-6)
    marginals = family("marginals", odd, lengths)
    assert not marginals[:3].any()
    np.testing.assert_allclose(marginals[5:], family("marginals", scores, LENGTHS)[5:], atol=1e-6)


@pytest.mark.parametrize("family", FAMILIES[2:], ids=str)
@pytest.mark.parametrize("name", ["ties", "single-root", "padding", "forbidden-arcs", "one-word"])
def test_listed_arc_cases(family, name):
    case = json.loads((INPUTS / f"{name}.json").read_text())
    kind = "projective" if family.name == "eisner" else "nonprojective"
    expected = case["expected"][f"{kind}_{'single' if family.single_root else 'multi'}_root"]
    given = np.nan_to_num(np.array(case["scores"], float), nan=-np.inf)
    # Batched with other sentences, in the shape that is already compiled.
    scores, _ = batch(family, "normal")
    scores[0, : len(given), : len(given)] = given
    length = case["length"]
    lengths = np.array([length, *LENGTHS[1:]])

    found = family("best", scores, lengths)
    assert family.read(found, 0) in family.trees(length)
    assert expected["best_heads"] in (None, found.heads[0, :length].tolist())
    assert float(found.score[0]) == near(expected["best_score"])
    assert float(family("log_partition", scores, lengths)[0]) == near(expected["log_partition"])
    size = len(expected["marginals"])
    marginals = family("marginals", scores, lengths)[0, :size, :size]
    np.testing.assert_allclose(marginals, expected["marginals"], atol=1e-4)


def test_cyk_ties_take_the_leftmost_split():
    case = json.loads((INPUTS / "cyk-ties.json").read_text())
    scores = np.nan_to_num(np.array(case["span_scores"], float), nan=-np.inf)
    found = decoders.cyk(scores, case["length"])
    assert found.spans.tolist() == [[0, 4], [0, 1], [1, 4], [1, 2], [2, 4], [2, 3], [3, 4]]
    assert found.score == 7
    assert float(decoders.cyk_log_partition(scores, 4)) == near(7 + math.log(5))


@pytest.mark.parametrize(
    "family", [FAMILIES[0], Family("eisner", True), Family("mst", True)], ids=str
)
def test_scores_for_one_word_alone(family):
    scores, key = jnp.array([[0, -2.5], [0, 7]]), jax.random.key(0)
    for found in (family("best", scores, 1), family("sample", key, scores, 1)):
        assert family.read(found) == ((0, 1),) and found.score == -2.5
    assert family("marginals", scores, 1).tolist() == [[0, 1], [0, 0]]
