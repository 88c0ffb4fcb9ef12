"""Intervals and the paired test, against the normal approximation and enumeration."""

import json
import random
from itertools import product

import numpy as np
import pytest
from examples import random_tree, toy_conllu

from jaxparse.metrics import significance


def figure(rows):
    return 100 * rows[..., 0].sum(-1) / rows[..., 1].sum(-1)


def two_systems(sentences):
    draw = np.random.default_rng(sentences)
    sizes = draw.integers(1, 30, sentences)
    return (np.stack([draw.binomial(sizes, share), sizes], 1) for share in (0.8, 0.7))


def test_on_many_sentences_intervals_are_those_of_the_delta_method():
    ours, theirs = two_systems(500)
    gaps = ours - theirs * [1, 0]
    for found, rows in [
        (significance.intervals({"f": ours}, 5000), ours),
        (significance.paired({"f": ours}, {"f": theirs}, 5000), gaps),
    ]:
        error = np.linalg.norm(rows @ [100, -figure(rows)]) / rows[:, 1].sum()
        expected = figure(rows) - 1.96 * error, figure(rows) + 1.96 * error
        assert (found["f"]["low"], found["f"]["high"]) == pytest.approx(expected, abs=0.1 * error)


def test_the_p_value_is_that_of_trying_every_swap():
    ours, theirs = two_systems(9)
    swaps = np.array(list(product([False, True], repeat=9)))[..., None]
    gaps = figure(np.where(swaps, theirs, ours)) - figure(np.where(swaps, ours, theirs))
    exact = np.mean(abs(gaps) >= abs(gaps[0]) - 1e-9)
    found = significance.paired({"f": ours}, {"f": theirs}, 20000)["f"]
    assert 0.01 < exact < 0.9 and found["p"] == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize("options", ["evalb", "evalb --exact", "unlabelled", "ud", "ptb-sd"])
def test_the_command_compares_two_systems_by_each_metric(cli, tmp_path, options):
    if options in ("ud", "ptb-sd"):
        truth = toy_conllu(random.Random(0), 40)
        guess = truth.replace("nsubj", "obj").replace("2\tdet", "3\tdet")
    else:
        truth, guess = (
            "".join(random_tree(draw, 8) + "\n" for _ in range(40))
            for draw in map(random.Random, (0, 1))
        )
    gold, pred = tmp_path / "gold", tmp_path / "pred"
    gold.write_text(truth)
    pred.write_text(guess)
    command = "evaluate", gold, pred, "--samples=999", "--metric", *options.split()
    summary = json.loads(cli(*command, "--json", "--against", gold).out)
    for name, row in summary["paired"].items():
        assert (
            summary["intervals"][name]["low"] < summary[name] < summary["intervals"][name]["high"]
        )
        assert row["difference"] == pytest.approx(summary[name] - 100)
        assert row["high"] < 0 and row["p"] == 0.001
    assert "+0.00, +0.00 to +0.00; p 1" in cli(*command, "--against", pred).out
    assert "95% intervals" in cli(*command, "--bootstrap").out
    assert "--samples must be" in cli(*command, "--samples=0").err
