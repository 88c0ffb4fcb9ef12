"""Trains `tests-cpu` and scores the rows of its tables in docs/results.md.

    JAXPARSE_DATA=... python scripts/results_tests.py train refined seeds

Training resumes in runs/tests, and each row's trees are kept there.
"""

import argparse
import json
import os
import random
import re
import sys
import time
from pathlib import Path

from results import jaxparse

from jaxparse import read_treebank
from jaxparse.io.lines import read_lines

PTB, MASC = "ptb-sample/test.mrg", "masc/test.mrg.gz"
# The model, where "{}" is the run; the test file; the most tokens; every how manyth sentence.
ROWS = {
    "unrefined": ("{}/real-fake", PTB, sys.maxsize, 1),
    "unrefined-quarter": ("{}/real-fake", PTB, sys.maxsize, 4),
    "refined": ("en-tests", PTB, sys.maxsize, 1),
    "refined-quarter": ("en-tests", PTB, sys.maxsize, 4),
    "refined-pruned": ("en-tests", PTB, sys.maxsize, 1),
    "masc": ("en-tests", MASC, 20, 1),
    "masc-quarter": ("en-tests", MASC, 20, 4),
}
SEEDS, SEED_TOKENS = (0, 1, 2), 16


def write_text(data: Path, out: Path) -> Path:
    """The general part of the Open ANC, shuffled, without the lines that cite something."""
    lines = [
        line
        for line in read_lines(data / "raw/oanc-general.txt.gz")
        if not re.search(r"[()\[\]§]", line)
    ]
    random.Random(0).shuffle(lines)
    (out / "text.txt").write_text("\n".join(lines) + "\n", "utf-8")
    return out / "text.txt"


def score(row: str, model: str, treebank: Path, most: int, stride: int, out: Path) -> str:
    gold, predicted = out / f"{row}.gold.mrg", out / f"{row}.pred.mrg"
    trees = [s.tree for s in read_treebank(treebank) if len(s.words) <= most][::stride]
    gold.write_text("".join(f"{tree}\n" for tree in trees), "utf-8")
    start = time.monotonic()
    if not predicted.exists():
        option = "--pruned" if row.endswith("pruned") else "--no-pruned"
        predicted.write_bytes(jaxparse("parse", gold, "--model", model, option))
    minutes = (time.monotonic() - start) / 60
    summary = json.loads(jaxparse("evaluate", gold, predicted, "--metric=unlabelled", "--json"))
    rows = {f"`{row}`, {summary['sentences']} sentences, {minutes:.1f} minutes": summary}
    return "\n".join(
        f"| {name} | {scores['sentence_f1']:.1f} | {scores['corpus_f1']:.1f} |"
        for name, scores in (rows | summary["baselines"]).items()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="+", choices=["train", "seeds", *ROWS])
    parser.add_argument("--out", type=Path, default=Path("runs/tests"))
    arguments = parser.parse_args()
    if "JAXPARSE_DATA" not in os.environ:
        parser.error("set JAXPARSE_DATA to the folder of treebanks")
    data, out = Path(os.environ["JAXPARSE_DATA"]), arguments.out
    out.mkdir(parents=True, exist_ok=True)
    recipe, treebanks = ["tests-cpu", "--data.train", write_text(data, out)], data / "constituency"
    for row in arguments.rows:
        if row == "train":
            jaxparse("train", *recipe, "--out", out)
        elif row == "seeds":
            # Only refinement is repeated. Seed 0 is the run's own.
            for seed in SEEDS:
                run = out / f"seed-{seed}" if seed else out
                if seed:
                    start = ["--start_from", out / "real-fake", "--seed", seed]
                    jaxparse("train", *recipe, "--stages.real-fake=null", *start, "--out", run)
                scored = str(run / "refine"), treebanks / PTB, SEED_TOKENS, 1
                print(score(f"seed-{seed}", *scored, out), flush=True)
        else:
            model, name, *part = ROWS[row]
            print(score(row, model.format(out), treebanks / name, *part, out), flush=True)


if __name__ == "__main__":
    main()
