"""Reading, writing and checking CoNLL-U and CoNLL-X."""

import gzip
import re

import pytest
from examples import INPUTS

import jaxparse
from jaxparse import JaxparseError, Sentence
from jaxparse.io.conll import to_conllu

CONLLU = INPUTS / "conllu"


def rewritten(path):
    return "".join(map(to_conllu, jaxparse.read_treebank(path, gold=False)))


def statistics(output):
    return {line[:21].strip(): line[21:] for line in output.splitlines()}


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("multiword.conllu", [5, 4]),
        ("empty-nodes.conllu", [6]),
        ("comments.conllu", [2]),
        ("spaces-in-form.conllu", [3, 3]),
        ("no-heads.conllu", [3]),
        ("bad-cycle.conllu", [2, 4]),
        ("bad-two-roots.conllu", [4]),
        ("conll-x.conllx", [4]),
    ],
)
def test_files_come_back_byte_for_byte(name, sizes):
    assert [len(s.words) for s in jaxparse.read_treebank(CONLLU / name, gold=False)] == sizes
    assert rewritten(CONLLU / name).encode() == (CONLLU / name).read_bytes()


def test_line_ends_and_blank_lines_are_only_layout(tmp_path):
    assert rewritten(CONLLU / "crlf.conllu") == (CONLLU / "crlf.conllu").read_text()
    unended = CONLLU / "no-final-blank.conllu"
    assert rewritten(unended) == unended.read_text() + "\n\n"
    clean = (CONLLU / "multiword.conllu").read_text()
    messy = "\ufeff\n" + clean.replace("\n\n", "\n \t\n\n").replace("\n", "\r\n")
    (tmp_path / "any.name.gz").write_bytes(gzip.compress(messy.encode()))
    assert rewritten(tmp_path / "any.name.gz") == clean


def test_a_sentence_has_its_words_tags_tree_and_other_columns():
    (sentence,) = jaxparse.read_treebank(CONLLU / "conll-x.conllx")
    assert sentence == Sentence(
        ["The", "pond", "froze", "."],
        ["DT", "NN", "VB", "."],
        heads=[2, 3, 0, 3],
        relations=["NMOD", "SBJ", "ROOT", "P"],
    )
    assert sentence.conll.lemmas[2] == "freeze"
    assert [row.split("\t")[6:8] for row in to_conllu(sentence.bare()).splitlines()[:4]] == [
        ["_", "_"]
    ] * 4


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("no-heads", "line 3: sentence nh-1: the HEAD of 'Clouds' is missing"),
        ("bad-cycle", "line 8: sentence cy-2: the heads of words 1, 2, 3 form a cycle"),
        ("bad-two-roots", "line 6: sentence tr-1: several roots: words 2 and 4"),
        ("bad-columns", "line 8: 9 columns found and 10 expected"),
    ],
)
def test_bad_gold_data_is_refused_by_every_command(cli, tmp_path, name, message):
    path = CONLLU / f"{name}.conllu"
    train = ["train", "arc-standard", "--out", tmp_path, "--data.train", path]
    for result in (cli("check", path), cli("evaluate", path, path), cli(*train)):
        assert result.status == 1
        assert f"{name}.conllu, {message}" in result.err


def test_several_roots_can_be_allowed_and_bad_sentences_skipped(cli):
    path = CONLLU / "bad-two-roots.conllu"
    assert "--several_roots" in cli("evaluate", path, path).err
    assert cli("check", path, "--several_roots").status == 0
    assert "LAS 100.00" in cli("evaluate", path, path, "--several_roots").out
    assert len(jaxparse.read_treebank(CONLLU / "bad-cycle.conllu", skip_bad=True)) == 1


def test_check_lists_every_fault_once_with_its_line(cli, tmp_path):
    rows = [
        "1 a _ X _ _ 0 root _ _",
        "3 b _ X _ _ 1 dep _ _",
        "4 c _ X _ lower=x 1 dep _ _",
        "",
        "1-3 de _ _ _ _ _ _ _ _",
        "1 d _ X _ _ 0 root _ _",
        "2 e _ X _ _ 1 dep _ _",
        "",
        "1 f _ X _ _ 7 dep _ _",
        "1.1 g _ X _ _ 1 _ _ _",
        "2 h _ X _ _ 2 dep _ _",
    ]
    (tmp_path / "bad.conllu").write_text("\n".join(rows).replace(" ", "\t"))
    result = cli("check", tmp_path / "bad.conllu")
    assert result.status == 1
    assert re.findall(r"line (\d+): (\S+ \S+ \S+)", result.out) == [
        ("2", "found ID 3"),
        ("3", "FEATS must be"),
        ("5", "the range 1-3"),
        ("9", "word 1 has"),
        ("10", "an empty node"),
        ("11", "word 2 is"),
    ]


@pytest.mark.parametrize("name", ["conll-x.conllx", "crlf.conllu", "empty-nodes.conllu"])
def test_check_passes_sound_files(cli, name):
    assert cli("check", CONLLU / name).status == 0


def test_a_word_that_conllu_cannot_hold_is_refused():
    for word in ("a\tb", "a\nb"):
        with pytest.raises(JaxparseError, match="tab or line end"):
            to_conllu(Sentence([word]))


def test_the_other_kind_of_treebank_gets_a_message(cli, tmp_path):
    arcs, brackets = CONLLU / "comments.conllu", INPUTS / "trees/wrappers.mrg"
    train = ["--out", tmp_path, "--data.train"]
    for result in (
        cli("evaluate", brackets, arcs),
        cli("evaluate", arcs, arcs, "--metric", "evalb"),
        cli("train", "chart-kitaev-small", *train, arcs),
    ):
        assert "comments.conllu: holds dependency trees; expected constituency" in result.err
    for result in (cli("evaluate", arcs, brackets), cli("train", "mst-linear", *train, brackets)):
        assert "wrappers.mrg: holds constituency trees; expected dependency" in result.err


# The validator's cases whose fault is in the comments, the blank lines or Unicode's forms.
NOT_OF_ROWS = {
    *("extra-empty-line", "missing-final-line", "non-unix-newline", "pseudo-empty-line"),
    *("seemingly-empty-line", "unicode-normalization", "missing-space-after", "no-sent_id"),
    *("multiple-sent-id", "multiple-sent_id", "parallel-id"),
}


def test_the_validators_cases_read_whole_or_are_refused_and_flagged(cli, data):
    paths = sorted((data / "format-cases/conllu").glob("*/*.conllu"))
    assert len(paths) == 94
    for path in paths:
        sound = path.parent.name in ("valid", "invalid-level3") or path.stem in NOT_OF_ROWS
        try:
            lines = rewritten(path).splitlines()
        except JaxparseError as error:
            assert not sound and re.search(r"\.conllu, line \d+: ", str(error)), path
        else:
            given = path.read_text().splitlines()
            assert list(filter(None, lines)) == [line for line in given if line.strip()], path
        assert cli("check", path).status == (not sound), path


@pytest.mark.parametrize(
    ("name", "sentences", "words", "crossing", "ranges"),
    [
        ("en_ewt/en_ewt-ud-train.conllu.gz", 12544, 204577, 2.3, 2614),
        ("en_ewt/en_ewt-ud-dev.conllu.gz", 2001, 25147, 1.5, 359),
        ("en_ewt/en_ewt-ud-test.conllu.gz", 2077, 25094, 1.3, 354),
        ("la_perseus/la_perseus-ud-train.conllu.gz", 1334, 18259, 41.0, 166),
        ("la_perseus/la_perseus-ud-test.conllu.gz", 939, 10964, 41.1, 189),
        ("th_tud/th_tud-ud-train.conllu.gz", 2902, 62011, 1.3, 0),
        ("th_tud/th_tud-ud-dev.conllu", 362, 7521, 1.9, 0),
        ("th_tud/th_tud-ud-test.conllu", 363, 7683, 1.7, 0),
        ("fr_sequoia/fr_sequoia-ud-train.conllu.gz", 2231, 50502, 2.6, 1360),
        ("fr_sequoia/fr_sequoia-ud-dev.conllu", 412, 9999, 2.2, 282),
        ("fr_sequoia/fr_sequoia-ud-test.conllu", 456, 10044, 2.0, 310),
    ],
)
@pytest.mark.slow
def test_real_treebanks_pass_with_their_known_counts(
    cli, data, name, sentences, words, crossing, ranges
):
    path = data / "dependency" / name
    result = cli("check", path)
    found = statistics(result.out)
    assert result.status == 0
    assert [found[key] for key in ("sentences", "words", "multiword tokens")] == [
        str(count) for count in (sentences, words, ranges)
    ]
    assert found["non-projective"].startswith(f"{crossing}% of sentences")
    stored = path.read_bytes()
    assert rewritten(path).encode() == (gzip.decompress(stored) if ".gz" in name else stored)
