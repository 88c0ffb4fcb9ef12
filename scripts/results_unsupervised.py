"""Trains and scores the rows of the table of unsupervised parsers in docs/results.md.

    JAXPARSE_DATA=... python scripts/results_unsupervised.py best ROW...

`best` runs the recipe `unsupervised-best`, from `en-tests` on. Training resumes in runs/unsup.
"""

import argparse
import json
import os
from pathlib import Path

from results import jaxparse
from results_tests import MASC, PTB, write_text

from jaxparse import load, read_treebank
from jaxparse.cli.compile_cache import enable_compile_cache
from jaxparse.metrics.unlabelled import summarise
from jaxparse.runtime.base import BaseParser
from jaxparse.training.annotation import annotator
from jaxparse.training.recipe_files import load_recipe, stages_of
from jaxparse.training.run import with_paths

# Each row's recipe and options. {out} is the folder of the runs, and {trees} that of the treebanks.
TEXT = "--data.train {out}/text.txt"
RUNS = {
    "best": f"unsupervised-best {TEXT} --stages.real-fake null --stages.refine null "
    "--stages.short.start_from en-tests",
    "compound": f"pcfg-compound {TEXT}",
    "urnng-alone": f"urnng {TEXT}",
    "rnng": "rnng --data.train {out}/tests-trees/trees.mrg",
    "urnng": f"urnng {TEXT} --start_from {{out}}/rnng --model.warmup_sentences 0 "
    "--optimiser.learning_rate 5e-4 --max_steps 1000",
    "rnng-gold": "rnng --data.train {trees}/masc/train.mrg.gz --data.skip_bad",
}
STAGES = stages_of(load_recipe("unsupervised-best"))


def train(row: str, out: Path, trees: Path) -> None:
    if row == "rnng":  # The tests are too slow for so much text, so their student stands in.
        options = ["--max_words", "26", "--sentences", "20000", "--model"]
        teacher = out / "best/tests-student"
        jaxparse("silver", out / "text.txt", *options, teacher, "--out", out / "tests-trees")
    arguments = (word.format(out=out, trees=trees) for word in RUNS[row].split())
    jaxparse("train", *arguments, "--out", out / row, "--data.dev", trees / "ptb-sample/dev.mrg")


def parser_of(row: str, out: Path) -> tuple[BaseParser, Path]:
    """The row's parser, and the folder of its run."""
    if row in STAGES:
        folders = {name: str(out / "best" / name) for name in STAGES}
        stage = with_paths(STAGES[row], folders)
        parser = annotator(stage) if stage.kind == "annotate" else load(folders[row])
        return parser, Path(folders[row])
    return load(out / row if row in RUNS else row), out / row


def score(row: str, out: Path, trees: Path) -> str:
    (parser, folder), cells = parser_of(row, out), [f"`{row}`"]
    if (folder / "run.json").exists():
        record = json.loads((folder / "run.json").read_bytes())
        cells += [f"{record['steps']:,} steps", f"{record['seconds'] / 60:.1f} minutes"]
    for name in (PTB, MASC):
        gold = read_treebank(trees / name)
        cells.append(f"{summarise(gold, parser.stream(gold))['sentence_f1']:.1f}")
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="+", choices=[*RUNS, *STAGES, "right", "en-unsup"])
    parser.add_argument("--out", type=Path, default=Path("runs/unsup"))
    parser.add_argument("--only", choices=["train", "score"])
    arguments = parser.parse_args()
    if "JAXPARSE_DATA" not in os.environ:
        parser.error("set JAXPARSE_DATA to the folder of treebanks")
    data, out = Path(os.environ["JAXPARSE_DATA"]), arguments.out
    out.mkdir(parents=True, exist_ok=True)
    if not (out / "text.txt").exists():
        write_text(data, out)
    enable_compile_cache()
    for row in arguments.rows:
        if row in RUNS and arguments.only != "score":
            train(row, out, data / "constituency")
        if arguments.only != "train":
            print(score(row, out, data / "constituency"), flush=True)


if __name__ == "__main__":
    main()
