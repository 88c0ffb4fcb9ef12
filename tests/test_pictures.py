"""SVG pictures, the HTML page, and the verdicts on them, against the scorers."""

import random
from collections import Counter
from html.parser import HTMLParser
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
from examples import INPUTS, random_heads, random_tree, read_tree

import jaxparse
from jaxparse import Sentence, read_treebank
from jaxparse.draw.layout import cells
from jaxparse.draw.plot import by_length
from jaxparse.io.conll import to_conllu
from jaxparse.metrics import attachment, evalb
from jaxparse.metrics.verdicts import count_errors, judge

AWKWARD = ["<script>", "&amp;", "]]>", "รู้สึก", "日本語", "\x1b[31m", "\ud800"]


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg) if element.text]


def kinds(svg):
    return [element.get("class") for element in ElementTree.fromstring(svg) if element.get("class")]


def test_verdicts_on_phrases_add_up_to_evalb():
    rng = random.Random(0)
    for _ in range(300):
        size = rng.randint(1, 7)
        gold, parse = (
            Sentence.from_tree(read_tree(random_tree(rng, size).replace("(T0", "(,")))
            for _ in range(2)
        )
        (score,) = evalb.score_sentences([gold], [parse])
        given, wanted = (Counter(side.phrases) for side in judge(parse, gold))
        assert (given["correct"], given["crossing"]) == (len(score.matched), score.crossing)
        assert wanted["missed"] == len(score.gold) - len(score.matched)
        errors = len(score.gold) + len(score.predicted) - 2 * len(score.matched)
        assert count_errors(parse, gold) == errors


def test_verdicts_on_arcs_add_up_to_uas_and_las():
    rng = random.Random(1)
    for _ in range(50):
        gold, parse = (
            Sentence(
                list("abcde"),
                heads=random_heads(rng, 5),
                relations=rng.choices(["obl", "obl:agent", "obj"], k=5),
            )
            for _ in range(2)
        )
        given, score = Counter(judge(parse, gold)[0].arcs), attachment.summarise([gold], [parse])
        assert 20 * given["correct"] == score["las"] == 100 - 20 * count_errors(parse, gold)
        assert 100 - 20 * given["misattached"] == score["uas"]


@pytest.mark.parametrize(
    ("models", "expected"),
    [
        (["left"], ["compatible", "correct", "correct", "correct", "unjudged", "unjudged"]),
        (["right"], ["compatible", "crossing", "crossing", "correct", "missed", "unjudged"]),
        ([], ["unjudged", "unjudged"]),
    ],
)
def test_a_picture_tells_unlabelled_brackets_apart(cli, tmp_path, models, expected):
    (tmp_path / "a.mrg").write_text("(S (NP (DT a) (JJ <script>) (NN &)) (VBD sat) (. .))\n")
    command = ["draw", tmp_path / "a.mrg", "--out", tmp_path / "a.svg"]
    assert cli(*command, *(f"--model={model}" for model in models)).status == 0
    svg = (tmp_path / "a.svg").read_text()
    assert kinds(svg)[: len(expected)] == expected
    assert texts(svg).count("<script>") == len(models) + 1
    assert "has no sentence 2" in cli(*command, "--sentence=2").err


def test_notebooks_show_both_kinds_of_tree_with_words_as_text():
    tree = read_tree(f"(S {' '.join(f'(W {word})' for word in AWKWARD)})")
    arcs = Sentence(AWKWARD, heads=[0, *range(1, 7)], relations=["root", *["<b>"] * 6])
    words = [*AWKWARD[:5], "\\u001b[31m", "\ufffd"]
    assert texts(tree._repr_svg_()) == ["S", *["W"] * 7, *words]
    assert texts(arcs._repr_svg_()) == [*arcs.relations, *words]
    assert texts(read_tree("(W alone)")._repr_svg_()) == ["W", "alone"]
    assert Sentence(["bare"])._repr_svg_() is None
    assert [cells(word) for word in AWKWARD[3:5]] == [3, 6]


def test_no_text_leaves_the_picture_or_covers_its_neighbour():
    rng = random.Random(2)
    for size in (1, 2, 5, 40, 1024):
        tree = read_tree(random_tree(rng, size).replace("(T0", "(LONG-TAG"))
        heads, relations = random_heads(rng, size), ["a:long-relation"] * size
        svg = ElementTree.fromstring(Sentence(tree.words, tree.tags, tree)._repr_svg_())
        arcs = ElementTree.fromstring(
            Sentence(tree.words, None, None, heads, relations)._repr_svg_()
        )
        for picture in (svg, arcs):
            boxes = sorted(
                (int(text.get("y")), int(text.get("x")) - half, int(text.get("x")) + half)
                for text in picture
                if text.text and (half := 0.3 * len(text.text) * int(text.get("font-size")))
            )
            assert all(0 < y < int(picture.get("height")) for y, _, _ in boxes)
            assert all(left > 0 and right < int(picture.get("width")) for _, left, right in boxes)
            assert all(a[2] <= b[1] for a, b in pairwise(boxes) if a[0] == b[0])


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.ids, self.text = set(), [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.ids += [value for name, value in attributes if name == "id"]

    def handle_data(self, data):
        self.text += data


def test_a_page_puts_the_worst_sentence_first(cli, tmp_path):
    words = ["<script>", "</script>", "<img>"]
    for name, trees in (
        ("gold.conllu", [[0, 1, 1]] * 3),
        ("pred", [[0, 1, 1], [0, 1, 2], [2, 0, 2]]),
    ):
        (tmp_path / name).write_text("".join(to_conllu(Sentence(words, heads=h)) for h in trees))
    out = tmp_path / "a.html"
    command = ["draw", tmp_path / "gold.conllu", "--out", out, "--pred"]
    assert cli(*command, tmp_path / "pred").status == 0
    page = Page(out)
    assert page.ids == ["sentence-3", "sentence-2", "sentence-1"]
    assert "svg" in page.tags and not page.tags & {"script", "img"}
    assert all(part in page.text for part in (*words, "3 errors", "misattached", "missed"))

    cli(*command, tmp_path / "pred", "--limit=1")
    assert Page(out).ids == ["sentence-3"] and "1 of 3 sentences" in Page(out).text
    cli(*command, tmp_path / "pred", "--sentence=2")
    assert Page(out).ids == ["sentence-2"]
    assert (
        "word 1 is '<script>' in the gold" in cli(*command, INPUTS / "conllu/multiword.conllu").err
    )
    (tmp_path / "short").write_text(to_conllu(Sentence(words, heads=[0, 1, 1])))
    assert "has 3 sentences but" in cli(*command, tmp_path / "short").err


def test_a_broken_or_missing_tree_is_named(cli, tmp_path):
    whole = to_conllu(Sentence(["a", "b"], heads=[0, 1]))
    files = {"whole": whole, "part": whole.replace("\t0\t", "\t_\t")}
    for name, text in (files | {"bare": to_conllu(Sentence(["a", "b"]))}).items():
        (tmp_path / f"{name}.conllu").write_text(text)
    out = ["--out", tmp_path / "a.svg"]
    assert "line 2: has no dependency tree" in cli("draw", tmp_path / "part.conllu", *out).err
    assert (
        "form a cycle" in cli("draw", INPUTS / "conllu/bad-cycle.conllu", *out, "--sentence=2").err
    )
    result = cli("draw", tmp_path / "whole.conllu", *out, "--pred", tmp_path / "bare.conllu")
    assert result.status == 1 and "1 parse(s) with no tree" in result.err
    assert texts((tmp_path / "a.svg").read_text()).count("b") == 2


def test_the_length_plot_has_each_systems_scores(cli, tmp_path):
    rng = random.Random(2)
    sizes = [rng.randint(7, 23) for _ in range(40)]
    for name in ("gold", "a", "<b>"):
        (tmp_path / name).write_text("\n".join(random_tree(rng, size) for size in sizes))
    gold, first = (read_treebank(tmp_path / name) for name in ("gold", "a"))
    curve = by_length(gold, first)
    short = [[each for each in side if len(each.words) <= 15] for side in (gold, first)]
    assert list(curve) == [10, 15, 20, 25]
    assert curve[15] == evalb.Totals.of(evalb.score_sentences(*short)).f1
    command = ["draw", tmp_path / "gold", "--by_length", "--out", tmp_path / "f1.svg"]
    assert cli(*command, *(f"--pred={tmp_path / name}" for name in ("a", "<b>"))).status == 0
    shown = texts((tmp_path / "f1.svg").read_text())
    assert f"{curve[25]:.1f} {tmp_path / 'a'}" in shown and any("<b>" in text for text in shown)
    assert "takes a --pred or a --model" in cli(*command).err
    arcs = [Sentence(["a", "b"], heads=[2, 0], relations=[label, "root"]) for label in "xy"]
    assert by_length(arcs[:1], arcs[1:]) == {5: 50}


def test_the_chart_parsers_attention_has_content_and_position_parts(cli, trained, tmp_path):
    parser = jaxparse.load(trained)
    one, two = (parser.attention(Sentence(words.split())) for words in ("we saw you", "a cat fed"))
    assert [each.title for each in one] == [
        f"layer 1: {p}" for p in ("content", "position", "both")
    ]
    content, position, both = (each.weights for each in one)
    product = content * position
    np.testing.assert_allclose(both, product / product.sum(1, keepdims=True), atol=1e-5)
    assert both.shape[1:] == (5, 5) and not np.allclose(content, two[0].weights)
    (tmp_path / "text").write_text("we saw you")
    command = ["draw", tmp_path / "text", "--attention", "--out", tmp_path / "a.svg", "--model"]
    assert cli(*command, trained, "--head=2").status == 0
    assert "layer 1: position" in texts((tmp_path / "a.svg").read_text())
    assert (
        "--layer is 2, and this model's attention has 1" in cli(*command, trained, "--layer=2").err
    )
