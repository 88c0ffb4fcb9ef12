"""The linear parser's features and updates, against plain Python."""

import random
from itertools import permutations

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from examples import TINY_DEPENDENCY, random_heads

from jaxparse import Sentence
from jaxparse.parsers.linear import LinearParser
from jaxparse.parsers.linear.templates import TEMPLATES, Nodes, spelling
from jaxparse.parsers.linear.updates import Learner, mira_step
from jaxparse.training.recipe_files import load_recipe


def named_features(words, tags, parent, child):
    """The features of an arc as tuples, in the order of `Nodes.features`; None if one is off."""
    words, tags = ["", *words], ["root", *tags, "edge"]
    atoms = {}
    for node, at in (("p", parent), ("c", child)):
        values = words[at], words[at][:5], words[at][-2:], tags[at], tags[at - 1], tags[at + 1]
        atoms |= {node + name: value for name, value in zip("wfst-+", values, strict=True)}
    between = tags[min(parent, child) + 1 : max(parent, child)]
    alone = [(template, *map(atoms.get, template.split())) for template in TEMPLATES]
    alone += [(atoms["pt"], tag, atoms["ct"]) if tag in between else None for tag in range(3)]
    distance = abs(parent - child)
    joined = parent < child, distance if distance <= 5 else "6-10" if distance <= 10 else "far"
    return alone + [feature and (*feature, joined) for feature in alone]


def test_features_share_a_weight_exactly_when_they_are_the_same_feature():
    rng = random.Random(0)
    words = rng.choices(["walked", "walkers", "talked", "a"], k=13)
    tags = rng.choices(range(3), k=13)
    spellings = np.array([spelling(word) for word in ["", *words, "padding"]], np.uint32)
    nodes = Nodes.of(spellings, jnp.array([*tags, 2]), jnp.int32(13), 3)
    arcs = [(parent, child) for parent, child in permutations(range(14), 2) if child]
    places, fires = nodes.features(*jnp.array(arcs).T, 31)
    names = [name for arc in arcs for name in named_features(words, tags, *arc)]
    assert fires.ravel().tolist() == [name is not None for name in names]
    pairs = {pair for pair in zip(names, places.ravel().tolist(), strict=True) if pair[0]}
    assert len(pairs) == len({name for name, _ in pairs}) == len({place for _, place in pairs})


def test_the_average_is_the_mean_of_the_weights_after_each_sentence():
    rng, learner, history = (
        np.random.default_rng(0),
        Learner(jnp.zeros(5), jnp.zeros(5), jnp.int32(0)),
        [],
    )
    for _ in range(9):
        learner = learner.moved(jnp.array(rng.integers(5, size=3)), jnp.array(rng.normal(size=3)))
        learner = learner._replace(seen=learner.seen + 1)
        history.append(learner.weights)
    np.testing.assert_allclose(learner.average(), np.mean(history, axis=0), atol=1e-5)


def test_a_mira_step_counts_repeated_and_cancelling_features():
    places, difference = jnp.array([0, 0, 1, 1, 2]), jnp.array([1.0, 1, 1, -1, -1])
    step, zeros = mira_step(jnp.float32(10), places, difference, jnp.zeros(4))
    assert (step, zeros.tolist()) == (10 / (2**2 + 1**2), [0] * 4)
    assert mira_step(jnp.float32(1), places[2:4], difference[2:4], zeros)[0] == 0


@pytest.mark.parametrize("update", ["perceptron", "mira"])
def test_either_update_comes_to_fit_any_tree(update):
    rng = random.Random(0)
    heads = random_heads(rng, 6)
    relations = [rng.choice("xyz") if head else "root" for head in heads]
    sentence = Sentence(list("abcdef"), heads=heads, relations=relations)
    recipe = load_recipe("mst-linear", TINY_DEPENDENCY["mst-linear"] | {"model.update": update})
    family = LinearParser.fit(recipe.model, [sentence], "float32")
    params = family.init(jax.random.key(0))
    batch = {name: np.stack([array] * 30) for name, array in family.encode_gold(sentence).items()}
    learned = params | jax.jit(family.loss)(params, batch, jax.random.key(0)).assigned
    found = jax.jit(family.predict)(family.for_parsing(learned), batch)
    assert family.decode(sentence, {name: rows[0] for name, rows in found.items()}) == sentence
    assert learned["seen"] == 30
    assert np.all(learned["weights"] % 1 == 0) == (update == "perceptron")
