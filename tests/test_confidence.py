"""Probabilities, alternatives and fixed parts, against every tree of a short sentence."""

import json
import math
import random
from collections import Counter
from dataclasses import replace
from itertools import product

import jax
import numpy as np
import pytest
from examples import TINY, random_heads

import jaxparse
from jaxparse import JaxparseError, Parser
from jaxparse.nn import scorers
from jaxparse.nn.encoder import EncoderConfig
from jaxparse.parsers.chart import ChartParser
from jaxparse.parsers.joint import JointConfig, JointParser
from jaxparse.syntax.binarisation import from_cells
from jaxparse.syntax.dependencies import tree_faults
from jaxparse.training.recipe_files import load_recipe

WORDS = ["we", "saw", "you"]
SHAPES = [[(0, 3), (0, 2), (0, 1), (1, 2), (2, 3)], [(0, 3), (0, 1), (1, 3), (1, 2), (2, 3)]]
K = 4


@pytest.fixture(scope="module")
def parser(toy_treebank):
    """Random weights, so that many trees are plausible."""
    sentences = [
        replace(s, heads=random_heads(random.Random(0), len(s.words)), relations=s.tags)
        for s in jaxparse.read_treebank(toy_treebank)
    ]
    encoder = EncoderConfig(inputs=("words",), kind="lstm", layers=0, dim=16)
    family = JointParser.fit(JointConfig(encoder, 8, 8, 0.45, "mst", 8, 8), sentences, "float32")
    return Parser(family, family.init(jax.random.key(0)))


@pytest.fixture(scope="module")
def exact(parser):
    """The probability of every constituency tree, by its spans, and of every list of heads."""
    family, spans = parser.family, sorted({span for shape in SHAPES for span in shape})

    def scores(model, batch):
        posts = scorers.neighbours(tokens := model.encoder(batch))
        labels = model.phrases.labeller(
            model.phrases.labeller.project(posts), jax.numpy.array([spans])
        )
        return model.phrases.bracketer(posts)[0], labels[0], model.arcs.arc_scores(tokens)[0]

    batch = {name: array[None] for name, array in family.encode(jaxparse.Sentence(WORDS)).items()}
    brackets, labels, arcs = map(
        np.array, family.model.apply({"params": parser.params}, batch, method=scores)
    )
    chances = dict(zip(spans, np.exp(labels), strict=True))
    for span, row in chances.items():
        row[0 if span == (0, 3) else 1] = 0  # The root is never null, and no other span bare.
        row /= row.sum()
    trees, heads = Counter(), Counter()
    for shape, picks in product(SHAPES, product(range(len(family.labels)), repeat=5)):
        cells = [
            (*span, family.labels.items[pick]) for span, pick in zip(shape, picks, strict=True)
        ]
        parts = (chances[s][p] * math.exp(brackets[s]) for s, p in zip(shape, picks, strict=True))
        trees[tuple(from_cells(WORDS, WORDS, cells).spans)] += math.prod(parts)
    for choice in product(range(4), repeat=3):
        if not any(tree_faults(list(choice), several_roots=False)):
            heads[choice] = math.exp(arcs[choice, (1, 2, 3)].sum())
    return trees, heads


def given(weights, keep=lambda _: True):
    total = sum(weight for item, weight in weights.items() if keep(item))
    return Counter({item: weight / total for item, weight in weights.items() if keep(item)})


def assert_matches(sentence, trees, heads):
    for parse in [sentence, *sentence.alternatives]:
        chances = parse.probabilities
        assert chances.tree == pytest.approx(trees[tuple(parse.tree.spans)], rel=1e-3)
        assert chances.brackets == pytest.approx(
            [sum(p for tree, p in trees.items() if span in tree) for span in parse.tree.spans],
            rel=1e-3,
        )
        if parse.heads:
            assert chances.dependencies == pytest.approx(heads[tuple(parse.heads)], rel=1e-3)
            marginals = [
                sum(p for tree, p in heads.items() if tree[word] == head)
                for word, head in enumerate(parse.heads)
            ]
            assert chances.heads == pytest.approx(marginals, rel=1e-3)
            assert all(0 < a <= b for a, b in zip(chances.arcs, chances.heads, strict=True))
    ranked = sentence.alternatives
    assert [tuple(p.tree.spans) for p in ranked] == [tree for tree, _ in trees.most_common(K)]
    assert [tuple(p.heads) for p in ranked if p.heads] == [h for h, _ in heads.most_common(K)]


def test_probabilities_and_alternatives_match_enumeration(parser, exact):
    (sentence,) = parser.parse_tokens([WORDS], k=K)
    assert_matches(sentence, *map(given, exact))
    assert [sentence] == parser.parse_tokens([WORDS])


def test_fixed_parts_condition_the_distribution(parser, exact):
    brackets, arcs = [(1, 3), (0, 1, "VP")], [(3, 1, "NN")]
    (sentence,) = parser.parse_tokens([WORDS], brackets=[brackets], arcs=[arcs], k=K)
    trees = given(exact[0], lambda tree: (0, 1, "VP") in tree and (1, 3) in {s[:2] for s in tree})
    assert_matches(sentence, trees, given(exact[1], lambda heads: heads[0] == 3))
    assert (sentence.heads[0], sentence.relations[0]) == (3, "NN")


def test_a_parse_can_be_fixed_whole_beside_free_ones(parser):
    spans = [(0, 3, "TOP"), (0, 3, "S"), (0, 3, "VP"), (0, 2, "NP")]
    free, fixed = parser.parse_tokens(
        [WORDS] * 2, brackets=[[], spans], arcs=[[], [(0, 3), (3, 1), (1, 2)]]
    )
    assert set(spans) <= set(fixed.tree.spans)
    assert fixed.heads == [3, 1, 0]
    assert [free] == parser.parse_tokens([WORDS])


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"brackets": [[(0, 2), (1, 3)]]}, r"sentence 1: the brackets \(0, 2\) and \(1, 3\) cross"),
        ({"brackets": [[(0, 4)]]}, r"\(0, 4\) is no span of its 3 words"),
        ({"brackets": [[(0, 2, "QP")]]}, "never labels one span QP; its labels are NP, S, VP"),
        ({"brackets": [(0, 2)]}, "each bracket must be two numbers"),
        ({"brackets": [[], []]}, "one list for each sentence: 1, not 2"),
        ({"arcs": [[(1, 0)]]}, r"\(1, 0\) is no arc"),
        ({"arcs": [[(1, 2), (3, 2)]]}, "word 2 is given two heads"),
        ({"arcs": [[(1, 2), (2, 1)]]}, "no tree holds the fixed arcs"),
        ({"arcs": [[(0, 1), (0, 2)]]}, "no tree holds the fixed arcs"),
        ({"arcs": [[(1, 2, "boss")]]}, "cannot be 'boss'"),
        ({"k": 101}, "k must be a number from 0 to 100"),
    ],
)
def test_impossible_requests_are_refused(parser, parts, message):
    with pytest.raises(JaxparseError, match=message):
        parser.parse_tokens([WORDS], **parts)


def test_a_margin_parser_takes_brackets_but_says_what_it_cannot_do(toy_treebank):
    config = load_recipe("chart-kitaev-small", TINY | {"model.loss": "margin"}).model
    family = ChartParser.fit(config, jaxparse.read_treebank(toy_treebank), "float32")
    parser = Parser(family, family.init(jax.random.key(0)))
    for spans in [(0, 2, "VP"), (1, 3, "NP")]:
        assert spans in parser.parse_tokens([WORDS], brackets=[[spans]])[0].tree.spans
    with pytest.raises(JaxparseError, match="gives no probabilities"):
        parser.parse("we saw", probabilities=True)
    with pytest.raises(JaxparseError, match="takes no fixed arcs"):
        parser.parse_tokens([WORDS], arcs=[[(0, 1)]])


def test_the_command_takes_and_gives_them_as_json(cli, parser, monkeypatch):
    monkeypatch.setattr("jaxparse.cli.parse.load", lambda *_, **__: parser)
    line = json.dumps({"words": WORDS, "brackets": [[1, 3, "NP"]], "arcs": [[0, 3]]})
    row = json.loads(cli("parse", "--text", line, "--input", "json", "--k", K).out)
    assert row["probabilities"]["brackets"][row["spans"].index([1, 3, "NP"])] == 1
    assert [each["heads"][2] for each in row["alternatives"] if "heads" in each] == [0] * 3
    assert "use json" in cli("parse", "--text", "we", "--k", 2, "--output", "brackets").err
    assert (
        "--text, line 1: not a JSON object" in cli("parse", "--text", "we", "--input", "json").err
    )
