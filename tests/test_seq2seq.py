"""The sequence-to-sequence parser: its equations, its search settings, ensembles and pictures."""

import json
import pickle
from dataclasses import replace
from xml.etree import ElementTree

import jax
import numpy as np
import pytest
from examples import TINY_SEQ2SEQ, read_tree

import jaxparse
from jaxparse import JaxparseError, Parser, Sentence
from jaxparse.data.batching import stack
from jaxparse.parsers.seq2seq import Ensemble, Seq2seqParser
from jaxparse.syntax.linearisation import linearise
from jaxparse.training.recipe_files import load_recipe


@pytest.fixture(scope="module")
def folder(tmp_path_factory, toy_treebank):
    out = tmp_path_factory.mktemp("seq2seq")
    jaxparse.train("seq2seq", out, train=toy_treebank, **TINY_SEQ2SEQ)
    return out


@pytest.fixture(scope="module")
def parser(folder):
    return jaxparse.load(folder, precision="float32")


@pytest.fixture(scope="module")
def gold(toy_treebank):
    return jaxparse.read_treebank(toy_treebank)


def untrained(sentences, seed=0, **model):
    settings = TINY_SEQ2SEQ | {f"model.{name}": value for name, value in model.items()}
    family = Seq2seqParser.fit(load_recipe("seq2seq", settings).model, sentences, "float32")
    return Parser(family, family.init(jax.random.key(seed)))


def plain_chances(parser, sentence, written):
    """The paper's equations in numpy: each step's distribution, and its attention."""
    config, p = parser.family.config, jax.device_get(parser.params)
    batch, size = stack([parser.family.encode(sentence)], 1), len(sentence.words) + 2
    states = np.array(parser.family.model.encoder.apply({"params": p["encoder"]}, batch))[0, :size]

    def softmax(logits):
        return np.exp(logits) / np.exp(logits).sum()

    def lstm(cell, gates):
        write, forget, read, new = np.split(gates, 4)
        cell = cell / (1 + np.exp(-forget - 1)) + np.tanh(new) / (1 + np.exp(-write))
        return cell, np.tanh(cell) / (1 + np.exp(-read))

    way, order = ("backward", -1) if config.reverse else ("forward", 1)
    layers = []
    for own in (p[f"read_{index}"] for index in range(config.layers)):
        cell, outputs = 0, [np.zeros(config.dim)]
        for item in states[::order]:
            gates = item @ own[way]["kernel"] + outputs[-1] @ own[f"{way}_recurrent"]
            cell, hidden = lstm(cell, gates + own[way]["bias"])
            outputs.append(hidden)
        states = np.array(outputs[1:])[::order]
        layers.append((cell, hidden))
    output, chances, attention = np.zeros(config.dim), [], []
    for last in parser.family.symbols.numbers(["END", *written[:-1]]):
        vector = p["symbols"]["embedding"][last] * config.dim**0.5
        share = vector @ p["symbol_gates"]["kernel"] + p["symbol_gates"]["bias"]
        below = output if config.attention else []
        for index, (cell, hidden) in enumerate(layers):
            gates = np.r_[below, hidden] @ p[f"write_{index}"]
            layers[index] = lstm(cell, gates + p.get(f"write_{index}_bias", share))
            output = below = layers[index][1]
        if config.attention:
            keys = states[1:] @ p["keys"]["kernel"] + p["keys"]["bias"]
            logits = np.tanh(keys + output @ p["query"]) @ p["vector"]
            logits[written[: len(chances)].count("XX") :][:1] += config.next_word_bias
            attention.append(softmax(logits))
            output = np.tanh(np.r_[output, attention[-1] @ states[1:]] @ p["join"])
        logits = output @ p["readout"] + p["readout_bias"]
        chances.append(dict(zip(parser.family.symbols.items, softmax(logits), strict=True)))
    return chances, np.array(attention)


@pytest.mark.parametrize(
    "model",
    [
        {"layers": 3, "next_word_bias": 1},
        {"layers": 1, "attention": False, "reverse": False, "real_tags": True},
    ],
)
def test_the_loss_is_that_of_the_papers_equations(gold, model):
    fresh, sentence = untrained(gold, **model), gold[0]
    written = linearise(sentence.tree, real_tags=fresh.family.config.real_tags)
    chances, attention = plain_chances(fresh, sentence, written)
    batch = stack([fresh.family.encode_gold(sentence)], 2)
    losses = jax.jit(fresh.family.loss)(fresh.params, batch, None).metrics
    expected = -sum(np.log(step[symbol]) for step, symbol in zip(chances, written, strict=True))
    assert losses["symbol_loss"] == pytest.approx(expected, rel=1e-4)
    if not len(attention):
        (parsed,) = fresh.parse_tokens([sentence.words])
        assert linearise(parsed.tree, real_tags=True) == parsed.actions
        assert parsed.tags == parsed.tree.tags and "XX" not in parsed.tags


def test_it_learns_trees_and_tags(parser, gold):
    parsed = parser.parse_tokens([sentence.words for sentence in gold])
    assert parsed == gold
    assert parsed[0].actions == linearise(gold[0].tree) and parsed[0].repaired is None


def test_one_word_300_words_and_unknown_words_give_trees(parser):
    given = [["cat"], ["we", "saw", "the", "cat", "."] * 60, ["Ωμέγα", "(", "XX", "END", ")S"]]
    for words, parsed in zip(given, parser.parse_tokens(given), strict=True):
        assert parsed.tree.words == words and read_tree(str(parsed.tree)).spans == parsed.tree.spans
        assert linearise(parsed.tree) == parsed.actions  # Nothing was repaired.


def test_the_unmasked_search_counts_its_repairs(cli, folder, tmp_path):
    (tmp_path / "text").write_text("we saw the cat .\n\n. . . . . .\n")
    options = ["--input", "tokens", "--output", "json", "--beam", "1", "--no-masked"]
    result = cli("parse", tmp_path / "text", "--model", folder, *options)
    rows = list(map(json.loads, result.out.splitlines()))
    assert [row.get("repaired") for row in rows] == [False, None, True]
    assert read_tree(rows[2]["tree"]).words == ["."] * 6
    assert "repaired 1 of 2 outputs" in result.err
    assert "beam must be from 1" in cli("parse", "--text=a", "--model", folder, "--beam=0").err
    assert "no setting 'beam'" in cli("parse", "--text=a", "--beam=2").err


def test_an_ensemble_follows_the_mean_of_unlike_members(gold):
    other = [Sentence.from_tree(read_tree("(TOP (FRAG (NP (NN cat)) (ADVP (RB too))))"))]
    members = [untrained(gold, beam=1, masked=False), untrained(other, 1, layers=1, dim=8)]
    params = {str(number): member.params for number, member in enumerate(members)}
    params["1"]["readout"] *= 8  # Sure enough of itself to be heard.
    params["1"]["readout_bias"] = params["1"]["readout_bias"].at[:2].set(-9)
    (parsed,) = Parser(Ensemble([each.family for each in members]), params).stream(gold[:1])
    written = parsed.actions[:-1]
    first, second = (plain_chances(member, gold[0], written)[0] for member in members)
    assert {"(FRAG", "(ADVP", ")FRAG", ")ADVP"} & set(written)
    for symbol, one, two in zip(written, first, second, strict=True):
        assert symbol == max(one | two, key=lambda each: one.get(each, 0) + two.get(each, 0))


def test_ensembles_load_save_and_pickle(cli, folder, gold, tmp_path):
    ensemble = jaxparse.load([folder, folder], beam=2)
    ensemble.save(tmp_path)
    again = jaxparse.load(tmp_path, beam=1)
    assert [member.config.beam for member in again.family.members.values()] == [1, 1]
    assert pickle.loads(pickle.dumps(again)).parse_tokens([gold[0].words]) == gold[:1]
    command = ["parse", "--text", " ".join(gold[0].words), "--model", folder, "--model"]
    assert cli(*command, folder, "--beam=1").out == f"{gold[0].tree}\n"
    for stranger in ("en", "right"):
        assert f"{stranger}: is no single seq2seq model" in cli(*command, stranger).err
    family = ensemble.family.first
    config = replace(family.config, real_tags=True)
    tagging = Seq2seqParser(config, family.features, (family.labels, family.tags), None, "auto")
    with pytest.raises(JaxparseError, match="all write real tags"):
        Ensemble([family, tagging])


def test_the_attention_picture_holds_the_decoders_weights(cli, parser, folder, gold, tmp_path):
    (found,) = parser.attention(gold[0])
    assert (found.rows[:-1], found.columns) == (gold[0].words, linearise(gold[0].tree))
    expected = plain_chances(parser, gold[0], found.columns)[1]
    np.testing.assert_allclose(found.weights[0], expected.T, atol=1e-4)
    (tmp_path / "text").write_text("we saw <script>\n")
    command = ["draw", tmp_path / "text", "--input=tokens", "--attention", "--out"]
    assert cli(*command, tmp_path / "a.svg", "--model", folder).status == 0
    assert {"<script>", "END"} < {
        each.text for each in ElementTree.parse(tmp_path / "a.svg").iter()
    }
    assert "must end in .svg" in cli(*command, tmp_path / "a.html", "--model", folder).err
    assert "one trained --model" in cli(*command, tmp_path / "a.svg").err
    with pytest.raises(JaxparseError, match="has 401 words"):
        parser.attention(Sentence(["a"] * 401))
