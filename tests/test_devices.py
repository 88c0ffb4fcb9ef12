"""Several devices and several hosts give what one gives, and every step lowers for accelerators."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import jax
import numpy as np
import pytest
import yaml
from examples import OPTIONS, RECIPE, TINY, metrics, start, wait_for, write_checkpoint
from families import gold_sentences

from jaxparse.data.batching import stack
from jaxparse.parsers import FAMILIES
from jaxparse.training.optimiser import make_optimiser
from jaxparse.training.recipe_files import load_recipe, recipe_names, stages_of
from jaxparse.training.step import TrainState, train_step


def losses(folder):
    return [line["loss"] for line in metrics(folder)]


@pytest.mark.slow
def test_eight_devices_give_every_objective_the_loss_of_one_with_dropout(tmp_path):
    result = subprocess.run(
        [sys.executable, Path(__file__).with_name("families.py"), tmp_path],
        env=os.environ | {"JAX_NUM_CPU_DEVICES": "8", "JAX_PLATFORMS": "cpu"},
        capture_output=True,
    )
    assert result.returncode == 0, result.stderr.decode()
    for name, (other_key, one, eight) in json.loads(result.stdout).items():
        assert eight == pytest.approx(one, rel=1e-5), name
        assert other_key != one, name


def test_a_run_moves_to_eight_shards_and_back_with_the_same_losses(
    cli, trained, toy_treebank, tmp_path
):
    command = ["train", RECIPE, "--data.train", toy_treebank, "--data.dev", toy_treebank, *OPTIONS]
    one, moved = (shutil.copytree(trained, tmp_path / name) for name in ("one", "moved"))
    assert cli(*command, "--max_steps=205", "--out", one).status == 0
    options = "--max_steps=205", "--mesh.shards=all", "--out", moved
    _, log = start(*command, *options, devices=8).communicate()
    assert "resuming from step 200" in log and "on 8 cpu device(s)" in log
    for out in (one, moved):
        assert cli(*command, "--max_steps=210", "--out", out).status == 0
    assert losses(moved) == pytest.approx(losses(one), rel=1e-3)
    assert "3 shards do not divide" in cli(*command, "--mesh.shards=3", "--out", one).err


def test_two_hosts_outlive_the_loss_of_one_and_match_a_single_device(cli, toy_treebank, tmp_path):
    stages = {"teacher": {}, "label": {"kind": "annotate", "start_from": "teacher"}}
    recipe = TINY | {"stages": stages, "model.encoder.inputs": ["words"], "max_steps": 200}
    recipe |= {"log_every": 1, "checkpoint_every": 100}
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe, sort_keys=False))
    command = ["train", tmp_path / "recipe.yaml", "--data.train", toy_treebank]
    command += ["--data.dev", toy_treebank, "--out"]
    one, two = tmp_path / "one", tmp_path / "two"

    def hosts():
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        options = two, "--mesh.shards=all", "--hosts=2", "--coordinator", address
        return [start(*command, *options, "--host", host, devices=2) for host in (0, 1)]

    lead, other = hosts()
    wait_for((two / "teacher/checkpoints/100").exists, other)
    other.kill()
    other.communicate()
    _, log = lead.communicate(timeout=200)
    assert "resume" in log or lead.returncode == -signal.SIGABRT  # JAX's doing, if it was saving.

    lead, other = hosts()
    logs = [host.communicate(timeout=200)[1] for host in (lead, other)]
    assert (lead.returncode, other.returncode) == (0, 0), logs
    assert "resuming from step" in logs[0] and "on 4 cpu device(s)" in logs[0]
    assert "jaxparse:" not in logs[1]
    assert cli(*command, one).status == 0
    assert [line["step"] for line in metrics(two)] == list(range(1, 201))
    assert losses(two)[:40] == pytest.approx(losses(one)[:40], rel=1e-3)
    teacher = cli("parse", toy_treebank, "--model", two).out
    labelled = (two / "label/trees.mrg").read_text()
    assert labelled.count("\n") == 64 and labelled == teacher


def test_bad_host_options_get_a_message(cli, tmp_path):
    assert "--hosts N with --host" in cli("train", RECIPE, "--out", tmp_path, "--hosts=2").err


@pytest.fixture(scope="module")
def lowered():
    """The kinds of step that have been lowered, which recipes share."""
    return set()


@pytest.mark.parametrize("name", recipe_names())
def test_every_step_lowers_for_tpu_and_cuda_with_no_host_callback(name, tmp_path, lowered):
    recipe, checkpoint = load_recipe(name), write_checkpoint(tmp_path, positions=32)
    for stage in stages_of(recipe).values() or [recipe]:
        model = shallow(stage.model, checkpoint)
        kind = repr((stage.family, stage.objective, model)).replace(checkpoint, "")
        if (
            stage.kind != "train"
            or (kind := re.sub(r"=[1-9]\d*|=0\.\d*[1-9]", "", kind)) in lowered
        ):
            continue
        family = FAMILIES[stage.family].fit(model, gold_sentences(), "bfloat16")
        objective = family.objectives[stage.objective]
        optimiser = make_optimiser(stage.optimiser, family.role)
        create = partial(TrainState.create, role=family.role, optimiser=optimiser, seed=0)
        state = jax.eval_shape(create, jax.eval_shape(family.init, jax.random.key(0)))
        batch = stack(objective.examples(gold_sentences()[:2], 0)[:1], 2)
        step = jax.jit(partial(train_step, objective.loss, optimiser))
        program = jax.export.export(step, platforms=["tpu", "cuda"])(state, batch, np.float32(1))
        assert not re.search(r"@\w*callback|stablehlo\.(send|recv)", program.mlir_module())
        lowered.add(kind)


def shallow(settings, checkpoint):
    """The settings with at most two layers, over a tiny checkpoint if they name one."""
    changes = {}
    for name, value in vars(settings).items():
        if name == "encoder":
            changes[name] = shallow(value, checkpoint)
        elif value and name in ("layers", "pretrained", "vectors"):
            changes[name] = min(value, 2) if name == "layers" else checkpoint
    return replace(settings, **changes)
