"""The RNNG against a stack kept in a list, and its bound and gradient against every tree."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from enumeration import all_trees
from jax.flatten_util import ravel_pytree

import jaxparse
from jaxparse.data.batching import pad, stack
from jaxparse.parsers.induction import END
from jaxparse.parsers.rnng import RnngConfig, RnngParser
from jaxparse.runtime.likelihood import GenerativeParser
from jaxparse.syntax import Sentence
from jaxparse.syntax.binarisation import right_binarised

SENTENCE, DIM = Sentence(["The", "cat", ",", "saw", "us", "."]), 6
TREES = all_trees(0, 4)


def family_with(**settings):
    sizes = {"dim": DIM, "parser_units": 4, "span_hidden": 4, "dropout": 0.0, "samples": 3}
    return RnngParser.fit(RnngConfig(**sizes | settings), [SENTENCE], "float32")


@pytest.fixture(scope="module")
def family():
    return family_with()


@pytest.fixture(scope="module")
def params(family):
    random, fresh = np.random.default_rng(0), family.init(jax.random.key(0))
    noisy = jax.tree.map(lambda x: x + 0.3 * random.normal(size=x.shape).astype("f4"), fresh)
    return noisy | {"seen": fresh["seen"]}


def every_tree(family, params):
    """log p(words | tree), log p(actions) and log q(tree), for each of the five trees."""
    batch, spans = stack([family.encode(SENTENCE)], 1), np.array([pad(t, 15) for t in TREES])
    words, actions = family.model.apply({"params": params}, batch, spans[None], method="joint")
    scores = family.model.apply({"params": params}, batch, method="scores")[0]
    totals = scores[spans[:, :7, 0], spans[:, :7, 1]].sum(-1)
    return words[0], actions[0], jax.nn.log_softmax(totals)


def by_hand(params, numbers, tree):
    weights, table = params["generator"], params["words"]["embedding"] * DIM**0.5
    weights, table = jax.device_get((weights, table))

    def sigmoid(x):
        return 1 / (1 + np.exp(-x))

    def gates(name, first, second):
        both = np.r_[first, second] @ weights[f"{name}_kernel"] + weights[f"{name}_bias"]
        return both.reshape(-1, DIM)

    zero, word_log, action_log = np.zeros(DIM), 0, 0
    pile = [((zero, zero), [(zero, zero)] * 2)]
    for start, end in [*sorted(tree, key=lambda s: (s[1], -s[0])), (4, 5), (0, 5)]:
        top = pile[-1][1][-1][1]
        if len(pile) > 2:
            reduce = sigmoid(top @ weights["action"]["kernel"][:, 0] + weights["action"]["bias"][0])
            action_log += np.log(reduce if end - start > 1 else 1 - reduce)
        if end - start == 1:
            logits = table @ top * 4 / DIM**0.5 + weights["word_bias"]
            word_log += logits[numbers[start]] - np.logaddexp.reduce(logits)
            item = zero, table[numbers[start]]
        else:
            (right, _), (left, _) = pile.pop(), pile.pop()
            keep_left, write, keep_right, read, new = gates("composition", left[1], right[1])
            kept = sigmoid(keep_left + 1) * left[0] + sigmoid(keep_right + 1) * right[0]
            memory = kept + sigmoid(write) * np.tanh(new)
            item = memory, sigmoid(read) * np.tanh(memory)
        hidden, states = item[1], []
        for layer, (memory, previous) in enumerate(pile[-1][1]):
            write, keep, read, new = gates(f"layer_{layer}", hidden, previous)
            memory = sigmoid(keep + 1) * memory + sigmoid(write) * np.tanh(new)
            states.append((memory, hidden := sigmoid(read) * np.tanh(memory)))
        pile.append((item, states))
    return word_log, action_log


def test_the_generator_equals_a_stack_kept_by_hand(family, params):
    numbers = [*family.words.numbers(["the", "cat", "saw", "us"]), END]
    expected = np.array([by_hand(params, numbers, tree) for tree in TREES]).T
    found = jax.jit(lambda params: every_tree(family, params))(params)
    np.testing.assert_allclose(found[:2], expected, rtol=1e-4)


def test_the_bound_and_its_gradient_are_unbiased(family, params):
    def elbo(params):
        words, actions, log_q = every_tree(family, params)
        return (jnp.exp(log_q) * (words + actions - log_q)).sum(), jax.nn.logsumexp(words + actions)

    (exact, likelihood), slopes = jax.jit(jax.value_and_grad(elbo, has_aux=True))(params)
    rows, loss = 512, family.objectives["unsupervised"].loss
    batch = stack([family.encode(SENTENCE)] * rows, rows)
    estimate = jax.jit(
        jax.value_and_grad(lambda params, key: -loss(params, batch, key).total / rows)
    )
    draws = [estimate(params, jax.random.key(seed)) for seed in range(12)]
    mean, gradient = jax.tree.map(lambda *xs: np.mean(xs, 0), *draws)
    assert exact < likelihood - 0.1
    assert mean == pytest.approx(float(exact), abs=0.03)
    for part in ("inference", "generator"):
        ours, wanted = (ravel_pytree(each[part])[0] for each in (gradient, slopes))
        assert np.linalg.norm(ours - wanted) < 0.05 * np.linalg.norm(wanted)

    perplexity = GenerativeParser(family, params).perplexity([SENTENCE.words, "Hm."], samples=500)
    assert -5 * np.log(perplexity) == pytest.approx(float(likelihood), abs=0.08)


def test_the_weight_of_actions_warms_up_and_then_the_parser_freezes(params):
    family = family_with(warmup_sentences=4, freeze_parser=True)
    batch, objective = stack([family.encode(SENTENCE)], 2), family.objectives["unsupervised"]

    @jax.jit
    def after(seen):
        def total(params):
            loss = objective.loss(params | {"seen": seen}, batch, jax.random.key(0))
            return loss.total, loss

        slopes, loss = jax.grad(total, has_aux=True)(params)
        return loss, jnp.abs(ravel_pytree(slopes["inference"])[0]).sum()

    (cold, learns), (half, _), (warm, frozen) = (after(np.float32([n])) for n in (0, 2, 4))
    assert half.total == pytest.approx(float(cold.total + warm.total) / 2)
    assert cold.total != warm.total == pytest.approx(-float(warm.metrics["elbo"]))
    assert (half.assigned["seen"], learns > 0, frozen) == (3, True, 0)


def test_flat_phrases_branch_right():
    assert [span for span in right_binarised([(0, 3), (4, 6)], 6) if span[1] - span[0] > 1] == [
        *[(0, 6), (0, 3), (1, 3)],
        *[(3, 6), (4, 6)],
    ]


def test_one_sample_has_no_baseline():
    with pytest.raises(jaxparse.JaxparseError, match="samples must be 2 or more"):
        RnngConfig(samples=1)
