"""UAS, LAS and the other rows of the CoNLL 2018 table."""

import io
import json
import random

import pytest
from examples import INPUTS, random_heads

import jaxparse
from jaxparse.metrics import attachment

GOLD, PRED = (INPUTS / f"scoring/attachment.{side}.conllu" for side in ("gold", "pred"))


@pytest.mark.parametrize(
    ("options", "uas", "las", "convention"),
    [([], 80, 60, "CoNLL 2018"), (["--metric", "ptb-sd"], 100, 50, "PTB-SD")],
)
def test_the_two_conventions(cli, options, uas, las, convention):
    summary = json.loads(cli("evaluate", GOLD, PRED, "--json", *options).out)
    assert (summary["uas"], summary["las"]) == (uas, las)
    assert cli("evaluate", GOLD, PRED, *options).out.startswith(convention)


def test_the_table_by_relation(cli):
    rows = json.loads(cli("evaluate", GOLD, PRED, "--json").out)["by_relation"]
    assert {name: (row["gold"], row["predicted"], row["f1"]) for name, row in rows.items()} == {
        **dict.fromkeys(["nmod", "nsubj", "root"], (1, 1, 100)),
        **{"obj": (1, 0, 0), "obl": (0, 1, 0), "punct": (1, 1, 0)},
    }


def test_stanford_punctuation_goes_by_the_gold_penn_tag(cli, tmp_path):
    rows = "1 ( _ PUNCT -LRB- _ {0} punct _ _\n2 a _ X NN _ 0 root _ _\n"
    rows += "3 . _ PUNCT {1} _ 2 punct _ _\n"
    (tmp_path / "gold").write_text(rows.format(2, ".").replace(" ", "\t"))
    (tmp_path / "pred").write_text(rows.format(3, "NN").replace(" ", "\t"))
    result = cli("evaluate", tmp_path / "gold", tmp_path / "pred", "--metric", "ptb-sd")
    assert "2 words scored\nUAS 50.00" in result.out


@pytest.mark.parametrize("metric", ["ud", "ptb-sd"])
def test_different_text_is_an_error_that_quotes_both_words(cli, tmp_path, metric):
    other = tmp_path / "other.conllu"
    other.write_text("# extra\n" + PRED.read_text().replace("4\tbees", "4\tbeds"))
    result = cli("evaluate", GOLD, other, "--metric", metric)
    assert (result.status, result.out) == (1, "")
    assert f"'bees' ({GOLD}, line 6)" in result.err
    assert f"'beds' ({other}, line 7)" in result.err
    other.write_text(PRED.read_text() * 2)
    assert "gold has nothing after '.'" in cli("evaluate", GOLD, other, "--metric", metric).err
    assert "holds no sentences" in cli("evaluate", GOLD, INPUTS / "text/empty.txt").err


def test_the_official_table_on_a_systems_own_tokens(cli, data):
    folder = data / "format-cases/conllu-eval"
    table = cli("evaluate", *sorted(folder.glob("*.gz"))).out.split("\n\n")[1]
    official = (folder / "eval.txt").read_text().splitlines()
    assert table.splitlines() == [line.rstrip() for line in official[:-2]]  # Less enhanced graphs.


def random_analysis(rng, text):
    """Any split of a text into sentences, tokens and words, with any tags and trees."""
    lines, place = [], 0
    while place < len(text):
        rows, words = [], 0
        for _ in range(rng.randint(1, 6)):
            token = text[place : (place := place + rng.randint(1, 2))]
            forms = rng.choices("abAB", k=rng.randint(2, 3)) if rng.random() < 0.25 else [token]
            if token and len(forms) > 1:
                rows.append(f"{words + 1}-{words + len(forms)}\t{token}" + "\t_" * 8)
            rows += [(words := words + 1, form) for form in forms if token]
        heads = random_heads(rng, words)
        for row in rows:
            if isinstance(row, tuple):
                columns = [
                    "_x",
                    "XY",
                    "PQ",
                    ["_", "Case=Nom", "Case=Nom|Own=Yes"],
                    [heads[row[0] - 1]],
                ]
                columns += [["det", "obj", "obj:x", "punct"], "_", "_"]
                row = "\t".join(map(str, [*row, *map(rng.choice, columns)]))
            lines.append(row)
        lines.append("")
    return "\n".join(lines) + "\n"


def test_random_splits_score_as_with_the_official_scorer(tmp_path):
    official = pytest.importorskip("udtools.udeval", reason="needs the `oracle` extra")
    rng = random.Random(0)
    for _ in range(150):
        text = "".join(rng.choices("ab", k=40))
        files = {side: random_analysis(rng, text) for side in ("gold", "pred")}
        for side, content in files.items():
            (tmp_path / side).write_text(content)
        ours = attachment.summarise(*(jaxparse.read_treebank(tmp_path / side) for side in files))
        theirs = official.evaluate(
            *(official.load_conllu(io.StringIO(file), side, {}) for side, file in files.items())
        )
        for name, row in ours["metrics"].items():
            expected = {key: 100 * (getattr(theirs[name], key) or 0) for key in row}
            assert row == pytest.approx(expected), name
