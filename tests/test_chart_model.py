"""The chart parser's layers and losses, against their definitions."""

from itertools import product

import flax.linen as nn
import jax
import numpy as np
import pytest
from enumeration import all_trees
from examples import TINY, read_tree

from jaxparse import Parser, Sentence
from jaxparse.data.batching import Batcher
from jaxparse.nn import scorers
from jaxparse.nn.attention import AttentionLayer
from jaxparse.nn.lstm import BiLSTM
from jaxparse.parsers.chart import ChartParser
from jaxparse.training.recipe_files import load_recipe

KEY = jax.random.key(0)
SENTENCE = Sentence.from_tree(read_tree("(TOP (S (NP (A a) (B b) (C c)) (S (VP (D d)))))"))
GOLD = {(0, 4): ("S",), (0, 3): ("NP",), (3, 4): ("S", "VP")}
SPANS = [(i, j) for i, j in product(range(5), repeat=2) if i < j]


def scores_and_loss(loss):
    """A fresh model's label scores and CRF span scores, its loss and its parse."""
    config = load_recipe("chart-kitaev-small", TINY | {"model.loss": loss}).model
    family = ChartParser.fit(config, [SENTENCE], "float32")
    params = family.init(KEY)
    batch = Batcher([family.encode_gold(SENTENCE)], family.cost, 8).stack(np.array([0]), 2)

    def score(model):
        tokens = model.encoder(batch)
        posts = scorers.neighbours(tokens) if loss == "crf" else scorers.fenceposts(tokens)
        labels = model.labeller(model.labeller.project(posts), jax.numpy.array([SPANS] * 2))[0]
        return labels, model.bracketer(posts)[0] if loss == "crf" else None

    labels, chart = jax.jit(nn.apply(score, family.model))({"params": params})
    labels = dict(zip(SPANS, np.array(labels), strict=True))
    for span, row in labels.items():
        assert row[0] == 0
        row[0 if span == (0, 4) else 1] = -np.inf  # Null at the root; the bare root elsewhere.
    gold = {span: family.labels.items.index(GOLD.get(span, ())) for span in SPANS}
    found = jax.jit(family.loss)(params, batch, None)
    assert found.count == 4
    parse = jax.jit(family.predict)(params, batch)
    return labels, chart, gold, found.metrics["tree_loss"], parse


def test_margin_loss_and_parse_match_enumeration():
    labels, _, gold, found, parse = scores_and_loss("margin")
    cost = {span: np.arange(len(labels[span])) != gold[span] for span in SPANS}
    rival = max(sum((labels[s] + cost[s]).max() for s in tree) for tree in all_trees(0, 4))
    assert found == pytest.approx(rival - sum(labels[s][gold[s]] for s in GOLD), abs=1e-4)

    best = max(sum(labels[span].max() for span in tree) for tree in all_trees(0, 4))
    nodes = zip(parse["spans"][0, :7].tolist(), parse["labels"][0, :7].tolist(), strict=True)
    assert sum(labels[i, j][label] for (i, j), label in nodes) == pytest.approx(best, abs=1e-4)


def test_crf_loss_matches_enumeration():
    labels, chart, gold, found, _ = scores_and_loss("crf")
    binarised = [(0, 4), (0, 3), (0, 2), (0, 1), (1, 2), (2, 3), (3, 4)]
    total = np.logaddexp.reduce([sum(chart[span] for span in tree) for tree in all_trees(0, 4)])
    brackets = total - sum(chart[span] for span in binarised)
    entropy = sum(np.logaddexp.reduce(labels[s]) - labels[s][gold[s]] for s in binarised)
    assert found == pytest.approx(float(brackets + entropy), abs=1e-4)


def test_doubtful_brackets_are_dropped_but_never_the_root():
    parses = []
    for threshold in (0.0, 0.99):
        settings = TINY | {"model.loss": "crf", "model.min_probability": threshold}
        family = ChartParser.fit(load_recipe("chart-kitaev-small", settings).model, [SENTENCE])
        (parsed,) = Parser(family, family.init(KEY)).stream([SENTENCE])
        parses.append(parsed.tree.spans)
    assert parses[1] == [span for span in parses[0] if span[:2] == (0, 4)] != parses[0]


def test_span_vectors_are_kitaev_and_kleins():
    tokens = jax.random.normal(KEY, (1, 6, 8))
    forward, backward, posts = tokens[0, :, 0::2], tokens[0, :, 1::2], scorers.fenceposts(tokens)[0]
    expected = np.concatenate([forward[3] - forward[1], backward[2] - backward[4]])
    np.testing.assert_allclose(posts[3] - posts[1], expected, atol=1e-6)


def test_charts_filled_in_chunks_put_each_span_in_its_cell():
    chart = scorers.map_spans(lambda spans: 100.0 * spans[..., 0] + spans[..., 1], 3, 70)
    start, end = np.triu_indices(70, 1)
    assert (chart[:, start, end] == 100 * start + end).all()


def test_factored_attention_keeps_content_and_position_logits_apart():
    layer = AttentionLayer(2, 4, 8, True, 0.0, 0.0, 0.0)
    states, mask = jax.random.normal(KEY, (1, 5, 8)), jax.numpy.ones((1, 5), bool)
    params = {"params": layer.init(KEY, states, mask)["params"]}
    before, after = (
        layer.apply(params, inputs, mask, mutable="intermediates")[1]["intermediates"]
        for inputs in (states, states.at[..., :4].multiply(2))
    )
    np.testing.assert_array_equal(after["position_logits"], before["position_logits"])
    np.testing.assert_allclose(after["content_logits"][0], 4 * before["content_logits"][0], 1e-4)
    joined = nn.softmax(before["content_logits"][0] + before["position_logits"][0])
    np.testing.assert_allclose(before["weights"][0], joined, atol=1e-6)


def test_lstm_matches_flax_and_ignores_padding():
    inputs, mask = jax.random.normal(KEY, (1, 6, 3)), jax.numpy.arange(6)[None] < 4
    params = BiLSTM(2).init(KEY, inputs, mask)
    for direction, found in zip(
        ("forward", "backward"), BiLSTM(2).apply(params, inputs, mask), strict=True
    ):
        cell = {}
        for index, gate in enumerate("ifog"):
            columns = np.s_[:, 2 * index : 2 * index + 2]
            cell[f"i{gate}"] = {"kernel": params["params"][direction]["kernel"][columns]}
            recurrent = params["params"][f"{direction}_recurrent"][columns]
            cell[f"h{gate}"] = {"kernel": recurrent, "bias": np.full(2, gate == "f", np.float32)}
        reference = nn.RNN(nn.LSTMCell(2), reverse=direction == "backward", keep_order=True)
        expected = reference.apply({"params": {"cell": cell}}, inputs[:, :4])
        np.testing.assert_allclose(found[:, :4], expected, atol=1e-5)
