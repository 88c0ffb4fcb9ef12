"""Times every command and public function, for every family, with peak memory and compiles.

    JAXPARSE_DATA=... python scripts/bench_all.py [PATTERN...] [--sizes small usual]

Each cell is a new process, from its start to its end. The cases of one model share a compile cache
that begins empty, as a user's would. The inputs are the training files of CRAFT and French-Sequoia
and the biomedical Open ANC. A family's `parse` case runs the model that its `train` case left.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from bench_cases import CASES, SIZES

from jaxparse import read_treebank
from jaxparse.io.conll import to_conllu
from jaxparse.io.lines import read_lines


def write_inputs(data: Path, folder: Path) -> None:
    trees = read_treebank(data / "constituency/craft/train.mrg.gz")
    (arcs,) = map(read_treebank, data.glob("dependency/fr_sequoia/*train*"))
    files = {
        "trees.mrg": [f"{s.tree}\n" for s in trees if 4 < len(s.words) <= 64],
        "arcs.conllu": [to_conllu(s) for s in arcs if len(s.words) <= 64],
        "text.txt": list(islice(read_lines(data / "raw/oanc-biomed.txt.gz", ends=True), 9999)),
    }
    for family in ("joint", "spans"):  # Their shipped recipes need teachers first.
        encoder = {"pretrained": "sentence-transformers/all-MiniLM-L6-v2", "layers": 0}
        recipe = {"family": family, "model": {"encoder": encoder}}
        (folder / f"{family}.yaml").write_text(json.dumps(recipe))
    for size, count in SIZES.items():
        (folder / size).mkdir()
        for name, items in files.items():
            (folder / size / name).write_text("".join(islice(cycle(items), count)), "utf-8")
        short = [" ".join(s.words) + "\n" for s in trees if 4 < len(s.words) <= 12]
        (folder / size / "short.txt").write_text("".join(short[: count // 100 + 1]), "utf-8")


def cell(name: str, size: str, folder: Path) -> str:
    command = [sys.executable, Path(__file__).with_name("bench_cases.py").resolve(), name, size]
    cache = {"XDG_CACHE_HOME": str(folder / "caches" / CASES[name].model)}
    start = time.perf_counter()
    result = subprocess.run(command, cwd=folder / size, env=os.environ | cache, capture_output=True)
    seconds, last = time.perf_counter() - start, result.stderr.decode().splitlines()[-1]
    if result.returncode:
        return f"failed: {last}"
    return "{seconds:.1f} s, {gigabytes:.2f} GB, {compiles}".format(
        seconds=seconds, **json.loads(last)
    )


def rows(names: list[str], sizes: list[str], data: Path) -> Iterator[list[str]]:
    yield ["Case", *(f"{size}: time, memory, compiles" for size in sizes)]
    yield ["---"] * (len(sizes) + 1)
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(data, Path(folder))
        for name in names:
            yield [f"`{name}`", *(cell(name, size, Path(folder)) for size in sizes)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", help="regular expressions for the cases' names")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    arguments = parser.parse_args()
    if "JAXPARSE_DATA" not in os.environ:
        parser.error("set JAXPARSE_DATA to the folder of treebanks")
    names = [name for name in CASES if re.search("|".join(arguments.patterns), name)]
    for row in rows(names, arguments.sizes, Path(os.environ["JAXPARSE_DATA"])):
        print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
