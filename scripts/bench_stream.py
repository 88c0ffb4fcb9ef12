"""Speed and peak memory of `jaxparse parse` as its input grows.

    python scripts/bench_stream.py TEXT... --words 1000000 10000000

It pipes in the files, round and round, until it has sent that many space-separated words.
"""

import argparse
import os
import subprocess
import sys
import time
from itertools import chain, count

from jaxparse.io.lines import read_lines


def measure(files: list[str], model: str, words: int) -> str:
    command = [sys.executable, "-m", "jaxparse", "parse", "--model", model, "--output", "conllu"]
    start, sent = time.perf_counter(), 0
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    with process.stdin as pipe:
        for line in chain.from_iterable(read_lines(f, ends=True) for _ in count() for f in files):
            pipe.write(line.encode())
            if (sent := sent + len(line.split())) >= words:
                break
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"the command failed on {words:,} words")
    speed = sent / (time.perf_counter() - start)
    return f"| {words:,} | {speed:,.0f} | {usage.ru_maxrss * 1024 / 1e9:.2f} GB |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--words", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--model", default="en")
    arguments = parser.parse_args()
    measure(arguments.files, arguments.model, 30_000)  # Fills the compile cache.
    print("| Words | Words/s | Peak memory |")
    for words in arguments.words:
        print(measure(arguments.files, arguments.model, words), flush=True)


if __name__ == "__main__":
    main()
