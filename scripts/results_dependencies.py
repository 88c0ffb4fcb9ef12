"""Trains and scores the dependency rows of docs/results.md.

    JAXPARSE_DATA=... python scripts/results_dependencies.py en/biaffine-minilm la/biaffine-lstm

A row is LANGUAGE/RECIPE, or LANGUAGE-1000/RECIPE for three minutes on the first 1,000 training
sentences with no dev file. It trains into runs/ROW (or resumes there), parses the test file
through the command line with its tags withheld, and prints one line of the table for each decoder.
"""

import argparse
import json
import os
from pathlib import Path

from results import jaxparse

TREEBANKS = {"en": "en_ewt", "fr": "fr_sequoia", "th": "th_tud", "la": "la_perseus"}
# Where a row does not take its recipe's own number of epochs.
LENGTHS = {
    "en/biaffine-lstm": "--epochs 15",
    **{f"{language}/biaffine-xlmr": "--max_minutes 12" for language in ("fr", "th", "la")},
    **{f"{language}/biaffine-lstm": "--max_minutes 4" for language in ("fr", "th", "la")},
}


def run(row: str, data: Path, out: Path) -> list[str]:
    corpus, recipe = row.split("/")
    language, _, sentences = corpus.partition("-")
    folder = data / "dependency" / TREEBANKS[language]
    train, dev, test = (
        next(folder.glob(f"*-{split}.conllu*"), None) for split in ("train", "dev", "test")
    )
    if sentences:
        options = ["--data.sentences", sentences, "--max_minutes", 3]
    else:
        options = [*LENGTHS.get(row, "").split(), *["--data.dev", dev] * bool(dev)]
    jaxparse("train", recipe, "--out", out, "--data.train", train, *options)
    record = json.loads((out / "run.json").read_bytes())
    best = f"{record['scores']['las']:.2f}" if record["scores"] else ""
    cost = f"{record['steps']:,} | {record['seconds'] / 60:.1f} | {best}"

    lines = []
    both = corpus == "la" and recipe != "arc-standard"
    for decoder in (["--decoder", "mst"], ["--decoder", "eisner"]) if both else ([],):
        predicted = out / "test.pred.conllu"
        predicted.write_bytes(jaxparse("parse", test, "--model", out, "--retag", *decoder))
        score = json.loads(jaxparse("evaluate", test, predicted, "--json"))["metrics"]
        figures = " | ".join(f"{score[name]['f1']:.2f}" for name in ("UPOS", "UAS", "LAS"))
        lines.append(f"| {', '.join([f'`{row}`', *decoder[1:]])} | {cost} | {figures} |")
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="+")
    parser.add_argument("--runs", type=Path, default=Path("runs"))
    arguments = parser.parse_args()
    if "JAXPARSE_DATA" not in os.environ:
        parser.error("set JAXPARSE_DATA to the folder of treebanks")
    print("| row | steps | minutes | dev LAS | test UPOS | test UAS | test LAS |")
    for row in arguments.rows:
        lines = run(row, Path(os.environ["JAXPARSE_DATA"]), arguments.runs / row)
        print(*lines, sep="\n", flush=True)


if __name__ == "__main__":
    main()
