"""`jaxparse evaluate`, against EVALB's own sample and cases worked out on paper."""

import json

import pytest
from examples import INPUTS

from jaxparse.io.lines import read_lines
from jaxparse.metrics.evalb_parameters import COLLINS, parse_parameters

SCORING = INPUTS / "scoring"
GOLD = "(TOP (S (NP (NN Rain)) (VP (VBD fell)) (. .)))"


@pytest.fixture
def evaluate(cli, tmp_path):
    def run(gold, predicted, *options):
        (tmp_path / "gold.mrg").write_text(gold)
        (tmp_path / "pred.mrg").write_text(predicted)
        return cli("evaluate", tmp_path / "gold.mrg", tmp_path / "pred.mrg", "--json", *options)

    return run


def test_exact_mode_reproduces_the_sample_report(cli, data):
    case = data / "format-cases/evalb"
    result = cli(
        "evaluate",
        case / "sample.gld",
        case / "sample.tst",
        "--exact",
        "--params",
        case / "sample.prm",
    )
    assert result.out == (case / "sample.rsl").read_text()
    assert "sample.prm" in result.err


def test_built_in_settings_are_those_of_collins_prm(data):
    lines = read_lines(data / "format-cases/evalb/COLLINS.prm")
    assert parse_parameters(lines, "COLLINS.prm") == COLLINS


def test_labelled_case(cli):
    files = SCORING / "labelled.gold.mrg", SCORING / "labelled.pred.mrg"
    found = json.loads(cli("evaluate", *files, "--json").out)
    assert [found[name] for name in ("matched", "gold", "predicted")] == [13, 15, 14]
    figures = [found[name] for name in ("precision", "recall", "f1", "complete_match")]
    assert figures == pytest.approx([92.86, 86.67, 89.66, 33.33], abs=0.005)
    assert found["by_label"]["ADVP"]["recall"] == 50
    assert found["by_length"]["1-10"]["f1"] == found["f1"]
    assert "COLLINS.prm" in cli("evaluate", *files).out.splitlines()[0]


def test_a_missing_tree_gives_no_score(cli):
    result = cli("evaluate", SCORING / "missing-tree.gold.mrg", SCORING / "missing-tree.pred.mrg")
    assert (result.status, result.out) == (1, "")
    assert "3 gold" in result.err
    assert "2 predicted" in result.err


def test_wrappers_never_count(evaluate):
    trees = (INPUTS / "trees/wrappers.mrg").read_text().splitlines()
    found = json.loads(evaluate("\n".join(trees), "\n".join(trees[1:] + trees[:1])).out)
    assert (found["f1"], found["gold"]) == (100, 12)


def test_gold_tags_decide_punctuation_unless_exact(evaluate):
    predicted = "(TOP (S (NP (XX Rain)) (VP (XX fell) (XX .))))"
    assert json.loads(evaluate(GOLD, predicted).out)["f1"] == 100
    assert json.loads(evaluate(GOLD, predicted, "--exact").out)["errors"] == 1


def test_differing_words_are_both_quoted(evaluate):
    result = evaluate(f"{GOLD}\n{GOLD}", f"{GOLD}\n\n{GOLD.replace('Rain', 'Snow')}")
    assert result.status == 1
    assert all(part in result.err for part in ("gold.mrg, line 2", "line 3", "'Rain'", "'Snow'"))


def test_a_failed_parse_lowers_recall(evaluate):
    found = json.loads(evaluate(f"{GOLD}\n{GOLD}", f"(())\n{GOLD}").out)
    assert (found["skipped"], found["recall"], found["precision"]) == (1, 50, 100)


def test_quote_labels_restore_a_mark_that_one_side_deletes(evaluate, tmp_path):
    gold = "(S (NP (NNS cats) (POS ')) (NN food))"
    (tmp_path / "a.prm").write_text("DELETE_LABEL ''\nQUOTE_LABEL ''\nQUOTE_LABEL POS\n")
    result = evaluate(gold, gold.replace("POS", "''"), "--exact", "--params", tmp_path / "a.prm")
    assert json.loads(result.out)["f1"] == 100


def test_empty_files_and_bad_settings_are_refused(evaluate, tmp_path):
    assert "holds no sentences" in evaluate("", "").err
    (tmp_path / "a.prm").write_text("# Comment\nDELETE TOP\n")
    assert "a.prm, line 2" in evaluate(GOLD, GOLD, "--params", tmp_path / "a.prm").err
