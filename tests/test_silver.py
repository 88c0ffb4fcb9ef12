"""Silver corpora: agreement, resampling, resuming, and training on the result."""

import json
import random
from collections import Counter

import jax
import pytest
from examples import TINY, TINY_DEPENDENCY, toy_conllu

import jaxparse
from jaxparse import JaxparseError, Sentence, read_treebank
from jaxparse.parsers.arc_standard import ArcStandardParser
from jaxparse.runtime.saved import save_model
from jaxparse.training.recipe_files import load_recipe
from jaxparse.training.silver import MOST_COPIES, resampled

WORDS = ["we", "saw", "the", "cat", "fed", "a", "dog"]


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    rng, path = random.Random(0), tmp_path_factory.mktemp("text") / "text.txt"
    path.write_text("".join(" ".join(rng.choices(WORDS, k=n % 6 + 1)) + "\n" for n in range(60)))
    return path


@pytest.fixture(scope="module")
def dependency_parsers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dependency")
    (folder / "toy.conllu").write_text(toy_conllu(random.Random(0), 16))
    gold = read_treebank(folder / "toy.conllu")
    recipe = load_recipe("arc-standard", TINY_DEPENDENCY["arc-standard"])
    family = ArcStandardParser.fit(recipe.model, gold, "float32")
    for seed in (0, 1):
        save_model(folder / str(seed), family, family.init(jax.random.key(seed)))
    return folder / "0", folder / "1"


def parses(model, text):
    return list(jaxparse.load(model).parse_file(text, "tokens", progress=False))


def test_it_keeps_what_both_parsers_give_and_reports_its_yield(cli, text, tmp_path):
    result = cli("silver", text, "--model=right", "--model=balanced", "--out", tmp_path)
    pairs = zip(parses("right", text), parses("balanced", text), strict=True)
    agreed = [str(first.tree) for first, second in pairs if first.tree == second.tree]
    assert (tmp_path / "trees.mrg").read_text().splitlines() == agreed and 0 < len(agreed) < 60
    assert f"{len(agreed) / 60:.1%}" in result.out
    report = json.loads((tmp_path / "silver.json").read_text())
    assert [row["sentences"] for row in report.values()] == [60, len(agreed), len(agreed)]


def test_a_killed_run_resumes_to_the_same_bytes_and_another_text_is_refused(text, tmp_path):
    report = jaxparse.silver(text, tmp_path, model="left")
    whole, parsed = (tmp_path / "trees.mrg").read_bytes(), tmp_path / "parser-1/trees.mrg"
    parsed.write_bytes(whole[:500].replace(b"XX", b"YY", 1))
    assert jaxparse.silver(text, tmp_path, model="left") == report
    assert (tmp_path / "trees.mrg").read_bytes() == whole.replace(b"XX", b"YY", 1)
    with pytest.raises(JaxparseError, match="holds another run"):
        jaxparse.silver(["another text"], tmp_path, model="left")
    with pytest.raises(JaxparseError, match="holds another run"):
        jaxparse.silver(text, tmp_path, model="right")


def test_dependency_parsers_must_agree_on_heads_and_relations(dependency_parsers, text, tmp_path):
    first, second = dependency_parsers
    jaxparse.silver(text, tmp_path, model=first, agree_with=second)
    pairs = zip(parses(first, text), parses(second, text), strict=True)
    agreed = [a for a, b in pairs if (a.heads, a.relations) == (b.heads, b.relations)]
    assert read_treebank(tmp_path / "trees.conllu") == agreed and 0 < len(agreed) < 60
    with pytest.raises(JaxparseError, match="right gives constituency trees, so they cannot"):
        jaxparse.silver(text, tmp_path / "mixed", model=first, agree_with="right")


def test_a_joint_parser_gives_both_treebanks(english, tmp_path):
    jaxparse.silver(["The cat sat."], tmp_path)
    (parsed,) = english.parse("The cat sat.")
    (phrases,), (arcs,) = (read_treebank(tmp_path / f"trees.{end}") for end in ("mrg", "conllu"))
    assert (phrases.tree, arcs.heads, arcs.tags) == (parsed.tree, parsed.heads, parsed.upos)
    assert list(arcs.conll.xpos) == parsed.tags


def test_resampling_matches_the_wanted_lengths_as_far_as_copies_allow():
    have, wanted = Counter({1: 600, 2: 300, 3: 99, 4: 1}), Counter({1: 2, 2: 4, 3: 3, 4: 1, 9: 5})
    sentences = [Sentence([str(number)] * n) for number, n in enumerate(have.elements())]
    kept = list(resampled(sentences, have, wanted))
    assert Counter(len(each.words) for each in kept) == {1: 200, 2: 400, 3: 300, 4: MOST_COPIES}
    copies = Counter(each.words[0] for each in kept if len(each.words) == 2)
    assert len(copies) == 300 and set(copies.values()) == {1, 2}


def test_a_recipe_makes_a_corpus_and_trains_on_it_beside_gold(text, toy_treebank, tmp_path):
    (tmp_path / "recipe.yaml").write_text(
        "model: {encoder: {inputs: [words]}}\nstages:\n"
        "  corpus: {kind: annotate, start_from: right, agree_with: balanced,\n"
        f"    data: {{text: {text}, lengths_of: {toy_treebank}}}}}\n"
        "  student: {data: {from_stage: corpus, weights: [2, 1]}}\n"
    )
    settings = TINY | {"max_steps": 1, "train": toy_treebank}
    student = jaxparse.train(tmp_path / "recipe.yaml", tmp_path / "out", **settings)
    made, gold = read_treebank(tmp_path / "out/corpus/trees.mrg"), read_treebank(toy_treebank)
    assert {len(each.words) for each in made} < {len(each.words) for each in gold}
    words = Counter(word for sentence in [*gold, *gold, *made] for word in sentence.words)
    assert student.family.features.word_counts == words


def test_mistakes_get_a_message(cli, text, trained, tmp_path):
    command = ["silver", text, "--out", tmp_path]
    assert "one --model or two" in cli(*command, *["--model=left"] * 3).err
    assert "agree on none of 60" in cli(*command, "--model=left", "--model", trained).err
    assert "is no work of this run" in cli("silver", text, "--out", tmp_path / "parser-2").err
    assert "cannot be read" in cli("silver", "missing.txt", "--model=left", "--out", tmp_path).err
