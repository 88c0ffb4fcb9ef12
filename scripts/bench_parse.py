"""Times parsing a treebank, file in and file out, beside spaCy, or SuPar with the same encoder.

    python scripts/bench_parse.py TEST.mrg --supar_python .venv-bench/bin/python --train TRAIN.mrg

For CoNLL-U files, give a dependency parser as --model.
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
from functools import partial
from pathlib import Path

import jaxparse
from jaxparse.io.conll import to_conllu
from jaxparse.io.formats import to_brackets


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def write_trees(sentences: list[jaxparse.Sentence], path: Path) -> Path:
    """Writes them under this name, with the extension of their kind."""
    if sentences[0].heads:
        path, text = path.with_suffix(".conllu"), "".join(map(to_conllu, sentences))
    else:
        # SuPar reads through nltk, which takes a backslash for an escape.
        lines = (to_brackets(sentence).replace("\\", "/") + "\n" for sentence in sentences)
        path, text = path.with_suffix(".mrg"), "".join(lines)
    path.write_text(text, "utf-8")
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
    parser.add_argument("--spacy_python", help="a Python that has spaCy and en_core_web_sm")
    parser.add_argument("--train", type=Path, help="the treebank that gives SuPar its labels")
    parser.add_argument("--by_length", action="store_true", help="also cut the text to lengths")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        benchmark(arguments, Path(name))


def benchmark(arguments: argparse.Namespace, folder: Path) -> None:
    gold = jaxparse.read_treebank(arguments.test)
    words = sum(len(sentence.words) for sentence in gold)
    test = write_trees(gold, folder / "test")  # SuPar reads only normalised trees.
    model = ["--model", arguments.model]
    helping = partial(subprocess.check_output, [sys.executable, "-m", "jaxparse", "--help"])
    print(f"command, --help: {seconds(helping):.2f} s")
    print("command, one sentence:", time_command(folder, "--text", "The cat sat.", *model))
    print(f"command, {words:,} words:", time_command(folder, test, *model))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    print(f"command, peak memory: {peak:.2f} GB")

    parser = jaxparse.load(arguments.model)

    fresh = [jaxparse.load(arguments.model).family.features for _ in range(4)]

    def parse_file() -> None:
        parser.family.features = fresh.pop()  # With empty caches: every word is new again.
        write_trees(list(parser.stream(jaxparse.read_treebank(test))), folder / "ours")

    _, *times = (seconds(parse_file) for _ in range(4))
    ours = words / min(times)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"jaxparse, {parser.family.dtype}: {ours:,.0f} words/s, peak memory {peak:.2f} GB")
    sentence = next(sentence.words for sentence in gold if len(sentence.words) == 20)
    single = min(seconds(lambda: parser.parse_tokens([sentence])) for _ in range(20))
    print(f"jaxparse, one call on 20 words: {1000 * single:.1f} ms")

    if arguments.by_length:
        text = [word for sentence in gold for word in sentence.words]
        for size in (10, 30, 126, 510, 1022):
            rows = [text[start : start + size] for start in range(0, len(text) - size, size)]
            took = min(seconds(partial(parser.parse_tokens, rows)) for _ in range(3))
            print(f"jaxparse, in sentences of {size} words: {size * len(rows) / took:,.0f} words/s")

    if arguments.spacy_python:
        (folder / "words.json").write_text(json.dumps([sentence.words for sentence in gold]))
        peer = [arguments.spacy_python, Path(__file__).with_name("spacy_peer.py")]
        output = subprocess.check_output([*peer, folder / "words.json"])
        for processes, theirs in json.loads(output).items():
            print(
                f"spaCy, {processes} process(es): {theirs:,.0f} words/s; ratio {ours / theirs:.2f}"
            )

    if arguments.supar_python:
        labels = jaxparse.read_treebank(arguments.train or arguments.test, skip_bad=True)
        train = write_trees(labels, folder / "train")
        peer = [arguments.supar_python, Path(__file__).with_name("supar_peer.py")]
        encoder = parser.family.config.encoder.pretrained
        # The peer gets the allocator setting that our commands give themselves.
        tunables = "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=4000000000"
        environment = os.environ | {"GLIBC_TUNABLES": tunables}
        # Our dtype is bfloat16 where the CPU has it, and float32 is the faster for both elsewhere.
        command = [*peer, encoder, parser.family.dtype, train, test]
        output = subprocess.check_output(command, env=environment)
        best = json.loads(output.splitlines()[-1])
        theirs = words / best.pop("seconds")
        print(f"SuPar, {best}: {theirs:,.0f} words/s; ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
