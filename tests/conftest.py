import os
import random
from pathlib import Path
from typing import NamedTuple

import pytest
from examples import TINY, toy_trees, write_checkpoint

import jaxparse
from jaxparse.cli import main
from jaxparse.cli.compile_cache import enable_compile_cache


@pytest.fixture(scope="session", autouse=True)
def private_compile_cache(tmp_path_factory):
    """One for this run of the tests, which its workers share."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
    os.environ["XDG_CACHE_HOME"] = str(folder / "cache")


@pytest.fixture(scope="session")
def data():
    """The folder of real treebanks."""
    if not os.environ.get("JAXPARSE_DATA"):
        pytest.skip("set JAXPARSE_DATA to the folder of real treebanks")
    return Path(os.environ["JAXPARSE_DATA"])


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Runs a command in this process."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def toy_treebank(tmp_path_factory):
    path = tmp_path_factory.mktemp("toy") / "toy.mrg"
    path.write_text("\n".join(toy_trees(random.Random(0), 64)) + "\n")
    return path


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """A tiny random BERT that reads 16 pieces at once."""
    return write_checkpoint(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="session")
def trained(tmp_path_factory, toy_treebank):
    """The folder of a finished run on the toy treebank."""
    out = tmp_path_factory.mktemp("run")
    jaxparse.train("chart-kitaev-small", out, train=toy_treebank, dev=toy_treebank, **TINY)
    return out


@pytest.fixture(scope="session")
def english():
    enable_compile_cache()
    return jaxparse.load("en")
