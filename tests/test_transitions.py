"""The arc-standard system, against a plain simulation with lists."""

import random
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from examples import random_heads

from jaxparse import decoders
from jaxparse.syntax.dependencies import lifted, nonprojective_arcs, tree_faults


def simulate(actions, length):
    """Yields the 18 nodes and 12 labels before each action, and at last the heads and labels."""
    stack, buffer, heads, labels = [0], list(range(1, length + 1)), {}, {-1: -1}

    def child(node, side, rank):
        found = [word for word, head in heads.items() if head == node and side * (word - node) > 0]
        return [*sorted(found, reverse=side > 0), -1, -1][rank]

    for action in actions:
        top, below = [*stack[::-1], -1, -1][:3], []
        for node in top[:2]:
            below += [child(node, side, rank) for side in (-1, 1) for rank in (0, 1)]
            below += [child(child(node, side, 0), side, 0) for side in (-1, 1)]
        yield top + [*buffer, -1, -1, -1][:3] + below, [labels[node] for node in below]
        if action == 0:
            stack.append(buffer.pop(0))
        else:
            word = stack.pop(-2 if action % 2 else -1)
            heads[word], labels[word] = stack[-1], (action - 1) // 2
    assert (stack, buffer) == ([0], [])
    yield tuple([found[word] for word in range(1, length + 1)] for found in (heads, labels))


def assert_follows_its_actions(found, lengths):
    for row, length in enumerate(lengths):
        heads, labels, actions, views = jax.tree.map(lambda a, row=row: a[row].tolist(), found)
        *seen, tree = simulate(actions[: 2 * length], length)
        assert seen == list(zip(views.nodes, views.labels, strict=True))[: 2 * length]
        assert tree == (heads[:length], labels[:length])
        assert set(heads[length:] + labels[length:] + actions[2 * length :]) <= {-1}


def test_the_textbook_derivation():
    actions = decoders.arc_standard_oracle([2, 0, 4, 2, 4], 5).actions
    assert " ".join("SLR"[action] for action in actions) == "S S L S S L S R R R"


def test_the_oracle_builds_exactly_the_projective_trees_with_one_root():
    lists = list(product(range(6), repeat=5))
    found = decoders.arc_standard_oracle(np.array(lists), np.full(len(lists), 5))
    good = np.array([not list(tree_faults(h)) and not nonprojective_arcs(h) for h in lists])
    assert good.sum() == 143  # C(3n - 2, n - 1) / n.
    np.testing.assert_array_equal(found.heads, np.where(good[:, None], lists, -1))
    assert (found.actions[~good] == -1).all()


def test_the_oracles_views_and_labels_are_those_of_a_simulation():
    rng, lengths = random.Random(0), list(range(21)) * 3
    heads, labels = np.full((2, len(lengths), 20), 99)
    for row, length in enumerate(lengths):
        heads[row, :length] = lifted(random_heads(rng, length))
        labels[row, :length] = [head and rng.randint(1, 5) for head in heads[row, :length]]
    found = jax.device_get(decoders.arc_standard_oracle(heads, lengths, labels))
    np.testing.assert_array_equal(found.heads, np.where(heads == 99, -1, heads))
    np.testing.assert_array_equal(found.labels, np.where(heads == 99, -1, labels))
    assert_follows_its_actions(found, lengths)


@pytest.mark.parametrize("labels", [1, 4])
def test_any_scores_give_a_whole_tree(labels):
    lengths, table = list(range(13)) * 3, np.random.default_rng(0).normal(size=(97, 2 * labels + 1))
    table[::5], table[1::5] = np.nan, -np.inf

    def score(view):
        return jnp.asarray(table)[(view.nodes * jnp.arange(1, 19)).sum(-1) % 97]

    found = jax.device_get(decoders.arc_standard(score, lengths, 12))
    assert_follows_its_actions(found, lengths)
    for heads, own, length in zip(found.heads, found.labels, lengths, strict=True):
        assert not list(tree_faults(heads[:length]))
        assert labels == 1 or ((own == 0) == (heads == 0)).all()
    mapped = jax.vmap(lambda some: decoders.arc_standard(score, some, 12).heads)
    np.testing.assert_array_equal(mapped(np.reshape(lengths, (3, 13))).reshape(39, 12), found.heads)


def test_decoding_is_one_scan_and_takes_the_best_legal_action():
    def parse(lengths):
        return decoders.arc_standard(lambda view: jnp.array([[1.0, 2.0, 0.0]]), lengths, 4).heads

    assert parse(jnp.array([4])).tolist() == [[2, 3, 4, 0]]
    assert parse(jnp.array([5])).tolist() == [[-1] * 4]
    assert str(jax.make_jaxpr(parse)(jnp.array([4]))).count("scan[") == 1


def test_misshapen_arguments_get_a_message():
    with pytest.raises(ValueError, match=r"2 \* labels \+ 1"):
        decoders.arc_standard(lambda view: jnp.zeros(4), 3, 3)
    with pytest.raises(ValueError, match="shape of lengths"):
        decoders.arc_standard_oracle([[0, 1]], 2)
