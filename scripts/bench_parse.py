"""Times parsing a treebank, file in and file out, beside SuPar with the same encoder.

    python scripts/bench_parse.py TEST.mrg --supar_python .venv-bench/bin/python --train TRAIN.mrg

The headline has both models loaded and warm. The other lines time what else users call.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import jaxparse
from jaxparse.io.formats import to_brackets


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def write_trees(sentences: list[jaxparse.Sentence], path: Path) -> Path:
    text = "".join(to_brackets(sentence) + "\n" for sentence in sentences)
    # SuPar reads through nltk, which takes a backslash for an escape.
    path.write_text(text.replace("\\", "/"), "utf-8")
    return path


def time_command(folder: Path, *arguments: object) -> str:
    """Runs `jaxparse parse` with an empty compile cache, then with a full one."""
    command = [sys.executable, "-m", "jaxparse", "parse", *map(str, arguments)]
    environment = os.environ | {"XDG_CACHE_HOME": tempfile.mkdtemp(dir=folder)}
    cold, warm = (
        seconds(lambda: subprocess.run(command, env=environment, capture_output=True, check=True))
        for _ in range(2)
    )
    return f"{cold:.1f} s on first use, {warm:.1f} s after"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", type=Path)
    parser.add_argument("--model", default="en")
    parser.add_argument("--supar_python", help="a Python that has the `bench` extra")
    parser.add_argument("--train", type=Path, help="the treebank that gives SuPar its labels")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        benchmark(arguments, Path(name))


def benchmark(arguments: argparse.Namespace, folder: Path) -> None:
    gold = jaxparse.read_treebank(arguments.test)
    words = sum(len(sentence.words) for sentence in gold)
    test = write_trees(gold, folder / "test.mrg")  # SuPar reads only normalised trees.
    model = ["--model", arguments.model]
    print("command, one sentence:", time_command(folder, "--text", "The cat sat.", *model))
    print(f"command, {words:,} words:", time_command(folder, test, *model))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    print(f"command, peak memory: {peak:.2f} GB")

    parser = jaxparse.load(arguments.model)

    def parse_file() -> None:
        parser.family.features.subwords.of_word.cache_clear()  # Every word is new again.
        write_trees(list(parser.stream(jaxparse.read_treebank(test))), folder / "ours.mrg")

    _, *times = (seconds(parse_file) for _ in range(4))
    ours = words / min(times)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"jaxparse, {parser.family.dtype}: {ours:,.0f} words/s, peak memory {peak:.2f} GB")
    sentence = next(sentence.words for sentence in gold if len(sentence.words) == 20)
    single = min(seconds(lambda: parser.parse_tokens([sentence])) for _ in range(20))
    print(f"jaxparse, one call on 20 words: {1000 * single:.1f} ms")

    if arguments.supar_python:
        labels = jaxparse.read_treebank(arguments.train or arguments.test, skip_bad=True)
        train = write_trees(labels, folder / "train.mrg")
        peer = [arguments.supar_python, Path(__file__).with_name("supar_peer.py")]
        encoder = parser.family.config.encoder.pretrained
        # The peer gets the allocator setting that our commands give themselves.
        tunables = "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=4000000000"
        environment = os.environ | {"GLIBC_TUNABLES": tunables}
        output = subprocess.check_output([*peer, encoder, train, test], env=environment)
        best = json.loads(output.splitlines()[-1])
        theirs = words / best.pop("seconds")
        print(f"SuPar, bfloat16, {best}: {theirs:,.0f} words/s; ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
