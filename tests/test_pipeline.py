"""Recipes with stages, from plain text to a student parser, and sweeps."""

import json
import random
import shutil

import datasets
import numpy as np
import pytest
import yaml
from examples import TINY, metrics, read_tree, toy_trees, write_checkpoint

import jaxparse
from jaxparse import JaxparseError
from jaxparse.data.sources import read_text
from jaxparse.io.treebank import TreebankReader
from jaxparse.training.recipe_files import load_recipe, stages_of

STUDENT = {name: value for name, value in TINY.items() if name.startswith("model.")}


@pytest.fixture(scope="module")
def command(tmp_path_factory, toy_treebank):
    """The arguments of a four-stage run, but for `--out`."""
    folder = tmp_path_factory.mktemp("pipeline")
    lines = [" ".join(read_tree(tree).words) for tree in toy_trees(random.Random(1), 64)]
    (folder / "text.txt").write_text("\r\n\r\n".join(lines), "utf-8-sig")
    encoder = {"pretrained": write_checkpoint(folder, positions=24), "dropout": 0}
    recipe = {
        "family": "tests",
        "model": {"encoder": encoder, "chunk": 64, "gradient_tests": 4, "group": 1},
        "optimiser": {"learning_rate": 0.02, "pretrained_rate": 0.02},
        "data": {"dev_sentences": 4},
        "precision": "float32",
        "batch_sentences": 8,
        "log_every": 50,
        "stages": {
            "judge": {"objective": "real_fake", "max_steps": 150},
            "refine": {"objective": "refine", "start_from": "judge", "max_steps": 2},
            "label": {"kind": "annotate", "start_from": "refine"},
            "student": {
                **STUDENT,
                "family": "chart",
                "model.encoder.inputs": ["words"],
                "data.from_stage": "label",
                "max_steps": 3,
            },
        },
    }
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe, sort_keys=False))
    data = ["--data.train", folder / "text.txt", "--data.dev", toy_treebank]
    return ["train", *map(str, [folder / "recipe.yaml", *data])]


@pytest.fixture(scope="module")
def finished(tmp_path_factory, command):
    out = tmp_path_factory.mktemp("stages")
    assert jaxparse.cli.main([*command, "--out", str(out)]) == 0
    return out


def test_stages_run_in_order_and_the_last_model_stands_for_the_run(finished):
    lines = metrics(finished)
    steps = [("judge", 50), ("judge", 100), ("judge", 150), ("refine", 2), ("student", 3)]
    assert [(line["stage"], line["step"]) for line in lines] == steps
    assert lines[2]["loss"] < lines[0]["loss"] and "dev_sentence_f1" in lines[3]
    real, fake = jaxparse.load(finished / "judge").grammaticality(
        ["we saw the cat", "cat the we saw"]
    )
    assert real > fake
    labelled = jaxparse.read_treebank(finished / "label/trees.mrg")
    assert len(labelled) == 64
    assert jaxparse.load(finished).family.name == "chart"


def test_a_pipeline_killed_while_annotating_resumes_to_the_same_bytes(
    cli, command, finished, tmp_path
):
    out = shutil.copytree(finished, tmp_path / "run")
    shutil.rmtree(out / "student")
    (out / "label/trees.mrg").write_bytes((finished / "label/trees.mrg").read_bytes()[:1000])
    assert cli(*command, "--out", out).status == 0
    for name in ("label/trees.mrg", "metrics.jsonl", "model.safetensors"):
        assert (out / name).read_bytes() == (finished / name).read_bytes()


def test_a_stage_refuses_to_resume_from_other_starting_weights(cli, command, finished, tmp_path):
    out = shutil.copytree(finished, tmp_path / "run")
    result = cli(*command, "--out", out, "--stages.judge.max_steps", 151)
    assert result.status == 1 and "starting model's data differ" in result.err


def test_a_sweep_tabulates_its_seeds(cli, toy_treebank, tmp_path):
    options = [f"--{name}={value}" for name, value in (TINY | {"max_steps": 5}).items()]
    data = ["--data.train", toy_treebank, "--data.dev", toy_treebank]
    result = cli(
        "sweep", "chart-kitaev-small", "--seeds", "1,4", "--out", tmp_path, *data, *options
    )
    scores = [metrics(tmp_path / f"seed-{seed}")[-1]["dev_f1"] for seed in (1, 4)]
    table = json.loads((tmp_path / "sweep.json").read_text())
    found = [table[row]["dev_f1"] for row in ("mean", "deviation", "max")]
    assert found == pytest.approx([np.mean(scores), np.std(scores, ddof=1), max(scores)])
    assert scores[0] != scores[1] and f"{max(scores):.3f}" in result.out
    assert "like 0,1,2,3" in cli("sweep", "tests-cpu", "--seeds", "1,x", "--out", tmp_path).err


def test_the_callers_settings_beat_a_stages_and_minutes_are_shared_out():
    arguments = ["--max_minutes", "30", "--log_every=7", "--stages.refine.log_every", "3"]
    first, *_, last = stages = stages_of(load_recipe("tests-paper", arguments=arguments)).values()
    assert sum(stage.max_minutes for stage in stages) == pytest.approx(30)
    assert (first.log_every, last.log_every) == (7, 3)
    with pytest.raises(JaxparseError, match=r"stages \(real-fake, refine\)"):
        load_recipe("tests-paper", {"stages.refin.seed": 1})
    with pytest.raises(JaxparseError, match=r"stage refine.*sed"):
        load_recipe("tests-paper", {"stages.refine.sed": 1})


def test_every_kind_of_text_gives_the_same_words(tmp_path):
    words, tree = ["We", "do", "n't", "."], "(S (PRP We) (VP (VBP do) (RB n't)) (. .))"
    for name, text in {"a.txt": "We don't.", "b.txt": " ".join(words), "c.txt": tree}.items():
        (tmp_path / name).write_text(f"\n{text}\n")
    table = datasets.Dataset.from_dict({"text": ["We don't."]})
    for source in (*tmp_path.iterdir(), table, [words], [tree], iter([read_tree(tree)])):
        found = read_text(source, None, TreebankReader("given"))
        assert [sentence.words for sentence in found if sentence.words] == [words]
