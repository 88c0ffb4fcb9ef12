"""Runs that are killed, stopped, starved or changed, and stored data that must keep opening."""

import json
import resource
import shutil
import signal
import struct
from pathlib import Path

import huggingface_hub
import jax
import numpy as np
import pytest
from examples import OPTIONS, RECIPE, TINY, metrics, start, wait_for, write_checkpoint
from safetensors.numpy import load_file, save_file
from tensorboardX.proto.event_pb2 import Event

import jaxparse
from jaxparse import JaxparseError
from jaxparse.runtime.saved import FORMAT_VERSION
from jaxparse.training import loop
from jaxparse.training.optimiser import rate_factor

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def command(toy_treebank, tmp_path):
    """That of the run `trained`, into a new folder."""
    data = "--data.train", toy_treebank, "--data.dev", toy_treebank
    return "train", RECIPE, *data, *OPTIONS, "--out", tmp_path


def same_bytes(first, second):
    names = "metrics.jsonl", "model.safetensors"
    return all((first / name).read_bytes() == (second / name).read_bytes() for name in names)


def checkpoints(folder):
    return sorted(int(path.name) for path in folder.iterdir() if path.name.isdecimal())


def at_step(monkeypatch, wanted, action):
    """Acts before an update. What the action returns, if anything, scales that update."""

    def rate(config, step, *rest):
        return (step == wanted and action()) or rate_factor(config, step, *rest)

    monkeypatch.setattr(loop, "rate_factor", rate)


def test_kills_and_signals_leave_the_same_bytes(cli, command, trained, tmp_path, monkeypatch):
    process = start(*command)
    wait_for(lambda: (tmp_path / "run.json").exists(), process)
    assert "another process is running in this folder" in cli(*command).err
    wait_for(lambda: any(tmp_path.glob("checkpoints/100*tmp*")), process)
    process.kill()
    process.communicate()
    assert checkpoints(tmp_path / "checkpoints")[-1] in (50, 100)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    with monkeypatch.context() as patch:
        at_step(patch, 110, lambda: signal.raise_signal(signal.SIGINT))
        assert cli(*command).status == 130
    assert checkpoints(tmp_path / "checkpoints") == [111]
    seen, before = [], signal.signal(signal.SIGTERM, lambda number, _: seen.append(number))
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="143"):
        at_step(patch, 130, lambda: signal.raise_signal(signal.SIGTERM))
        cli(*command)
    signal.signal(signal.SIGTERM, before)
    assert (seen, checkpoints(tmp_path / "checkpoints")) == ([signal.SIGTERM], [131])

    assert "resuming from step 131" in cli(*command).err
    assert same_bytes(tmp_path, trained)


@pytest.mark.parametrize(
    ("step", "message"),
    [(60, "the loss is nan at step 62"), (99, "the weights are not finite at step 100")],
)
def test_what_is_not_finite_replaces_no_checkpoint(
    cli, command, tmp_path, monkeypatch, step, message
):
    at_step(monkeypatch, step, lambda: np.nan)
    result = cli(*command)
    assert result.status == 1 and message in result.err
    assert checkpoints(tmp_path / "checkpoints") == [50]
    assert not (tmp_path / "model.json").exists()


def test_a_full_disk_stops_the_run_and_loses_nothing(cli, command, trained, tmp_path, monkeypatch):
    """A cap on the size of files stands in for the disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for step, message in [
        (90, "File too large; what the run had saved"),
        (140, "last one is intact"),
    ]:
        with monkeypatch.context() as patch:
            at_step(
                patch, step, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20000, limits[1]))
            )
            try:
                result = cli(*command, "--max_steps=200")
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert result.status == 1 and message in result.err
    assert checkpoints(tmp_path / "checkpoints") == [100]
    assert cli(*command).status == 0
    assert same_bytes(tmp_path, trained)


def test_checkpoints_elsewhere_and_tensorboard_follow_a_resumed_run(
    cli, command, tmp_path, tmp_path_factory
):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    options = "--checkpoint_dir", elsewhere, "--tensorboard"
    assert cli(*command, *options, "--max_steps=40").status == 0
    assert "resuming from step 40" in cli(*command, *options, "--max_steps=70").err
    assert [checkpoints(folder) for folder in elsewhere.iterdir()] == [[70]]
    assert not (tmp_path / "checkpoints").exists()

    (stored,), logged = map(Path.read_bytes, (tmp_path / "tensorboard").iterdir()), {}
    while stored:  # A record is its length, a checksum, an event and another checksum.
        (size,) = struct.unpack_from("<Q", stored)
        event, stored = Event.FromString(stored[12 : 12 + size]), stored[16 + size :]
        logged |= {(event.step, each.tag): each.simple_value for each in event.summary.value}
    lines = metrics(tmp_path)
    expected = {(line["step"], name): line[name] for line in lines for name in list(line)[2:]}
    assert logged == pytest.approx(expected)
    assert "mount the bucket" in cli(*command, "--out", "gs://bucket/run").err


def test_another_recipe_treebank_or_encoder_does_not_overwrite_a_run(
    trained, toy_treebank, tmp_path
):
    with pytest.raises(JaxparseError, match="seed was 0 and is now 1; the dev data differ"):
        jaxparse.train(RECIPE, trained, train=toy_treebank, seed=1, **TINY)
    encoder = {"pretrained": write_checkpoint(tmp_path), "inputs": [], "layers": 0}
    settings = TINY | {"max_steps": 1, "model": {"encoder": encoder}, "train": toy_treebank}
    jaxparse.train(RECIPE, tmp_path / "run", **settings)
    record = json.loads((tmp_path / "run/run.json").read_text())
    assert record["versions"]["jax"] == jax.__version__
    write_checkpoint(tmp_path, layers=2)
    with pytest.raises(JaxparseError, match=r"revision of model\.encoder\.pretrained was 'sha256:"):
        jaxparse.train(RECIPE, tmp_path / "run", **settings)


def test_damaged_and_newer_models_and_runs_get_a_message(cli, command, trained, tmp_path):
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    for path in tmp_path.glob("checkpoints/*/state/**/d/*"):
        path.write_bytes(path.read_bytes()[:99])
    assert "the checkpoint of step 200 is damaged" in cli(*command).err
    for text, message in [('{"format_version": 99}', "format 99"), ('{"form', "is damaged")]:
        (tmp_path / "run.json").write_text(text)
        assert message in cli(*command).err

    weights = tmp_path / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:999])
    assert "the saved model is damaged" in cli("parse", "--text=we", "--model", tmp_path).err
    save_file(dict(list(load_file(trained / weights.name).items())[1:]), weights)
    assert "do not fit" in cli("parse", "--text=we", "--model", tmp_path).err
    (tmp_path / "model.json").write_text('{"format_version": 99}')
    assert "format 99" in cli("parse", "--text=we", "--model", tmp_path).err


@pytest.mark.parametrize(
    ("error", "message"),
    [("LocalEntryNotFoundError", "the hub cannot be reached"), ("EntryNotFoundError", "no such")],
)
def test_a_model_that_cannot_be_had_gets_a_message(monkeypatch, error, message):
    def fail(*_):
        raise getattr(huggingface_hub.errors, error)("?")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", fail)
    with pytest.raises(JaxparseError, match=message):
        jaxparse.load("owner/name")
    with pytest.raises(JaxparseError, match=r"no such model; give a shipped name \(en"):
        jaxparse.load("english")


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_each_released_format_opens_and_resumes(cli, tmp_path, version):
    out, trees = shutil.copytree(STORED / str(version), tmp_path / "run"), STORED / "trees.mrg"
    assert cli("parse", trees, "--model", out).out == trees.read_text()
    result = cli(
        "train", STORED / "recipe.yaml", "--data.train", trees, "--out", out, "--max_steps=101"
    )
    assert "resuming from step 100" in result.err
    before, after = (line["loss"] for line in metrics(out)[-2:])
    assert after < 2 * before < metrics(out)[0]["loss"]
