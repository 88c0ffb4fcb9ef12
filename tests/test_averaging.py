"""Tree averaging against every binary tree, and its command."""

import gzip
import json
import random

import pytest
from enumeration import all_trees
from examples import read_tree

import jaxparse
from jaxparse.syntax import Sentence
from jaxparse.syntax.bracketing import narrowing, unlabelled_tree
from jaxparse.syntax.punctuation import word_places


def phrases(spans):
    return {tuple(span[:2]) for span in spans if span[1] - span[0] > 1}


def random_parse(draw, words):
    return unlabelled_tree(Sentence(words), phrases(draw.choice(all_trees(0, len(words)))))


def test_the_average_has_the_most_votes_over_the_words():
    draw = random.Random(0)
    texts = [draw.choices("abcd,(", k=draw.randint(1, 8)) for _ in range(150)]
    parses = [[random_parse(draw, words) for words in texts] for _ in range(4)]
    for words, found, *given in zip(texts, jaxparse.average(*parses), *parses, strict=True):
        places = word_places(words)
        narrow = narrowing(places, len(words))
        ours, *theirs = (phrases(map(narrow, tree.spans)) for tree in (found.tree, *given))

        def votes(spans, theirs=theirs):
            return sum(len(spans & own) for own in theirs), len(spans & theirs[0])

        assert read_tree(str(found.tree)) == found.tree
        assert found.words == words
        if places:
            options = [phrases(tree) for tree in all_trees(0, len(places))]
            assert ours in options
            assert votes(ours) == max(map(votes, options))
    assert [found.tree for found in jaxparse.average(parses[0], parses[0])] == parses[0]


TREES = [
    "(S (NP (D the) (N cat)) (, ,) (VP (V saw) (N us)))",
    "(S (X (X (D the) (N cat)) (, ,)) (X (V saw) (N us)))",
    "(S (D the) (X (N cat) (X (, ,) (X (V saw) (N us)))))",
]


@pytest.fixture
def files(tmp_path):
    paths = [tmp_path / f"{number}.mrg.gz" for number in range(3)]
    for path, tree in zip(paths, TREES, strict=True):
        path.write_bytes(gzip.compress(f"\ufeff{tree}\r\n\r\n(S (N Hm))".encode()))
    return paths


def test_the_command_keeps_words_and_tags_and_gives_the_votes(cli, files):
    assert cli("average", *files).out.splitlines() == [
        "(TOP (X (X (X (D the) (N cat)) (, ,)) (X (V saw) (N us))))",
        "(TOP (X (N Hm)))",
    ]
    first = json.loads(cli("average", *files, "--output=json").out.splitlines()[0])
    assert sorted(first["span_scores"])[0] == 0.6667


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TREES[0], "other.mrg: ends after 1 trees"),
        (TREES[0].replace("cat", "dog"), "other.mrg, line 1: word 2 is 'dog', but 'cat' in"),
        (f"{TREES[0]}\n(S (N Hm) (. .))", "line 2: word 2 is '.', but missing in"),
        ("(S (N cat)", "other.mrg, line 1"),
    ],
)
def test_files_that_do_not_pair_up_get_a_message(cli, files, tmp_path, text, message):
    (tmp_path / "other.mrg").write_text(text)
    result = cli("average", files[0], tmp_path / "other.mrg")
    assert result.status == 1
    assert message in result.err
