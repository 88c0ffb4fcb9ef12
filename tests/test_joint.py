"""The recipe of `en`, in miniature: a teacher, its labels, and a student of both kinds of tree."""

import json
import random

import numpy as np
import pytest
from examples import toy_conllu, write_checkpoint

import jaxparse
from jaxparse import JaxparseError, Sentence
from jaxparse.data.joint_corpus import load_either
from jaxparse.io.treebank import TreebankReader
from jaxparse.nn.pretrained import load_pretrained
from jaxparse.parsers.joint.run_ons import run_ons
from jaxparse.training.selection import mix


@pytest.fixture(scope="module")
def run(tmp_path_factory, toy_treebank):
    folder = tmp_path_factory.mktemp("joint")
    (folder / "toy.conllu").write_text(toy_conllu(random.Random(0), 64))
    (folder / "text.txt").write_text("we saw the cat.\nthe dog fed you.\n")
    bert = write_checkpoint(tmp_path_factory.mktemp("deep"), dim=32, layers=2)
    treebanks = [str(toy_treebank), str(folder / "toy.conllu")]
    settings = {
        "data": {"train": treebanks, "text": str(folder / "text.txt")},
        "model.encoder.pretrained": bert,
        "optimiser": {"learning_rate": 0.01, "pretrained_rate": 0.01},
        "batch_tokens": 128,
        "precision": "float32",
        "stages.teacher": {
            "data.weights": [1, 1],
            "max_steps": 90,
            "model.encoder.frozen_layers": 1,
        },
        "stages.label.data.weights": [1],
        "stages.brackets": {"data.weights": [1, 0], "max_steps": 2},
        "stages.student": {"data.weights": [1, 1, 2], "data.dev": treebanks, "max_steps": 99},
        "stages.student.model.run_ons": 0.01,
    }
    jaxparse.train("en", folder / "run", **settings)
    return folder / "run", bert


def test_the_student_learns_each_tree_from_its_own_treebank(run):
    scores = json.loads((run[0] / "student" / "run.json").read_text())["scores"]
    assert scores["f1"] > 95
    assert scores["las"] > 95
    (sentence,) = jaxparse.load(run[0], precision="float32").parse("we saw a dog.")
    assert sentence.tags == ["PRP", "VBD", "DT", "NN", "."]
    assert sentence.upos == ["PRON", "VERB", "DET", "NOUN", "PUNCT"]


def test_the_teachers_labels_read_back_with_both_trees(run):
    path = run[0] / "label" / "trees.conllu"
    first, _ = load_either(path, TreebankReader(str(path)))
    assert first.heads == [2, 0, 4, 2, 2]
    assert str(first.tree) == "(TOP (S (NP (PRP we)) (VP (VBD saw) (NP (DT the) (NN cat))) (. .)))"


def test_frozen_layers_stay_and_dropped_ones_are_not_loaded(run):
    before = load_pretrained(run[1]).params
    after = jaxparse.load(run[0] / "teacher").params["encoder"]["bert"]
    kernels = [
        (p["layer_0"]["mix"]["kernel"], p["layer_1"]["mix"]["kernel"]) for p in (before, after)
    ]
    assert list(map(np.array_equal, *kernels, strict=True)) == [True, False]
    assert "layer_1" not in load_pretrained(run[1], layers=1).params


def test_one_kind_of_tree_and_a_wrong_number_of_weights_are_refused(run, toy_treebank, tmp_path):
    settings = {"train": toy_treebank, "model.encoder.pretrained": run[1]}
    with pytest.raises(JaxparseError, match=r"data\.weights has 3 weights for these: .*toy\.mrg"):
        jaxparse.train("en", tmp_path, **settings)
    with pytest.raises(JaxparseError, match="hold no dependency trees"):
        jaxparse.train("en", tmp_path, **settings, **{"stages.teacher.data.weights": [1]})


def test_a_tree_in_a_comment_must_be_over_the_sentences_words(tmp_path):
    path = tmp_path / "a.conllu"
    path.write_text("# constituency = (S (NN dog))\n1\tcat\t_\t_\t_\t_\t0\troot\t_\t_\n")
    with pytest.raises(JaxparseError, match="line 2: its constituency comment is not one tree"):
        list(load_either(path, TreebankReader(str(path))))


def test_weights_repeat_and_thin_out_files():
    assert list(mix(["ab", "cdefgh"], [2, 1.5])) == [*"abab", *"cdefgh", *"ceg"]


def test_run_ons_mark_exactly_the_first_words():
    sentences = [Sentence(["First", *["next", ","] * size, "."]) for size in range(1, 30)]
    made = list(run_ons(sentences, 200, seed=0))
    assert len(made) == 200
    for words, starts in made:
        assert starts == [at for at, word in enumerate(words) if at and word.lower() == "first"]
    assert any("." not in words and "," not in words and starts for words, starts in made)


def test_only_pieces_that_no_text_gives_are_left_out_of_a_saved_model(english):
    family, subwords = english.family, english.family.features.subwords
    dropped = subwords.unreachable()
    texts = [subwords.tokenizer.id_to_token(number).removeprefix("##") for number in dropped]
    assert len(dropped) > 1000
    assert not {
        p for text in texts for p in subwords.of_word(text) + subwords.of_word("a" + text)
    } & {*dropped}
    table = np.random.default_rng(0).normal(size=(family.bert.vocabulary, 2))
    stored = family.to_store({"encoder": {"bert": {"pieces": {"embedding": table}}}})
    (back,) = family.from_store(stored)["encoder"]["bert"]["pieces"].values()
    assert np.flatnonzero((back != table).any(1)).tolist() == dropped
