"""Splitting raw text, and finding one's way back into it."""

import gzip
import json
import random
import re
from itertools import count, islice

import pytest
from examples import INPUTS

import jaxparse
from jaxparse import JaxparseError
from jaxparse.io.conll import to_conllu
from jaxparse.text.splitting import LONGEST_CHUNK, LONGEST_STRETCH, cut, split_text, split_words

TEXTS = sorted(set((INPUTS / "text").glob("*.txt")) - {INPUTS / "text" / "latin1.txt"})
PARTS = [
    *"\"'`’“”«.,;:?!()[]-*&$/@# \t\n\u00a0\u200dé。5",
    *[
        "''",
        "``",
        "...",
        "n't",
        "cannot",
        "Mr",
        "No",
        "etc",
        " ",
        " ",
        "A",
        "\r\n",
        "http://",
        "\n\n",
    ],
]


def split(text):
    return list(split_text([text], "text"))


def assert_rebuilds(text, sentences):
    assert "".join(s.source for s in sentences) == (text if sentences else "")
    words = [word for sentence in sentences for word in sentence.words]
    assert "".join(words) == "".join(text.removeprefix("\ufeff").split())
    assert [text[start:end] for s in sentences for start, end in s.offsets] == words
    assert all(words)
    for sentence in sentences:
        assert sentence.text == text[sentence.offsets[0][0] : sentence.offsets[-1][1]]
        line = 1 + text.count("\n", 0, sentence.offsets[0][0])
        assert sentence.origin == f"text, line {line}"


@pytest.mark.parametrize("path", TEXTS, ids=lambda path: path.name)
def test_awkward_text_can_be_rebuilt_exactly(path):
    text = path.read_bytes().decode()
    assert_rebuilds(text, split(text))


def test_random_text_can_be_rebuilt_however_it_arrives_and_is_cut():
    generator = random.Random(0)
    for _ in range(3000):
        text = "".join(generator.choices(PARTS, k=generator.randint(1, 20)))
        whole = split(text)
        assert_rebuilds(text, whole)
        assert [s.words for s in split_text(text, "by characters")] == [s.words for s in whole]
        starts = [[i for i in range(1, len(s.words)) if generator.random() < 0.3] for s in whole]
        assert_rebuilds(text, [p for s, at in zip(whole, starts, strict=True) for p in cut(s, at)])


@pytest.mark.parametrize(
    "marked",
    [
        "“|I ca|n’t|,|” she said|.",
        "We can|not|, and you should|n't|'ve|; I|'m gon|na ask O'Neill|'s dogs|' vet|.",
        "A well|-|known co-author sent e-mail and|/|or a 3|-|page fax|.",
        "See (|https://example.org/a_(b)?c=1&d=2|)|, www.example.org|, or me@example.org|.",
        "Dr. Lee of the U.S. paid $|1,200.50 (|5|%|) at 10:30|pm on 11/28/2000|, see Fig. 2|.",
        "Wait|... what|?! Great -- really :) call 713-853-3989 about AT&T|, pens|, etc|.",
        "Tea 👩‍👩‍👧|🇫🇷 for cafe\u0301 @friend #tag|!",
    ],
)
def test_words_follow_the_treebanks(marked):
    assert split_words(marked.replace("|", "")) == re.split("[| ]", marked)


def test_hyphens_stay_inside_words_for_a_model_that_learned_them_so():
    assert split_words("A well-known 3/4-inch pipe", hyphens=False)[:2] == ["A", "well-known"]
    assert not jaxparse.load("right").hyphens


@pytest.mark.parametrize(
    "marked",
    [
        "Ms. Lee met J. Doe in Ft. Worth. |They left the U.S. |The end came.",
        'He said "Stop!" and left. |"Why?" she asked. |(Nobody knew.) |It rained.',
        "1. Open the lid. |2. Pour.",
        "it rained. |we left",
        "We grew E. coli in 5 ml. of broth... Then we\nwaited. |It grew.",
        "A heading\n \n|It rained. |The\r\nroof leaked.\r\n\r\n|we left",
    ],
)
def test_rules_end_a_sentence_only_where_they_are_sure(marked):
    assert [s.source for s in split(marked.replace("|", ""))] == marked.split("|")


def test_splitting_agrees_with_the_english_web_treebank(data):
    gold = jaxparse.read_treebank(data / "dependency/en_ewt/en_ewt-ud-dev.conllu.gz")
    same = sum(split_words(s.conll.comment("text")) == s.words for s in gold)
    assert same / len(gold) > 0.92


def test_endless_text_with_no_punctuation_is_passed_on_in_stretches():
    stretches = islice(split_text((f"word{n} " for n in count()), "text"), 2)
    assert [len(stretch.words) for stretch in stretches] == [LONGEST_STRETCH] * 2


def test_an_endless_word_is_refused():
    with pytest.raises(JaxparseError, match=r"text, line 2: a word or a space of over 1,000,000"):
        split("Fine.\n" + "a" * (2 * LONGEST_CHUNK))


def test_a_file_as_users_save_it_gives_the_same_offsets(cli, tmp_path):
    text = "It rained. The\nroof leaked.\n\nWe left."
    saved = b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(saved))
    result = cli("parse", tmp_path / "a.txt.gz", "--model", "right", "--output", "json")
    rows = list(map(json.loads, result.out.splitlines()))
    assert [[text[a:b] for a, b in row["offsets"]] for row in rows] == [r["words"] for r in rows]
    assert rows[1]["text"] == "The\nroof leaked."
    pairs = (zip(["", *row["words"]], row["gaps"], strict=True) for row in rows)
    assert "".join(word + gap for each in pairs for word, gap in each) == text


def test_conllu_records_contractions_and_white_space():
    (sentence,) = split("\tI can't,\n  Sam's.")
    rows = [line.split("\t") for line in to_conllu(sentence, 1).strip().split("\n")]
    assert rows[1] == ["# text = I can't, Sam's."]
    assert [(row[0], row[1], row[9]) for row in rows[2:]] == [
        ("1", "I", r"SpacesBefore=\t"),
        ("2-3", "can't", "SpaceAfter=No"),
        ("2", "ca", "_"),
        ("3", "n't", "_"),
        ("4", ",", r"SpacesAfter=\n\s\s"),
        ("5-6", "Sam's", "SpaceAfter=No"),
        ("5", "Sam", "_"),
        ("6", "'s", "_"),
        ("7", ".", "SpaceAfter=No"),
    ]
