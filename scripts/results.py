"""Trains and scores the rows of docs/results.md.

    JAXPARSE_DATA=... python scripts/results.py minilm roberta

Each row trains into runs/ROW (or resumes there), picks its model on the dev file, parses the
test file through the command line, and prints one line of the table.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

TREEBANKS = {
    "masc": ("masc/train.mrg.gz", "masc/dev.mrg.gz", "masc/test.mrg.gz"),
    "craft": ("craft/train.mrg.gz", "craft/dev.mrg.gz", "craft/test.mrg.gz"),
    "keyaki": ("keyaki-ja/train.psd.gz", "keyaki-ja/dev.psd", "keyaki-ja/test.psd"),
}
ROWS = {
    "minilm": ("masc", "chart-minilm"),
    "roberta": ("masc", "chart-roberta"),
    "kitaev": (
        "masc",
        "chart-kitaev --epochs 2 --batch_tokens 1024 --eval_every 2000 --optimiser.clip 1 "
        "--optimiser.schedule linear --optimiser.learning_rate 5e-4",
    ),
    "factored": ("masc", "chart-kitaev-small"),
    "unfactored": ("masc", "chart-kitaev-small --model.encoder.kind unfactored"),
    "lstm": ("masc", "chart-kitaev-small --model.encoder.kind lstm --model.encoder.layers 2"),
    "words": ("masc", "chart-kitaev-small --model.encoder.inputs [words]"),
    "craft": ("craft", "chart-minilm --epochs 2"),
    "keyaki": (
        "keyaki",
        "chart-roberta --model.encoder.pretrained google-bert/bert-base-multilingual-cased "
        "--epochs 3 --batch_tokens 512",
    ),
}


def jaxparse(*arguments: object) -> bytes:
    return subprocess.check_output([sys.executable, "-m", "jaxparse", *map(str, arguments)])


def run(row: str, data: Path, out: Path) -> str:
    treebank, recipe = ROWS[row]
    train, dev, test = (data / "constituency" / name for name in TREEBANKS[treebank])
    files = ["--data.train", train, "--data.dev", dev, "--data.skip_bad"]
    jaxparse("train", *recipe.split(), "--out", out, *files)
    (out / "test.pred.mrg").write_bytes(jaxparse("parse", test, "--model", out))
    score = json.loads(jaxparse("evaluate", test, out / "test.pred.mrg", "--json"))

    record = json.loads((out / "run.json").read_bytes())
    metrics = map(json.loads, (out / "metrics.jsonl").read_bytes().splitlines())
    best = max(line.get("dev_f1", 0) for line in metrics)
    cost = f"{record['steps']:,} | {record['seconds'] / 60:.1f}"
    figures = " | ".join(f"{score[name]:.2f}" for name in ("precision", "recall", "f1"))
    return f"| `{row}` | {cost} | {best:.2f} | {figures} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="+", choices=ROWS)
    parser.add_argument("--runs", type=Path, default=Path("runs"))
    arguments = parser.parse_args()
    if "JAXPARSE_DATA" not in os.environ:
        parser.error("set JAXPARSE_DATA to the folder of treebanks")
    print("| row | steps | minutes | dev F1 | test precision | test recall | test F1 |")
    for row in arguments.rows:
        print(run(row, Path(os.environ["JAXPARSE_DATA"]), arguments.runs / row), flush=True)


if __name__ == "__main__":
    main()
