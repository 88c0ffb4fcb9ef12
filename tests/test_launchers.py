"""The launchers, with stand-ins for the programs that they call."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

from jaxparse.cli.arguments import parse_arguments
from jaxparse.training.recipe_files import load_recipe

SCRIPTS = Path(__file__).parents[1] / "scripts"
STAND_INS = {
    "python3": 'touch "$7/jaxparse-0-py3-none-any.whl"',
    "gcloud": 'echo "${@: -1}"',
    "srun": "printf '%q ' \"$@\"",
}


@pytest.mark.parametrize(
    ("command", "out", "checkpoints"),
    [
        ("launch_tpu.sh mine chart-minilm", "bucket/runs/mine", "gs://b/checkpoints"),
        ("launch_slurm.sh chart-minilm --out mine", "mine", None),
    ],
)
def test_a_launcher_hands_on_a_sound_command(tmp_path, command, out, checkpoints):
    for name, body in STAND_INS.items():
        (tmp_path / name).write_text(f"#!/usr/bin/env bash\n{body}\n")
        (tmp_path / name).chmod(0o755)
    script, *options = command.split()
    path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    printed = subprocess.check_output(
        [SCRIPTS / script, *options, "--data.train", "[a b.mrg, $c's.mrg]"],
        env=os.environ | {"PATH": path, "TPU": "t", "ZONE": "z", "BUCKET": "b"},
        text=True,
    )
    arguments = parse_arguments(shlex.split(printed.splitlines()[-1])[2:])
    recipe = load_recipe(arguments.recipe, arguments=arguments.overrides)
    assert (arguments.hosts, arguments.out, recipe.checkpoint_dir) == ("auto", out, checkpoints)
    assert recipe.data.train == ["a b.mrg", "$c's.mrg"]
