"""Recipes, the batcher, the trainer and saved models."""

import json
import re
from itertools import islice

import datasets
import jax
import numpy as np
import pytest
from examples import (
    INPUTS,
    OPTIONS,
    RECIPE,
    TINY,
    metrics,
)
from families import TRAINED_FAMILIES, tiny_family

import jaxparse
from jaxparse import JaxparseError, Sentence
from jaxparse.data import corpus
from jaxparse.data.batching import Batcher, bucket, coarsen
from jaxparse.nn.pretrained import load_pretrained
from jaxparse.parsers import FAMILIES
from jaxparse.training import loop
from jaxparse.training.optimiser import rate_factor
from jaxparse.training.recipe import OptimiserConfig
from jaxparse.training.recipe_files import load_recipe, recipe_names


def f1(parser, path):
    gold = jaxparse.read_treebank(path)
    return parser.family.score(gold, list(parser.stream(gold)))["f1"]


def test_a_run_learns_and_logs_its_last_step(trained, toy_treebank):
    lines = metrics(trained)
    assert [line["step"] for line in lines] == [30, 60, 90, 100, 120, 150, 180, 200]
    assert {line["stage"] for line in lines} == {"train"}
    assert lines[-1]["loss"] < lines[0]["loss"] / 5
    best = max(line.get("dev_f1", 0) for line in lines)
    assert f1(jaxparse.load(trained), toy_treebank) == best > 95


@pytest.mark.parametrize(
    "encoder",
    [
        {"kind": "unfactored", "inputs": ["words", "tags"]},
        {"kind": "lstm", "inputs": ["chars"]},
        {"inputs": [], "pretrained": True, "tune": "all", "remat": True},
        {"inputs": [], "pretrained": True, "layers": 0, "lora_rank": 2},
    ],
    ids=["unfactored-tags", "lstm-chars", "bert-attention", "bert-lora"],
)
def test_every_encoder_learns_with_the_crf_loss(tmp_path, toy_treebank, checkpoint, encoder):
    if "pretrained" in encoder:
        encoder = encoder | {"pretrained": checkpoint}
    model = {"encoder": encoder, "loss": "crf"}
    parser = jaxparse.train(RECIPE, tmp_path, train=toy_treebank, **TINY, model=model)
    assert f1(parser, toy_treebank) > 95
    assert checkpoint not in (tmp_path / "model.json").read_text()
    if "tags" in encoder["inputs"]:
        with pytest.raises(JaxparseError, match="reads part-of-speech tags"):
            parser.parse_tokens([["we"]])
    if "pretrained" in encoder:
        before, after = load_pretrained(checkpoint).params, parser.params["encoder"]["bert"]
        same = np.array_equal(before["layer_0"]["qkv"]["kernel"], after["layer_0"]["qkv"]["kernel"])
        assert same == ("lora_rank" in encoder)


def test_minutes_become_a_recorded_step_count(tmp_path, toy_treebank):
    settings = TINY | {"max_steps": None, "max_minutes": 0.1}
    jaxparse.train(RECIPE, tmp_path, train=toy_treebank, **settings)
    first = metrics(tmp_path)
    jaxparse.train(RECIPE, tmp_path, train=toy_treebank, **settings)
    assert json.loads((tmp_path / "run.json").read_text())["steps"] == first[-1]["step"]
    assert metrics(tmp_path) == first


def test_a_stalled_run_halves_its_rate_then_stops(tmp_path, toy_treebank, monkeypatch):
    rates = []
    monkeypatch.setattr(
        loop, "rate_factor", lambda *given: rates.append(rate_factor(*given)) or 0.0
    )
    settings = TINY | {"eval_every": 1, "stop_after": 5}
    optimiser = {"schedule": "plateau", "patience": 2, "warmup_steps": 0}
    jaxparse.train(
        RECIPE, tmp_path, train=toy_treebank, dev=toy_treebank, optimiser=optimiser, **settings
    )
    assert rates == [1, 1, 1, 0.5, 0.5, 0.25]


def test_the_linear_schedule_fits_the_run():
    rates = [rate_factor(OptimiserConfig(), step, 10, 0) for step in range(10)]
    assert rates == [0.5, 1, *(left / 8 for left in range(8, 0, -1))]


def test_training_stops_at_a_bad_tree_unless_told_to_skip(cli, tmp_path):
    command = ["train", RECIPE, "--out", tmp_path, *OPTIONS, "--max_steps=1", "--data.train"]
    assert "holds no sentences" in cli(*command, INPUTS / "text/empty.txt").err
    stopped = cli(*command, INPUTS / "trees/bad-unclosed.mrg")
    assert stopped.status == 1
    assert "bad-unclosed.mrg, line 2" in stopped.err
    skipped = cli(*command, INPUTS / "trees/bad-unclosed.mrg", "--data.skip_bad")
    assert skipped.status == 0
    assert re.search(r"skipped 1 malformed.*\n.*line 2: .*missing", skipped.err)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["chart-none"], "one of arc-standard, "),
        ([RECIPE], "no training data"),
        ([RECIPE, "--max_stepz", "3"], "max_stepz"),
        ([RECIPE, "--max_steps", "0"], "max_steps must be above 0"),
        ([RECIPE, "--model.loss", "hinge"], "hinge"),
        ([RECIPE, "--model.encoder.dim", "30"], "multiple of 4"),
    ],
)
def test_bad_settings_get_a_message(cli, tmp_path, arguments, message):
    result = cli("train", *arguments, "--out", tmp_path)
    assert result.status == 1
    assert message in result.err


@pytest.mark.parametrize("name", recipe_names())
def test_listed_settings_read_back_as_the_same_recipe(cli, tmp_path, name):
    (tmp_path / "copy.yaml").write_text(cli("train", name, "--settings").out)
    assert load_recipe(tmp_path / "copy.yaml") == load_recipe(name)
    assert load_recipe(name).data.train is None


def test_every_kind_of_source_gives_the_same_corpus(toy_treebank):
    expected, lines = jaxparse.read_treebank(toy_treebank), toy_treebank.read_text().splitlines()
    table = datasets.Dataset.from_dict({"tree": lines})
    trees = [sentence.tree for sentence in expected]
    for source in (toy_treebank, expected, trees, lines, table, corpus.load_corpus(lines)):
        assert corpus.sentences(corpus.load_corpus(source)) == expected
    with pytest.raises(JaxparseError, match="sentence 1: expected a tree"):
        corpus.load_corpus([Sentence(["bare"])])


def test_an_epoch_holds_each_example_once_and_resumes_anywhere():
    examples = [{"id": np.array(n), "words": np.zeros(bucket(n + 2))} for n in range(1, 61)]
    batcher = Batcher(examples, lambda example: len(example["words"]), 100, multiple=2)
    size = len(batcher)
    batches = [batch["id"].tolist() for batch in islice(batcher.shuffled(7), 2 * size)]
    resumed = [batch["id"].tolist() for batch in islice(batcher.shuffled(7, size - 2), 5)]
    assert sorted(n for batch in batches[size:] for n in batch if n) == list(range(1, 61))
    assert batches[:size] != batches[size:]
    assert resumed == batches[size - 2 : size + 3]
    assert all(len(batch) % 2 == 0 for batch in batches)
    assert len({batch["words"].shape for _, batch in batcher.in_order()}) <= 10


def test_coarsening_merges_the_cheapest_buckets_and_only_adds_zeros():
    examples = [{"words": np.ones(size)} for size in [8] * 50 + [12] * 2 + [16] * 9 + [64]]
    merged = coarsen(examples, lambda example: len(example["words"]), 3)
    assert [len(example["words"]) for example in merged] == [8] * 50 + [16] * 11 + [64]
    assert merged[50]["words"].tolist() == [1] * 12 + [0] * 4


@pytest.mark.parametrize("name", TRAINED_FAMILIES)
def test_family_contract(name, tmp_path):
    """Losses add up over rows, padding adds nothing, and the JSON form rebuilds the family."""
    family, params, (*sentences, long) = tiny_family(name, tmp_path)
    for objective in family.objectives.values():
        batcher = Batcher([objective.encode(s) for s in sentences], family.cost, 64)
        whole, *parts = (
            jax.jit(objective.loss)(params, batcher.stack(np.array(rows), 4), None)
            for rows in ([0, 1, 2, 3], [0], [1, 2, 3])
        )
        assert whole.total == pytest.approx(sum(float(part.total) for part in parts), rel=1e-5)
        assert whole.count == sum(part.count for part in parts)
        wider = coarsen([*batcher.examples, objective.encode(long)], family.cost, 1)
        batch = Batcher(wider, family.cost, 64).stack(np.arange(4), 4)
        assert jax.jit(objective.loss)(params, batch, None).total == pytest.approx(
            float(whole.total), rel=1e-5
        )
    copy = FAMILIES[name].from_json(json.loads(json.dumps(family.to_json())), "float32")
    first, second = (list(jaxparse.Parser(f, params).stream(sentences)) for f in (family, copy))
    assert first == second
    assert [sentence.words for sentence in first] == [sentence.words for sentence in sentences]


def test_int8_weights_are_within_half_a_step(trained, tmp_path):
    parser = jaxparse.load(trained)
    large = np.random.default_rng(0).normal(size=(64, 64)).astype(np.float32)
    parser.params = parser.params | {"extra": {"kernel": large}}
    parser.save(tmp_path, int8=True)
    error = np.abs(jaxparse.load(tmp_path).params["extra"]["kernel"] - large)
    assert 0 < error.max() <= np.abs(large).max() / 253


@pytest.mark.parametrize(
    "name",
    [
        "masc/dev.mrg.gz",
        pytest.param("craft/dev.mrg.gz", marks=pytest.mark.slow),
        pytest.param("ptb-sample/dev.mrg", marks=pytest.mark.slow),
        pytest.param("gum-auto/open-dev.mrg", marks=pytest.mark.slow),
        pytest.param("keyaki-ja/dev.psd", marks=pytest.mark.slow),
    ],
)
def test_every_real_treebank_trains_and_scores_unedited(cli, data, tmp_path, name):
    path = data / "constituency" / name
    options = ["--data.train", path, "--data.skip_bad", *OPTIONS, "--max_steps=1"]
    options += ["--model.encoder.inputs=[words]"]
    assert cli("train", RECIPE, "--out", tmp_path, *options).status == 0
    assert np.isfinite(metrics(tmp_path)[-1]["loss"])
    assert json.loads(cli("evaluate", path, path, "--skip_bad", "--json").out)["f1"] == 100
