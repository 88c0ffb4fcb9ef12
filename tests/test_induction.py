"""Parsers from plain text: grammars, their average, a student, and RNNGs on the induced trees."""

import random
from itertools import product
from operator import eq

import jax
import numpy as np
import pytest
import yaml
from examples import TINY_PCFG, TINY_RNNG, read_tree, toy_trees

import jaxparse
from jaxparse.cli import main
from jaxparse.data.batching import stack
from jaxparse.metrics.unlabelled import summarise
from jaxparse.parsers.induction import given_spans
from jaxparse.parsers.pcfg import PcfgConfig, PcfgParser
from jaxparse.runtime.likelihood import GenerativeParser
from jaxparse.runtime.saved import SHIPPED
from jaxparse.syntax import Sentence
from jaxparse.syntax.punctuation import break_penalties, word_places
from jaxparse.training.recipe_files import load_recipe, stages_of


@pytest.fixture(scope="module")
def command(tmp_path_factory, checkpoint):
    """The arguments of a small run with every kind of stage that `unsupervised-best` has."""
    folder = tmp_path_factory.mktemp("induction")
    lines = [" ".join(read_tree(tree).words) for tree in toy_trees(random.Random(1), 64)]
    (folder / "text.txt").write_text("\n".join([*lines, "Hm", "? !"]))
    rnng = {"family": "rnng", "model": TINY_RNNG | {"layers": 1, "dropout": 0, "samples": 2}}
    encoder = {"pretrained": checkpoint, "layers": 0, "lora_rank": 4}
    voters = {"parsers": ["grammar"] * 3, "soft": True, "punctuation": 0.5}
    stages = {
        "grammar": {"family": "pcfg", "objective": "likelihood", "model": TINY_PCFG | {"rank": 6}},
        "average": {"kind": "annotate", "start_from": "right", "average": voters},
        "rnng": rnng | {"data.from_stage": "average"},
        "urnng": rnng | {"objective": "unsupervised", "start_from": "rnng", "max_steps": 10},
        "student": {"data.from_stage": "average"},
    }
    recipe = {"family": "spans", "model": {"encoder": encoder, "span_hidden": 16}, "stages": stages}
    recipe |= {"optimiser": {"learning_rate": 0.01, "pretrained_rate": 0.01}, "max_steps": 200}
    recipe |= {"precision": "float32", "batch_sentences": 16}
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe, sort_keys=False))
    arguments = folder / "recipe.yaml", "--data.train", folder / "text.txt", "--out", folder / "run"
    assert main(["train", *map(str, arguments)]) == 0
    return arguments


def test_students_learn_the_average_and_the_run_resumes(command, cli):
    out = command[-1]
    average = jaxparse.read_treebank(out / "average/trees.mrg")
    grammar = list(jaxparse.load(out / "grammar").stream(average))
    votes = jaxparse.load("right").stream(average), *[grammar] * 3
    assert [s.tree for s in average] == [s.tree for s in jaxparse.average(*votes, soft=True)]
    for model in (out / "rnng", out):
        found = map(given_spans, jaxparse.load(model).stream(average))
        assert sum(map(eq, found, map(given_spans, average), strict=True)) > 0.9 * len(average)
    before = (out / "model.safetensors").read_bytes()
    assert cli("train", *command).status == 0
    assert (out / "model.safetensors").read_bytes() == before


def test_language_models_prefer_the_grammar_and_parse_anything(command):
    good, bad = ["the cat saw a dog", "we fed you"], ["cat the a saw dog", "we you fed"]
    awkward = [["?", "!"], ["Hm"], ["(", "we", ",", "ZOË", "3.5", ")"], []]
    for stage in ("grammar", "urnng"):
        parser = jaxparse.load(command[-1] / stage)
        assert parser.perplexity(good, samples=8) < 5 < parser.perplexity(bad, samples=8)
        for words, parsed in zip(awkward[:3], parser.parse_tokens(awkward), strict=False):
            assert read_tree(str(parsed.tree)).words == words
            assert len(parsed.span_scores) == max(len(word_places(words)) - 1, 1)
    with pytest.raises(jaxparse.JaxparseError, match="two words or more"):
        parser.perplexity(["Hm."])


def test_a_grammar_shares_out_its_probability_and_the_compound_bound_holds():
    sentences = [Sentence(list(pair)) for pair in product(["a", "b", "\n?", "\n>"], repeat=2)]
    config = PcfgConfig(**TINY_PCFG, latent=2, vocabulary=2)
    family = PcfgParser.fit(config, [Sentence(["a", "b"])], "float32")
    params, batch = family.init(jax.random.key(0)), stack([*map(family.encode, sentences)], 16)
    latent, numbers = jax.numpy.ones((16, 2)), jax.numpy.asarray(batch["words"])
    grammar = jax.jit(
        lambda: family.model.apply({"params": params}, numbers, latent, method="grammar")
    )
    roots, rules, words = map(np.exp, grammar())
    np.testing.assert_allclose([roots.sum(1), rules.sum((2, 3))[:, 0]], 1, rtol=1e-5)
    np.testing.assert_allclose(words[:4, 1].sum(0), 1, rtol=1e-5)

    loss = jax.jit(family.loss)
    bound = np.mean([loss(params, batch, jax.random.key(seed)).total for seed in range(100)])
    estimate = 48 * np.log(GenerativeParser(family, params).perplexity(sentences, samples=100))
    assert bound - loss(params, batch, None).metrics["kl"] - 2 < estimate < bound


def test_the_punctuation_prior_spares_spans_that_end_at_a_break():
    penalties = break_penalties(["In", "May", ",", "“", "we", "left", "”", "-", "home", "."], 8)
    costs = {(i, j): penalties[i, j] for i in range(5) for j in range(i + 1, 6) if penalties[i, j]}
    assert costs == pytest.approx({(0, 3): 1, (0, 4): 1, (1, 3): 1.3, (1, 4): 1.3, (1, 5): 0.3})


def test_the_shipped_student_is_small_and_beats_the_tests(data):
    pytest.importorskip("transformers", reason="downloads an encoder, like the `oracle` tests")
    assert sum(path.stat().st_size for path in (SHIPPED / "en-unsup").iterdir()) < 4e6
    gold = jaxparse.read_treebank(data / "constituency/ptb-sample/dev.mrg")
    gold = [sentence for sentence in gold if 22 < len(sentence.words) <= 28]
    assert summarise(gold, jaxparse.load("en-unsup").stream(gold))["sentence_f1"] > 65.9


def test_unsupervised_best_reads_no_given_tree():
    for stage in stages_of(load_recipe("unsupervised-best")).values():
        family = jaxparse.parsers.FAMILIES[stage.family]
        assert not family.supervised
        if stage.kind == "train" and family.reads_trees(stage.objective):
            assert stage.data.from_stage
            assert not stage.data.weights
