"""Unlabelled F1 and the baselines."""

import json
import random

import pytest
from enumeration import all_trees
from examples import INPUTS, random_tree, read_tree

import jaxparse
from jaxparse import Sentence
from jaxparse.metrics import unlabelled
from jaxparse.syntax.bracketing import unlabelled_tree, widen

FILES = [INPUTS / f"scoring/unlabelled.{side}.mrg" for side in ("gold", "pred")]


def sentence(text):
    return Sentence.from_tree(read_tree(text))


def test_the_listed_case_and_its_convention(cli):
    summary = json.loads(cli("evaluate", *FILES, "--metric", "unlabelled", "--json").out)
    assert [summary[name] for name in ("matched", "gold", "predicted")] == [2, 3, 4]
    assert (summary["sentence_f1"], summary["corpus_f1"]) == pytest.approx((60, 57.14), abs=0.01)
    assert summary["baselines"]["right"]["corpus_f1"] == summary["corpus_f1"]
    assert sum(row["gold"] for row in summary["by_label"].values()) == 3
    assert "counts as 100" in cli("evaluate", *FILES, "--metric", "unlabelled").out


def test_only_the_published_quirk_leaves_a_root_chain_unmatched():
    gold = [sentence("(TOP (S (VP (VB see) (NP (DT the) (NN cat)))))")]
    assert unlabelled.summarise(gold, gold)["sentence_f1"] == 100
    assert unlabelled.summarise(gold, gold, exact=True)["recall"] == 50


def test_a_missing_parse_scores_zero_and_other_words_are_an_error():
    gold = [sentence("(TOP (S (NN a) (NN b)))")]
    assert unlabelled.summarise(gold, [Sentence(["a", "b"])])["sentence_f1"] == 0
    with pytest.raises(jaxparse.JaxparseError, match="'b' in the gold tree and 'c'"):
        unlabelled.summarise(gold, [sentence("(TOP (S (NN a) (NN c)))")])


@pytest.mark.parametrize("seed", range(10))
def test_the_oracle_is_the_best_binary_tree(seed):
    gold = sentence(random_tree(random.Random(seed), 6))
    parses = [Sentence.from_tree(unlabelled_tree(gold, spans)) for spans in all_trees(0, 6)]
    summaries = [unlabelled.summarise([gold], [parse]) for parse in parses]
    best = max(summary["sentence_f1"] for summary in summaries)
    assert summaries[0]["baselines"]["oracle"]["sentence_f1"] == pytest.approx(best)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("left", "(((((a b) ,) c) d) e)"),
        ("right", "(a (b (, (c (d e)))))"),
        ("balanced", "(((a b) , (c d)) e)"),
    ],
)
def test_baselines_parse_like_any_model(cli, name, expected):
    out = cli("parse", "--model", name, "--input", "tokens", "--text", "a b , c d e").out
    labelled = expected.replace("(", "(X ")
    for word in "abcde,":
        labelled = labelled.replace(word, f"(XX {word})")
    assert out == f"(TOP {labelled})\n"


@pytest.mark.parametrize("name", ["left", "right", "balanced"])
def test_baseline_parsers_score_what_the_summary_says(data, name):
    gold = jaxparse.read_treebank(data / "constituency/ptb-sample/dev.mrg")
    summary = unlabelled.summarise(gold, jaxparse.load(name).stream(gold))
    assert summary["sentence_f1"] == pytest.approx(summary["baselines"][name]["sentence_f1"])


def test_tokens_set_aside_fall_to_the_lowest_node_over_both_neighbours():
    words, kept = ["``", "a", "b", "!", "c", "''", "d", "."], [1, 2, 4, 6]
    spans = [widen(span, kept, len(words)) for span in [(0, 4), (0, 3), (1, 3)]]
    assert spans == [(0, 8), (1, 5), (2, 5)]
