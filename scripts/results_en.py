"""Trains the English model, and prints the accuracy tables of its card.

    JAXPARSE_DATA=... python scripts/results_en.py train       # Into runs/en-joint, or resumes.
    python scripts/ship_model.py runs/en-joint en
    JAXPARSE_DATA=... python scripts/results_en.py score

Scoring withholds all tags. `--split dev` is for making choices; `--model` scores another model.
"""

import argparse
import csv
import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from results import jaxparse as command

import jaxparse
from jaxparse import Parser, Sentence
from jaxparse.io.conll import to_conllu
from jaxparse.io.lines import read_lines
from jaxparse.io.treebank import TreebankReader
from jaxparse.metrics import attachment, evalb
from jaxparse.metrics.verdicts import judge

EWT = "dependency/en_ewt/en_ewt-ud-{}.conllu.gz"
MASC, CRAFT = "constituency/masc/{}.mrg.gz", "constituency/craft/{}.mrg.gz"
OTHERS = {
    "CRAFT": CRAFT,
    "PTB sample": "constituency/ptb-sample/{}.mrg",
    "GUM, automatic trees": "constituency/gum-auto/open-dev.mrg",
}
TEXT = "raw/oanc-general.txt.gz", "raw/wikipedia-gap.txt.gz", "raw/oanc-biomed.txt.gz"


def train(data: Path, out: Path) -> None:
    files = {
        "train": [name.format("train") for name in (MASC, EWT, CRAFT)],
        "dev": [name.format("dev") for name in (MASC, EWT)],
        "text": TEXT,
    }
    options = (f"--data.{key}={[str(data / n) for n in names]}" for key, names in files.items())
    command("train", "en", "--out", out, *options)


def running_text(gold: Sequence[Sentence]) -> str:
    """The `# text` lines joined by spaces, with a blank line at each paragraph and document."""
    parts = []
    for sentence in gold:
        opens = any(line.startswith(("# newpar", "# newdoc")) for _, line in sentence.conll.others)
        parts += ["\n\n" if opens else " ", sentence.conll.comment("text")]
    return "".join(parts).lstrip()


def through_conllu(parsed: Sequence[Sentence]) -> list[Sentence]:
    lines = "".join(map(to_conllu, parsed)).split("\n")
    return list(TreebankReader("parsed").conll_sentences(lines, gold=True))


def by_genre(genres: Sequence[str], items: Sequence) -> dict[str, list]:
    groups = defaultdict(list)
    for genre, item in zip(genres, items, strict=True):
        groups[genre].append(item)
    return dict(sorted(groups.items()))


def score_dependencies(parser: Parser, path: Path) -> None:
    gold = jaxparse.read_treebank(path)
    parsed = through_conllu(parser.parse_tokens([sentence.words for sentence in gold]))
    raw = through_conllu(parser.parse(running_text(gold)))
    names = "Words", "Sentences", "XPOS", "UPOS", "UAS", "LAS"
    print("| EWT |", " | ".join(names), "|")
    for title, system in ("Gold tokens", parsed), ("Raw text", raw):
        metrics = attachment.summarise(gold, system)["metrics"]
        print(f"| {title} |", " | ".join(f"{metrics[name]['f1']:.2f}" for name in names), "|")
    genres = [sentence.conll.comment("sent_id").partition("-")[0] for sentence in gold]
    for genre, pairs in by_genre(genres, list(zip(gold, parsed, strict=True))).items():
        print(f"| {genre} | {attachment.summarise(*zip(*pairs, strict=True))['las']:.1f} |")


def score_constituents(parser: Parser, title: str, path: Path) -> list:
    gold = jaxparse.read_treebank(path, skip_bad=True)
    scores = evalb.score_sentences(gold, parser.parse_tokens([s.words for s in gold]))
    total = evalb.Totals.of(scores)
    print(
        f"| {title} | {len(gold):,} | {total.precision:.2f} | {total.recall:.2f} | {total.f1:.2f} |"
    )
    return scores


def masc_genres(path: Path, split: str) -> list[str]:
    """The genre of each tree that has words."""
    with path.with_name("documents.tsv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["split"] == split]
    genres = [row["genre"] for row in rows for _ in range(int(row["trees"]))]
    trees = TreebankReader(path.name).all_sentences(read_lines(path))
    return [genre for genre, tree in zip(genres, trees, strict=True) if tree.words]


def calibration(parser: Parser, masc: Path, ewt: Path) -> None:
    """For each band of probability: its share of all parts, and how many of them are right."""
    parts: dict[str, list[tuple[float, bool]]] = {"brackets": [], "arcs": []}
    gold = jaxparse.read_treebank(masc, skip_bad=True)[::3] + jaxparse.read_treebank(ewt)[::2]
    parsed = parser.parse_tokens([sentence.words for sentence in gold], probabilities=True)
    for truth, parse in zip(gold, parsed, strict=True):
        verdicts, chances = judge(parse, truth)[0], parse.probabilities
        for name, own, pairs in [
            ("brackets", chances.brackets[1:], verdicts.phrases),
            ("arcs", chances.arcs, verdicts.arcs),
        ]:
            judged = zip(own, pairs, strict=False)
            parts[name] += [(p, v == "correct") for p, v in judged if v != "unjudged"]
    print("| Probability | Share of brackets | Right | Share of arcs | Right |")
    for low, high in pairwise([0, 0.7, 0.9, 0.99, 1.01]):
        cells = []
        for pairs in parts.values():
            right = [correct for chance, correct in pairs if low <= chance < high]
            cells += [f"{len(right) / len(pairs):.0%}", f"{sum(right) / len(right):.1%}"]
        print(f"| {low} to {min(high, 1)} |", " | ".join(cells), "|")


def score(data: Path, model: str, split: str) -> None:
    parser, masc = jaxparse.load(model), data / MASC.format(split)
    score_dependencies(parser, data / EWT.format(split))
    print("| Treebank | Sentences | Precision | Recall | F1 |")
    scores = score_constituents(parser, "MASC", masc)
    if split == "test":
        for title, name in OTHERS.items():
            score_constituents(parser, title, data / name.format(split))
        for genre, own in by_genre(masc_genres(masc, split), scores).items():
            print(f"| {genre} | {evalb.Totals.of(own).f1:.1f} |")
        calibration(parser, masc, data / EWT.format(split))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["train", "score"])
    parser.add_argument("--out", type=Path, default=Path("runs/en-joint"))
    parser.add_argument("--model", default="en")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    arguments = parser.parse_args()
    if "JAXPARSE_DATA" not in os.environ:
        parser.error("set JAXPARSE_DATA to the folder of treebanks")
    data = Path(os.environ["JAXPARSE_DATA"])
    if arguments.action == "train":
        train(data, arguments.out)
    else:
        score(data, arguments.model, arguments.split)


if __name__ == "__main__":
    main()
