"""Trees as symbols, their repair, and the beam search against enumeration."""

import random
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from examples import random_tree, read_tree

from jaxparse.parsers.seq2seq.search import Grammar, beam_search
from jaxparse.syntax.linearisation import END, delinearise, linearise

SYMBOLS = [END, "XX", "(A", ")A", "(B", ")B"]


def test_the_papers_example():
    tree = read_tree("(TOP (S (NP (NNP John)) (VP (VBZ has) (NP (DT a) (NN dog))) (. .)))")
    assert " ".join(linearise(tree)) == "(S (NP XX )NP (VP XX (NP XX XX )NP )VP XX )S END"
    assert linearise(tree, real_tags=True)[:6] == ["(S", "(NP", "NNP", ")NP", "(VP", "VBZ"]


def test_any_tree_comes_back():
    rng = random.Random(0)
    texts = [random_tree(rng, rng.randint(1, 12)).replace("(T2", "(END") for _ in range(500)]
    for tree in map(read_tree, [*texts, f"(TOP {'(X ' * 3000}(-LRB- -LRB-){')' * 3001}"]):
        assert delinearise(linearise(tree, real_tags=True), tree.words) == tree
        bare = delinearise(linearise(tree), tree.words)
        assert (bare.spans, set(bare.tags)) == (tree.spans, {"XX"})


@pytest.mark.parametrize(
    ("symbols", "expected"),
    [
        ("(S (NP XX )NP (VP XX XX END", "(S (NP a) (VP b c))"),
        ("XX )NP XX XX )S END", "(S (NP a) b c)"),
        ("(S XX (NP XX )VP XX )S END", "(S a (NP b) c)"),
        ("(S XX XX XX (NP XX )NP )S END", "(S a b c)"),
        ("(S (NP XX )NP )S END XX", "(S (NP a) b c)"),
        ("END", "a b c"),
    ],
)
def test_repairs(symbols, expected):
    for word in "abc":
        expected = expected.replace(word, f"(XX {word})")
    assert str(delinearise(symbols.split(), list("abc"))) == f"(TOP {expected})"


def test_any_symbols_are_repaired_into_a_tree_over_the_words():
    rng = random.Random(1)
    for _ in range(2000):
        words = list("abcde"[: rng.randint(1, 5)])
        tree = delinearise(rng.choices(SYMBOLS[1:], k=rng.randrange(14)), words)
        assert tree.words == words and read_tree(str(tree)) == tree


def spells_a_tree(symbols, length):
    written = [*(SYMBOLS[number] for number in symbols), END]
    return linearise(delinearise(written, ["word"] * length)) == written


def search(table, lengths, limit, **settings):
    """Over a model whose state is a hash of all it has written, so beams must not be mixed up."""

    def step(state, last):
        state = (7 * state + last) % table.shape[1]
        return state, jnp.asarray(table)[jnp.arange(len(lengths))[:, None], state]

    start, grammar = jnp.zeros((len(lengths), 1), int), Grammar.of(SYMBOLS)
    run = jax.jit(lambda n: beam_search(step, start, grammar, n, limit, **settings))
    best, scores = run(np.array(lengths))
    return [[number for number in row if number] for row in best.tolist()], scores


def chance(table, symbols):
    state, total = 0, 0.0
    for number in [*symbols, 0]:
        total, state = total + table[state, number], (7 * state + number) % len(table)
    return total


def random_model(rows, seed):
    return np.log(np.random.default_rng(seed).dirichlet([0.3] * 6, (rows, 101)), dtype="f4")


def test_a_wide_beam_finds_the_most_probable_tree():
    lengths, table = [1, 2, 3] * 8, random_model(24, 0)
    every = [each for size in range(7) for each in product(range(1, 6), repeat=size)]
    trees = {n: [s for s in every if s.count(1) == n and spells_a_tree(s, n)] for n in (1, 2, 3)}
    found, scores = search(table, lengths, 7, beam=128)
    for model, length, symbols, score in zip(table, lengths, found, scores, strict=True):
        assert tuple(symbols) == max(trees[length], key=lambda each: chance(model, each))
        assert score == pytest.approx(chance(model, symbols), rel=1e-5)


@pytest.mark.parametrize("beam", [1, 4])
def test_even_a_hostile_model_writes_trees(beam):
    lengths, table = [0, *range(1, 20)], random_model(20, 1)
    table[1::4, :, 2] = 0  # It would open brackets for ever.
    table[2::4, :, 1] = -np.inf
    table[3::4] = np.nan
    padding, *found = search(table, lengths, 30, beam=beam)[0]
    assert padding == [] and all(map(spells_a_tree, found, lengths[1:], strict=True))


def test_unmasked_a_beam_of_one_takes_the_likeliest_symbol_each_time():
    table = random_model(30, 2)
    found, _ = search(table, [3] * 30, 12, beam=1, masked=False)
    for model, symbols in zip(table, found, strict=True):
        state, greedy = 0, []
        while len(greedy) < 12 and (number := model[state].argmax()):
            state, greedy = (7 * state + number) % 101, [*greedy, number]
        assert symbols == greedy
