"""Tree shape, projectivity, paths and drawings, against networkx and the definitions."""

import random
from itertools import combinations, product

import networkx as nx
import pytest
from examples import random_heads

from jaxparse import JaxparseError, Sentence
from jaxparse.draw.terminal import draw_arcs
from jaxparse.syntax.dependencies import lifted, nonprojective_arcs, tree_faults

MANDELBROT = Sentence(
    ["Benoit", "Mandelbrot", "died", "in", "New", "Haven"],
    heads=[3, 1, 0, 6, 6, 3],
    relations=["nsubj", "flat", "root", "case", "compound", "obl"],
)


def graph(heads):
    return nx.DiGraph((head, word) for word, head in enumerate(heads, 1))


def crosses(heads):
    arcs = sorted(sorted(arc) for arc in graph(heads).edges)
    return any(a < c < b < d for (a, b), (c, d) in combinations(arcs, 2))


def test_faults_are_found_in_exactly_the_lists_that_are_no_tree():
    for heads in product(range(-1, 6), repeat=4):
        forest = set(heads) <= set(range(5)) and 0 in heads and nx.is_arborescence(graph(heads))
        assert (not list(tree_faults(heads, several_roots=True))) == forest
        assert (not list(tree_faults(heads))) == (forest and heads.count(0) == 1)


def test_projectivity_follows_both_definitions_and_lifting_only_raises_arcs():
    rng = random.Random(0)
    for _ in range(300):
        heads = random_heads(rng, rng.randint(1, 9))
        tree = graph(heads)
        expected = sorted(
            word - 1
            for head, word in tree.edges
            if not set(range(min(head, word) + 1, max(head, word))) <= nx.descendants(tree, head)
        )
        assert nonprojective_arcs(heads) == expected
        assert bool(expected) == crosses(heads)
        raised = lifted(heads)
        assert not crosses(raised) and raised.count(0) == 1
        assert (raised != heads) == bool(expected)
        assert all(head in nx.ancestors(tree, word) for word, head in enumerate(raised, 1))


def test_a_path_is_the_shortest_way_through_the_tree():
    rng = random.Random(1)
    for _ in range(200):
        heads = random_heads(rng, size := rng.randint(1, 9))
        sentence = Sentence(["w"] * size, heads=heads, relations=list(map(str, range(size))))
        a, b = rng.randrange(size), rng.randrange(size)
        path = sentence.path(a, b)
        way = nx.shortest_path(graph(heads).to_undirected(), a + 1, b + 1)
        assert path.indices == [node - 1 for node in way]
        top = nx.lowest_common_ancestor(graph(heads), a + 1, b + 1)
        assert way[path.top] == top
        assert path.relations == [str(node - 1) for node in way if node != top]


def test_a_span_stands_for_its_head():
    path = MANDELBROT.path((0, 2), (4, 6))
    assert str(path) == "Benoit ←nsubj died obl→ Haven"
    assert path == MANDELBROT.path("Benoit", 5)
    assert str(MANDELBROT.path("died", "died")) == "died"


@pytest.mark.parametrize(
    ("sentence", "end", "message"),
    [
        (MANDELBROT, 6, "no index or span"),
        (MANDELBROT, (2, 2), "no index or span"),
        (MANDELBROT, "Cambridge", "occurs 0 times"),
        (Sentence(["a", "b"]), 1, "has no dependency tree"),
        (Sentence(["a", "b"], heads=[2, 1]), 1, "form a cycle"),
        (Sentence(["a", "b"], heads=[0, 0]), 1, "different roots"),
    ],
)
def test_a_path_that_cannot_be_gets_a_message(sentence, end, message):
    with pytest.raises(JaxparseError, match=message):
        sentence.path(0, end)


def test_a_drawing_has_an_arrow_to_each_word_from_its_head():
    assert draw_arcs(MANDELBROT).splitlines() == [
        " ┌┬▸ Benoit      nsubj",
        " │└▸ Mandelbrot  flat",
        "┌┴─● died        root",
        "│┌─▸ in          case",
        "││┌▸ New         compound",
        "└┴┴▸ Haven       obl",
    ]
