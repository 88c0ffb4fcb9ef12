"""Trains and scores the sequence-to-sequence rows of docs/results.md, and draws their pictures.

    JAXPARSE_DATA=... python scripts/results_seq2seq.py [ROW ...] [pictures] [speed]

With no argument it does everything. A row trains the models that it needs into runs/seq2seq, or
resumes them, and a finished row is only printed again. Models are picked on the dev file.
"""

import argparse
import json
import os
import shutil
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

from bench_parse import seconds
from results import jaxparse as command

import jaxparse

STEPS = 14_000
MODELS = {
    "no-attention": "--model.attention false",
    "attention": "--model.next_word_bias 0",
    "biased": "",
    "biased-2": "--seed 1",
    "silver": "--data.weights [1,1]",
}
ROWS = {
    "no-attention": (["no-attention"], ""),
    "attention": (["attention"], ""),
    "attention-beam-1": (["attention"], "--beam 1"),
    "attention-unmasked": (["attention"], "--no-masked"),
    "biased": (["biased"], ""),
    "biased-beam-1": (["biased"], "--beam 1"),
    "biased-unmasked": (["biased"], "--no-masked"),
    "biased-2": (["biased-2"], ""),
    "ensemble": (["biased", "biased-2"], ""),
    "silver": (["silver"], ""),
    "silver-ensemble": (["silver", "biased", "biased-2"], ""),
}
PLOTTED = "no-attention", "attention", "biased", "ensemble", "silver"
SENTENCE = "The old farmer sold his horse at the market ."


class Runs:
    def __init__(self, data: Path, out: Path, second: str, steps: int) -> None:
        self.out, self.second, self.steps = out, second, steps
        self.text = data / "raw/oanc-general.txt.gz"
        self.train, self.dev, self.test = (
            data / f"constituency/masc/{split}.mrg.gz" for split in ("train", "dev", "test")
        )

    def model(self, name: str) -> Path:
        files, folder = [self.train], self.out / name
        if name == "silver":
            files.append(self.out / "corpus/trees.mrg")
            if not files[-1].exists():
                options = ["--model", "en", "--model", self.second, "--lengths_of", self.train]
                options += ["--max_words", 50, "--skip_bad", "--out", files[-1].parent]
                print(command("silver", self.text, *options).decode())
        data = [f"--data.train={[*map(str, files)]}", "--data.dev", self.dev, "--data.skip_bad"]
        settings = ["--max_steps", self.steps, *MODELS[name].split()]
        command("train", "seq2seq", "--out", folder, *data, *settings)
        return folder

    def row(self, name: str) -> str:
        names, options = ROWS[name]
        folders, trees = list(map(self.model, names)), self.out / f"{name}.mrg"
        if not (stored := trees.with_suffix(".json")).exists():
            models = [f"--model={folder}" for folder in folders]
            output = command("parse", self.test, *models, *options.split(), "--output=json")
            parsed = list(map(json.loads, output.splitlines()))
            trees.write_text("".join(each["tree"] + "\n" for each in parsed), "utf-8")
            score = json.loads(command("evaluate", self.test, trees, "--json"))
            if "repaired" in parsed[0]:
                score["repaired"] = sum(each["repaired"] for each in parsed) / len(parsed)
            stored.write_text(json.dumps(score))
        score = json.loads(stored.read_bytes())
        records = [json.loads((folder / "run.json").read_bytes()) for folder in folders]
        cells = [
            " + ".join(f"{record['seconds'] / 60:.0f}" for record in records),
            "" if options or names[1:] else f"{records[0]['scores']['f1']:.2f}",
            f"{score['f1']:.2f}",
            f"{score['repaired']:.1%}" if "repaired" in score else "",
        ]
        return f"| `{name}` | {' | '.join(cells)} |"

    def pictures(self, docs: Path) -> None:
        for name in PLOTTED:
            self.row(name)
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            for name in PLOTTED:  # A file's name is its caption.
                shutil.copy(self.out / f"{name}.mrg", name)
            systems = (f"--pred={name}" for name in PLOTTED)
            command("draw", self.test, *systems, "--by_length", "--out", docs / "length.svg")
            Path("text").write_text(SENTENCE)
            model = self.model("attention")
            command(
                "draw", "text", "--attention", "--model", model, "--out", docs / "attention.svg"
            )

    def speed(self) -> None:
        """Sentences a second on the test file, and the time of one call."""
        model, words = self.model("biased"), [s.words for s in jaxparse.read_treebank(self.test)]
        print(
            "| beam | Python | Python, first call | command | command, first run | one sentence |"
        )
        for beam in (1, 10):
            parser = jaxparse.load(model, beam=beam)
            first, *later = (seconds(partial(parser.parse_tokens, words)) for _ in range(4))
            call = partial(parser.parse_tokens, [SENTENCE.split() * 2])
            one = sorted(seconds(call) for _ in range(21))[10]
            with tempfile.TemporaryDirectory() as os.environ["XDG_CACHE_HOME"]:
                arguments = "parse", self.test, "--model", model, "--beam", beam
                cold, warm = (seconds(partial(command, *arguments)) for _ in range(2))
            rates = (f"{len(words) / each:,.0f}" for each in (sorted(later)[1], first, warm, cold))
            print(f"| {beam} | {' | '.join(rates)} | {1000 * one:.0f} ms |", flush=True)


def main() -> None:
    jobs = [*ROWS, "pictures", "speed"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=", ".join(jobs))
    parser.add_argument("--runs", type=Path, default=Path("runs/seq2seq"))
    parser.add_argument("--steps", type=int, default=STEPS, help="of each model")
    parser.add_argument(
        "--second",
        default="runs/minilm",
        help="the parser that must agree with en (default: the row minilm of results.py)",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - set(jobs):
        parser.error(f"unknown: {', '.join(unknown)}")
    if "JAXPARSE_DATA" not in os.environ:
        parser.error("set JAXPARSE_DATA to the folder of treebanks")
    data = Path(os.environ["JAXPARSE_DATA"]).resolve()
    runs = Runs(data, arguments.runs.resolve(), arguments.second, arguments.steps)
    print("| row | minutes | dev F1 | test F1 | repaired |")
    for job in arguments.jobs or jobs:
        if job == "pictures":
            runs.pictures(Path(__file__).resolve().parents[1] / "docs")
        elif job == "speed":
            runs.speed()
        else:
            print(runs.row(job), flush=True)


if __name__ == "__main__":
    main()
