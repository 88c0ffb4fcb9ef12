"""Reading, normalising and writing trees, and `jaxparse check`."""

import gzip
import random
import re

import nltk
import pytest
from examples import INPUTS, random_tree, read_tree

from jaxparse import JaxparseError, read_treebank
from jaxparse.draw.terminal import draw_tree
from jaxparse.io.brackets import scan
from jaxparse.io.lines import read_lines
from jaxparse.syntax.binarisation import from_cells, to_cells
from jaxparse.syntax.normalisation import normalise

TREES = INPUTS / "trees"
SOUND = sorted(path.stem for path in TREES.glob("*.expected"))
GOOD = "(S (NP (NN a)) (VP (VB b)))"


def through_chart(tree):
    cells = to_cells(tree)
    assert len(cells) == 2 * len(tree.words) - 1
    return from_cells(tree.words, tree.tags, cells)


@pytest.mark.parametrize("name", SOUND)
def test_normalised_trees_are_as_expected_and_survive_the_chart(name):
    trees = [sentence.tree for sentence in read_treebank(TREES / f"{name}.mrg")]
    assert list(map(str, trees)) == (TREES / f"{name}.expected").read_text("utf-8").splitlines()
    assert [through_chart(tree) for tree in trees] == trees


@pytest.mark.parametrize("name", SOUND)
def test_reading_and_writing_without_normalising_keeps_everything(name):
    path = TREES / f"{name}.mrg"
    written = " ".join(str(entry.tree) for entry in scan(read_lines(path)) if entry.tree)
    items = re.compile(r"[()]|[^()\s]+").findall
    assert items(written) == items(path.read_text("utf-8"))


def test_random_trees_match_nltk_and_survive_the_chart():
    generator = random.Random(0)
    for _ in range(300):
        text = random_tree(generator, generator.randint(1, 12))
        tree = read_tree(text)
        assert tree.to_nltk() == nltk.Tree.fromstring(text)
        assert str(through_chart(tree)) == text


def test_nothing_recurses_on_depth():
    text = "(TOP " + "(X (T w) " * 3000 + "(T w)" + ")" * 3001
    assert str(through_chart(normalise(read_tree(text)))) == text


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace(" ", "\n"),
        lambda text: text.replace("\n", " "),
        lambda text: text.replace("\n", "\n\n  "),
        lambda text: re.sub(r"\n +", "\n", text),
        lambda text: text.replace(") (", ") \u00a0 ("),
    ],
)
def test_layout_and_gzip_change_nothing(tmp_path, change):
    original = TREES / "multi-line.mrg"
    (tmp_path / "a.mrg.gz").write_bytes(gzip.compress(change(original.read_text()).encode()))
    assert read_treebank(tmp_path / "a.mrg.gz") == read_treebank(original)


def test_a_tree_with_no_words_is_left_out_with_a_warning(cli):
    path = TREES / "empty-after-traces.mrg"
    result = cli("evaluate", path, path)
    assert "no words: 1 (line 2)" in result.err
    assert "2 sentences" in result.out
    assert "F1 100.00" in result.out


@pytest.mark.parametrize(
    ("name", "message"),
    [("bad-unclosed", r"line 2: .*missing 1 '\)'"), ("bad-extra-close", r"line 3: unmatched '\)'")],
)
def test_unbalanced_trees_are_named_and_skipping_keeps_the_others(name, message):
    with pytest.raises(JaxparseError, match=f"{name}.mrg, {message}"):
        read_treebank(TREES / f"{name}.mrg")
    assert [len(s.words) for s in read_treebank(TREES / f"{name}.mrg", skip_bad=True)] == [2, 2]


@pytest.mark.parametrize(
    ("bad", "line", "cause"),
    [
        ("(S (NP (NN a)) (VP (VB b))", 2, "missing 1"),
        ("(S (NP (NN a)))\n   (VP (VB b)))", 3, "unmatched"),
        ("(S (NP -NONE- *-1)\n   (VP (VB b)))", 2, "stray word '-NONE-'"),
        ("(S (NP (NN a))\n   ((VP (VB b))))", 3, "no label"),
        ("(S (NP) (VP (VB b)))", 2, "'(NP' holds no"),
        ("Just some words .", 2, "stray word 'Just'"),
        ("Words (in brackets) here .", 2, "stray word 'Words'"),
    ],
)
def test_a_fault_spoils_only_its_own_tree(bad, line, cause):
    first, *middle, last = scan([GOOD, *bad.split("\n"), GOOD])
    assert str(first.tree) == str(last.tree) == GOOD
    (entry,) = middle
    assert entry.faults[0].line == line
    assert cause in entry.faults[0].cause


def test_check_lists_every_fault_then_statistics(cli, tmp_path):
    path = tmp_path / "a.mrg"
    path.write_text(f"{GOOD})\n{GOOD}\n(S (NP x y)\n  ((VB z)))\n(S (NN a)\n{GOOD}\n")
    result = cli("check", path)
    assert result.status == 1
    assert re.findall(r"a\.mrg, line (\d+)", result.out) == ["1", "3", "4", "5"]
    assert re.search(r"sentences +2\nwords +4\n", result.out)
    assert cli("check", TREES / "traces.mrg").status == 0


def test_unreadable_files_get_a_message(cli, tmp_path):
    (tmp_path / "cut.mrg.gz").write_bytes(gzip.compress(GOOD.encode())[:-9])
    assert "cut.mrg.gz: cannot be read" in cli("check", tmp_path / "cut.mrg.gz").err
    assert "No such file" in cli("check", tmp_path / "absent.mrg").err
    assert "holds no sentences" in cli("check", INPUTS / "text/empty.txt").err


@pytest.mark.parametrize(
    ("setting", "stored", "expected"),
    [
        ("auto", "( (NP (CODE <b>) (SYM *) (CODE -LRB-)))", "(TOP (NP (SYM *)))"),
        ("penn", "( (NP (CODE <b>) (SYM \\)))", "(TOP (NP (CODE <b>) (SYM \\)))"),
        ("masc-parentheses", "( (NP (CODE <b>) (CODE -LRB-)))", "(TOP (NP (-LRB- -LRB-)))"),
        ("auto", "( (IP-MAT (NP-SBJ *pro*) (NP;*SBJ* (N 猫))) (ID 1_a))", "(TOP (IP (NP (N 猫))))"),
        ("auto", "( (NP (N a) (ID b)))", "(TOP (NP (N a) (ID b)))"),
        ("auto", "( (ROOT (NP (N a))))", "(TOP (NP (N a)))"),
        ("auto", "( (FW P.S.))", "(TOP (FW P.S.))"),
    ],
)
def test_named_normalisations(setting, stored, expected):
    assert str(normalise(read_tree(stored), setting)) == expected


def test_a_drawn_tree_shows_its_structure_and_no_control_characters():
    tree = read_tree("(TOP (S (NP (DT The) (NN \x1bcat)) (VP (VBD sat))))")
    assert draw_tree(tree).split("\n") == [
        "TOP ─ S ┬ NP ┬ DT The",
        "        │    └ NN \\u001bcat",
        "        └ VP ─ VBD sat",
    ]


# Sentences and words as the data's own README counts them, less MASC's two malformed trees.
@pytest.mark.parametrize(
    ("name", "sentences", "words"),
    [
        ("masc/train.mrg.gz", 28066, None),
        ("masc/dev.mrg.gz", 2549, None),
        ("masc/test.mrg.gz", 2931, 52910),
        ("craft/train.mrg.gz", 18951, 493380),
        ("craft/dev.mrg.gz", 2780, 67652),
        ("craft/test.mrg.gz", 9099, 232619),
        ("ptb-sample/train.mrg.gz", 3396, 81793),
        ("gum-auto/open-train.mrg.gz", 3707, 76760),
        ("gum-auto/nc-train.mrg.gz", 6517, 100650),
        ("keyaki-ja/train.psd.gz", 1759, 46440),
        ("keyaki-ja/dev.psd", 481, 12771),
        ("keyaki-ja/test.psd", 505, 11014),
    ],
)
@pytest.mark.slow
def test_real_treebanks_have_their_published_size_and_lose_nothing(data, name, sentences, words):
    found = read_treebank(data / "constituency" / name, skip_bad=words is None)
    assert len(found) == sentences
    assert words in (None, sum(len(sentence.words) for sentence in found))
    for sentence in found:
        assert read_tree(str(through_chart(sentence.tree))) == sentence.tree
