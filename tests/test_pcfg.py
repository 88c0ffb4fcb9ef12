"""The inside algorithm against derivations summed tree by tree, and the PCFG family."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from enumeration import all_trees

from jaxparse import decoders

N, T, RANK = 3, 2, 4


def logsumexp(values, axis=0):
    return np.logaddexp.reduce(np.asarray(values, np.float64), axis)


def grammar(random, low_rank, *batch):
    def table(*shape):
        return (2 * random.normal(size=(*batch, *shape)) - 30).astype(np.float32)

    if low_rank:
        return table(N), decoders.LowRank(table(N, RANK), table(RANK, N + T), table(RANK, N + T))
    return table(N), table(N, N + T, N + T)


def in_full(rules):
    if not isinstance(rules, decoders.LowRank):
        return rules
    parent, left, right = rules
    return logsumexp(parent[:, :, None, None] + left[:, :, None] + right[:, None], 1)


def tree_weights(roots, rules, words, scores):
    """Each binary tree's log-weight, summed over the symbols at its nodes."""

    def inside(nodes):
        start, end = next(nodes)
        if end - start == 1:
            return np.r_[np.full(N, -np.inf), words[start]] + scores[start, end]
        left, right = inside(nodes), inside(nodes)
        own = logsumexp((rules + left[:, None] + right).reshape(N, -1), 1)
        return np.r_[own, np.full(T, -np.inf)] + scores[start, end]

    return {tree: logsumexp(roots + inside(iter(tree))[:N]) for tree in all_trees(0, len(words))}


@pytest.mark.parametrize(("low_rank", "shared"), [(False, True), (False, False), (True, False)])
def test_sums_and_marginals_equal_enumeration(low_rank, shared):
    random, lengths, n = np.random.default_rng(0), np.array([6, 2, 5, 1, 0, 4]), 9
    roots, rules = grammar(random, low_rank, *[len(lengths)] * (not shared))
    words = random.normal(size=(len(lengths), n, T)) * 3 - 50
    scores = random.normal(size=(len(lengths), n + 1, n + 1))
    words[np.arange(n) >= lengths[:, None]] = np.nan
    scores[0, 1, 3] = scores[5, 0, 4] = words[2, 1, 0] = -np.inf
    totals = decoders.pcfg_log_partition(roots, rules, words, lengths, scores)
    marginals = decoders.pcfg_marginals(roots, rules, words, lengths, scores)
    assert totals[3:].tolist() == [-np.inf, 0, -np.inf]
    assert not marginals[3:].any()
    for row, length in enumerate(lengths[:3]):
        own = (roots, rules) if shared else jax.tree.map(lambda x, row=row: x[row], (roots, rules))
        weights = tree_weights(own[0], in_full(own[1]), words[row, :length], scores[row])
        total, expected = logsumexp(list(weights.values())), np.zeros((n + 1, n + 1))
        for tree, weight in weights.items():
            expected[tuple(np.transpose(tree))] += np.exp(weight - total)
        assert totals[row] == pytest.approx(total, rel=1e-5)
        np.testing.assert_allclose(marginals[row], expected, atol=1e-4)


def plain_inside(roots, rules, words):
    """The textbook recurrence over logs, a width at a time, for autodiff to differentiate."""
    if isinstance(rules, decoders.LowRank):
        parent, left, right = rules
        rules = jax.nn.logsumexp(parent[:, :, None, None] + left[:, :, None] + right[:, None], 1)
    n = len(words)
    chart = [None, jnp.pad(words, ((0, 0), (N, 0)), constant_values=-1e9)]
    for width in range(2, n + 1):
        left = jnp.stack([chart[k][: n - width + 1] for k in range(1, width)])
        right = jnp.stack([chart[width - k][k:] for k in range(1, width)])
        own = jax.nn.logsumexp(
            rules + left[:, :, None, :, None] + right[:, :, None, None], (0, 3, 4)
        )
        chart.append(jnp.pad(own, ((0, 0), (0, T)), constant_values=-1e9))
    return jax.nn.logsumexp(roots + chart[n][0, :N])


@pytest.mark.parametrize("low_rank", [False, True])
def test_gradients_equal_those_of_the_plain_recurrence(low_rank):
    random = np.random.default_rng(1)
    inputs = *grammar(random, low_rank), random.normal(size=(9, T)).astype(np.float32)
    ours = jax.jit(jax.grad(lambda inputs: decoders.pcfg_log_partition(*inputs, 9)))(inputs)
    plain = jax.jit(jax.grad(lambda inputs: plain_inside(*inputs)))(inputs)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=2e-3), ours, plain)


def test_wrong_shapes_are_named():
    roots, rules = grammar(np.random.default_rng(0), False)
    with pytest.raises(ValueError, match=r"rules must be \(3, 6, 6\) or \(2, 3, 6, 6\)"):
        decoders.pcfg_log_partition(roots, rules, np.zeros((2, 4, T + 1)), [4, 4])
    with pytest.raises(ValueError, match=r"words must be \[\*batch, n, T\]"):
        decoders.pcfg_marginals(roots, rules, np.zeros((4, T)), [4, 4])
