"""Parsing with the shipped model, from Python and from the command line."""

import json
import os
import random
import subprocess
import sys

import pytest
from examples import INPUTS, read_tree

import jaxparse
from jaxparse import JaxparseError
from jaxparse.runtime.saved import SHIPPED

TEXT = INPUTS / "text"
EXPECTED = json.loads((TEXT / "tokens.expected.json").read_text("utf-8"))
CAT = "(TOP (S (NP (DT The) (NN cat)) (VP (VBD sat)) (. .)))"


@pytest.fixture
def parse(cli, english, monkeypatch):
    """`jaxparse parse`, over one loaded model so that its shapes compile once."""

    def load(model, *, max_length, **_):
        monkeypatch.setattr(english, "max_length", max_length or english.max_length)
        return english

    monkeypatch.setattr("jaxparse.cli.parse.load", load)
    return lambda *arguments: cli("parse", *arguments)


def lines_of(result):
    return result.out.split("\n")[:-1]


def test_raw_text_becomes_tagged_trees(english):
    first, second = english.parse("The cat sat. It purred.")
    assert str(first.tree) == CAT
    assert (second.words, second.tags) == (["It", "purred", "."], ["PRP", "VBD", "."])
    assert (second.heads, second.upos) == ([2, 0, 2], ["PRON", "VERB", "PUNCT"])
    assert english.parse_tokens([["The", "cat", "sat", "."]]) == [first]


@pytest.mark.parametrize("name", sorted(set(EXPECTED) - {"latin1.txt"}))
def test_awkward_tokens_come_out_unchanged(parse, name):
    brackets = parse(TEXT / name, "--input", "tokens")
    objects = parse(TEXT / name, "--input", "tokens", "--output", "json")
    assert brackets.status == objects.status == 0
    assert [read_tree(line).words if line else [] for line in lines_of(brackets)] == EXPECTED[name]
    assert [json.loads(line)["words"] for line in lines_of(objects)] == EXPECTED[name]


def test_other_encodings_are_refused(parse):
    result = parse(TEXT / "latin1.txt", "--input", "tokens")
    assert result.status == 1
    assert "latin1.txt, line 2: not UTF-8" in result.err


def test_a_sentence_over_the_limit_is_named_and_the_others_keep_their_places(parse):
    whole = lines_of(parse(TEXT / "very-long.txt", "--input", "tokens"))
    limited = parse(TEXT / "very-long.txt", "--input", "tokens", "--max_length", 100)
    assert limited.status == 1
    assert "line 2: not parsed: its 602 words are over the limit of 100" in limited.err
    assert lines_of(limited) == [whole[0], "", whole[2]]


@pytest.mark.slow
def test_the_default_limit_is_1024_words(english):
    longest, over = english.parse_tokens([["unlikeliest"] * 1024, ["word"] * 1025])
    assert len(read_tree(str(longest.tree)).words) == 1024
    assert (len(over.words), over.tree) == (1025, None)


@pytest.mark.slow
def test_a_tree_does_not_depend_on_its_batch(english):
    """Word salad has many near ties, so it shows any change in rounding."""
    generator = random.Random(0)
    words = (TEXT / "very-long.txt").read_text().split()
    sentences = [generator.choices(words, k=generator.randint(1, 10)) for _ in range(150)]
    alone = [english.parse_tokens([sentence])[0] for sentence in sentences]
    assert english.parse_tokens(sentences) == alone
    assert english.parse_tokens(sentences[::-1]) == alone[::-1]


def test_treebank_input_keeps_words_and_tags_but_not_structure(parse, tmp_path):
    (tmp_path / "a.mrg").write_text("( (ZZ (A The) (B cat) (-NONE- *) (C sat) (D .)))")
    assert parse(tmp_path / "a.mrg").out == "(TOP (S (NP (A The) (B cat)) (VP (C sat)) (D .)))\n"


def test_lines_are_never_joined_or_split(parse):
    result = parse("--text", "It rained. We left\n\nhome.", "--input", "lines", "--output", "json")
    assert [len(json.loads(line)["words"]) for line in lines_of(result)] == [5, 0, 2]


def test_a_word_with_a_space_stays_one_leaf(english):
    (sentence,) = english.parse_tokens([["New York", "sleeps"]])
    assert sentence.words == ["New York", "sleeps"]
    assert len(read_tree(str(sentence.tree)).words) == 2


@pytest.mark.parametrize("tokens", [["The cat"], [["The", ""]], [[1, 2]]])
def test_anything_but_lists_of_words_is_refused(english, tokens):
    with pytest.raises(JaxparseError, match="sentence 1: words must be a list"):
        english.parse_tokens(tokens)


def test_the_command_works_offline_in_a_pipe_under_the_c_locale():
    result = subprocess.run(
        [sys.executable, "-m", "jaxparse", "parse"],
        input="The cat sat. Die Bäckerin grüßt 小猫.".encode(),
        env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "HF_HUB_OFFLINE": "1"},
        capture_output=True,
        check=True,
    )
    first, second = result.stdout.decode().splitlines()
    assert first == CAT
    assert read_tree(second).words == ["Die", "Bäckerin", "grüßt", "小猫", "."]


@pytest.mark.slow
def test_the_model_finds_the_ends_of_sentences_with_no_punctuation(english):
    spoken = ["i went to the store yesterday", "it was closed", "we will try again tomorrow"]
    assert [sentence.text for sentence in english.parse(" ".join(spoken))] == spoken
    text = "\n".join(spoken * 100)
    parsed = english.parse(text)
    assert "".join(sentence.source for sentence in parsed) == text
    assert all(sentence.tree and sentence.heads for sentence in parsed)
    assert sum(sentence.text in spoken for sentence in parsed) > 240
    assert list(english.stream(parsed)) == parsed


def test_conll_input_comes_back_as_conll_with_its_own_columns(parse):
    path = INPUTS / "conllu" / "multiword.conllu"

    def columns(text, *kept):
        return [[row.split("\t")[k] for k in kept] for row in text.splitlines() if "\t" in row]

    kept = 0, 1, 2, 3, 4, 5, 8, 9
    assert columns(parse(path).out, *kept) == columns(path.read_text("utf-8"), *kept)
    retagged = parse("--text", "1\tDogs\t_\tX\tY\t_\t_\t_\t_\t_", "--input", "conllu", "--retag")
    assert columns(retagged.out, 3, 4, 6) == [["NOUN", "NNS", "0"]]


def test_the_shipped_model_is_small_and_accurate(english, data):
    files = "constituency/masc/dev.mrg.gz", "dependency/en_ewt/en_ewt-ud-dev.conllu.gz"
    gold = [s for name in files for s in jaxparse.read_treebank(data / name, skip_bad=True)[::6]]
    scores = english.family.score(gold, list(english.stream(gold)))
    assert scores["f1"] > 87.5
    assert scores["las"] > 89
    assert sum(path.stat().st_size for path in (SHIPPED / "en").iterdir()) <= 24e6
