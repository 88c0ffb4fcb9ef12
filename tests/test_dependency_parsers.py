"""The three dependency families, trained on a toy treebank and used as users use them."""

import json
import logging
import random
from dataclasses import replace
from functools import cache

import datasets
import jax
import numpy as np
import pytest
from examples import INPUTS, TINY_DEPENDENCY, toy_conllu

import jaxparse
from jaxparse import JaxparseError, Sentence
from jaxparse.data.dependency_corpus import load_dependencies
from jaxparse.io.conll import to_conllu
from jaxparse.io.treebank import TreebankReader
from jaxparse.parsers import FAMILIES
from jaxparse.syntax.dependencies import nonprojective_arcs, tree_faults
from jaxparse.training import loop
from jaxparse.training.optimiser import rate_factor
from jaxparse.training.recipe_files import load_recipe

TEXT, CONLLU = INPUTS / "text", INPUTS / "conllu"
EXPECTED = json.loads((TEXT / "tokens.expected.json").read_text("utf-8"))
every_recipe = pytest.mark.parametrize("recipe", TINY_DEPENDENCY)


@pytest.fixture(scope="module")
def treebank(tmp_path_factory):
    path = tmp_path_factory.mktemp("toy") / "toy.conllu"
    path.write_text(toy_conllu(random.Random(0), 64))
    return path


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return tmp_path_factory.mktemp("runs")


@pytest.fixture(scope="module")
def parser(runs, treebank):
    """Trains a recipe once, with no dev data."""
    return cache(
        lambda name: jaxparse.train(name, runs / name, train=treebank, **TINY_DEPENDENCY[name])
    )


@pytest.fixture
def parse(cli, parser, monkeypatch):
    """`jaxparse parse` with a recipe's model, which is loaded once so that it compiles once."""

    def load(models, *, max_length, **_):
        (model,) = models
        monkeypatch.setattr(parser(model), "max_length", max_length or 1024)
        return parser(model)

    monkeypatch.setattr("jaxparse.cli.parse.load", load)
    return lambda recipe, *arguments: cli("parse", "--model", recipe, *arguments)


def read(text):
    return list(TreebankReader("output").conll_sentences(text.split("\n"), gold=True))


def assert_well_formed(sentences, root="root"):
    for sentence in sentences:
        assert not list(tree_faults(sentence.heads))
        assert [label == root for label in sentence.relations] == [not h for h in sentence.heads]


def fitted(recipe, sentences, **model):
    loaded = load_recipe(recipe, TINY_DEPENDENCY[recipe] | {"model": model})
    return FAMILIES[loaded.family].fit(loaded.model, sentences, "float32")


@every_recipe
def test_each_recipe_learns_trees_and_tags_from_bare_words(parser, treebank, recipe):
    gold = jaxparse.read_treebank(treebank)
    if recipe == "arc-standard":
        gold = [sentence for sentence in gold if not nonprojective_arcs(sentence.heads)]
    assert parser(recipe).parse_tokens(sentence.words for sentence in gold) == gold
    assert parser(recipe).parse("we saw the cat.")[0].heads == [2, 0, 4, 2, 2]


@every_recipe
def test_given_tags_are_kept_but_never_read(parser, recipe):
    rng = random.Random(0)
    words = [rng.choices(["the", "cat", "saw", "zebra", "."], k=6) for _ in range(20)]
    tags = [rng.choices(["DET", "NOUN", "VERB"], k=6) for _ in words]
    bare, tagged = parser(recipe).parse_tokens(words), parser(recipe).parse_tokens(words, tags)
    assert tagged == [replace(s, tags=row) for s, row in zip(bare, tags, strict=True)]
    assert bare == [parser(recipe).parse_tokens([row])[0] for row in words]


@every_recipe
def test_awkward_tokens_get_whole_trees_that_read_back(parse, recipe):
    for name in sorted(set(EXPECTED) - {"latin1.txt"}):
        result = parse(recipe, TEXT / name, "--input", "tokens")
        sentences = read(result.out)
        assert result.status == 0
        assert {int(s.conll.comment("sent_id")): s.words for s in sentences} == {
            line: words for line, words in enumerate(EXPECTED[name], 1) if words
        }
        assert_well_formed(sentences)


@pytest.mark.parametrize(
    "name", sorted({p.name for p in CONLLU.iterdir()} - {"bad-columns.conllu"})
)
def test_parsing_a_file_changes_only_heads_and_relations(parse, name):
    def kept(text):
        rows = (line.split("\t") for line in text.strip().split("\n"))
        return [row[:6] + row[8:] if row[0].isdigit() else row for row in rows]

    output = parse("mst-linear", CONLLU / name).out
    assert kept(output) == kept((CONLLU / name).read_text())
    assert output.endswith("\n\n") and "\r" not in output
    assert_well_formed(read(output))


def test_tags_are_written_to_a_file_only_if_asked_for(parse, treebank, tmp_path):
    (tmp_path / "a.conllu").write_text(treebank.read_text().replace("NOUN", "WRONG"))
    assert "NOUN" not in parse("arc-standard", tmp_path / "a.conllu").out
    assert "WRONG" not in parse("arc-standard", tmp_path / "a.conllu", "--retag").out
    untagged = replace(jaxparse.read_treebank(tmp_path / "a.conllu")[0], tags=None)
    assert set(read(to_conllu(untagged, retag=True))[0].conll.upos) == {"_"}


def test_a_sentence_over_the_limit_keeps_its_place_but_not_its_gold_tree(parse):
    result = parse("arc-standard", CONLLU / "multiword.conllu", "--max_length", "4")
    assert result.status == 1
    assert "multiword.conllu, line 1: not parsed" in result.err
    long, short = TreebankReader("").conll_sentences(result.out.split("\n"), gold=False)
    assert (long.heads, long.relations, len(short.heads)) == (None, None, 4)


def test_the_other_outputs(parse):
    text = ["--text", "we saw you.", "--output"]
    fields = json.loads(parse("arc-standard", *text, "json").out)
    assert (fields["heads"], fields["relations"][0], fields["tree"]) == (
        [2, 0, 2, 2],
        "nsubj",
        None,
    )
    assert "● saw  root VERB" in parse("arc-standard", *text, "drawn").out
    assert parse("arc-standard", *text, "trace").out.splitlines() == [
        "stack        │ buffer       │ action",
        "ROOT         │ we saw you . │ SHIFT",
        "ROOT we      │ saw you .    │ SHIFT",
        "ROOT we saw  │ you .        │ LEFT(nsubj)",
        "ROOT saw     │ you .        │ SHIFT",
        "ROOT saw you │ .            │ RIGHT(obj)",
        "ROOT saw     │ .            │ SHIFT",
        "ROOT saw .   │              │ RIGHT(punct)",
        "ROOT saw     │              │ RIGHT(root)",
        "",
    ]
    assert "no transition parser" in parse("mst-linear", *text, "trace").err
    assert "use conllu or json" in parse("mst-linear", *text, "brackets").err


def test_constituency_parsers_read_conllu_and_do_not_write_it(cli):
    command = ["parse", CONLLU / "spaces-in-form.conllu", "--model", "right"]
    assert cli(*command).out.startswith("(TOP (X (NOUN Học\u00a0sinh) (X (VERB đọc) (NOUN sách))))")
    assert "use brackets or json" in cli(*command, "--output", "conllu").err


@pytest.mark.parametrize("recipe", ["biaffine-lstm", "mst-linear"])
def test_a_saved_model_takes_either_decoder(cli, parser, runs, treebank, recipe):
    crossing = [
        bool(nonprojective_arcs(s.heads)) for s in parser(recipe).stream(read(treebank.read_text()))
    ]
    projective = read(cli("parse", treebank, "--model", runs / recipe, "--decoder", "eisner").out)
    assert sum(crossing) == 8
    assert not any(nonprojective_arcs(sentence.heads) for sentence in projective)
    with pytest.raises(JaxparseError, match="decoder must be mst or eisner"):
        jaxparse.load(runs / recipe, decoder="greedy")


@pytest.mark.slow
def test_a_pretrained_encoder_learns_with_the_crf_and_parses_in_int8(
    tmp_path, treebank, checkpoint, monkeypatch
):
    model = {"encoder": {"pretrained": checkpoint, "lora_rank": 4}, "loss": "crf"}
    settings = {"max_steps": 200, "batch_tokens": 128, "optimiser.learning_rate": 0.02}
    exact = jaxparse.train(
        "biaffine-minilm",
        tmp_path,
        train=treebank,
        dev=treebank,
        model=model,
        precision="float32",
        **settings,
    )
    monkeypatch.setattr("jaxparse.parsers.supervised.int8_pays", lambda _: True)
    rounded, gold = jaxparse.load(tmp_path, precision="float32"), jaxparse.read_treebank(treebank)
    assert "int8" in {
        a.dtype.name for a in jax.tree.leaves(rounded.family.for_parsing(exact.params))
    }
    scores = [p.family.score(gold, list(p.stream(gold))) for p in (exact, rounded)]
    assert scores[0] == json.loads((tmp_path / "run.json").read_text())["scores"]
    assert min(score["las"] for score in scores) > 95


@pytest.mark.parametrize(
    ("loss", "decoder", "trees"),
    [("local", "mst", 4**4), ("crf", "mst", 64), ("crf", "eisner", 30)],
)
def test_with_equal_scores_the_arc_loss_counts_the_choices(loss, decoder, trees):
    crossing = Sentence(list("abcd"), heads=[2, 0, 1, 2])
    family = fitted("biaffine-lstm", [crossing], loss=loss, decoder=decoder)
    params = jax.tree.map(
        lambda a: np.zeros(a.shape, a.dtype), jax.eval_shape(family.init, jax.random.key(0))
    )
    batch = {name: array[None] for name, array in family.encode_gold(crossing).items()}
    assert jax.jit(family.loss)(params, batch, None).metrics["arc_loss"] == pytest.approx(
        np.log(trees)
    )


@pytest.mark.parametrize(
    ("setting", "kept", "said"), [("lift", 64, "lifted"), ("skip", 56, "skipped")]
)
def test_training_says_what_became_of_crossing_trees(
    treebank, caplog, monkeypatch, setting, kept, said
):
    monkeypatch.setattr(logging.getLogger("jaxparse"), "propagate", True)
    caplog.set_level(logging.INFO, "jaxparse")
    gold = jaxparse.read_treebank(treebank)
    family = fitted("arc-standard", gold, nonprojective=setting)
    assert len(family.objectives["supervised"].examples(gold, 0)) == kept
    assert f"8 of 64 training trees are non-projective: {said}" in caplog.text


@pytest.mark.parametrize(
    ("sentences", "labels"),
    [
        (jaxparse.read_treebank(CONLLU / "conll-x.conllx"), {"ROOT", "NMOD", "SBJ", "P"}),
        (
            jaxparse.read_treebank(CONLLU / "bad-two-roots.conllu", several_roots=True),
            {"root", "nsubj", "dep"},
        ),
        ([Sentence(["no", "labels"], heads=[0, 1])], {"root", "_"}),
        ([Sentence(["alone"], heads=[0], relations=["top"])], {"top", "dep"}),
    ],
    ids=["conll-x", "two-roots", "unlabelled", "one-word"],
)
def test_any_treebank_gives_one_root_with_its_own_label(sentences, labels):
    family = fitted("arc-standard", sentences)
    params = family.init(jax.random.key(0))
    parsed = jaxparse.Parser(family, params).parse_tokens([list("abcdef"), ["a"]])
    (example,) = family.objectives["supervised"].examples(sentences, 0)
    assert set(family.labels.items) == labels
    assert_well_formed(parsed, root=(labels & {"ROOT", "root", "top"}).pop())
    assert (parsed[0].tags is None) == (sentences[0].tags is None)
    assert not list(tree_faults(example["gold_heads"][: example["length"]]))


def test_every_kind_of_source_gives_the_same_sentences(treebank):
    gold, text = jaxparse.read_treebank(treebank), treebank.read_text()
    ours = {
        name: [getattr(s, name) for s in gold] for name in ("words", "tags", "heads", "relations")
    }
    hub = datasets.Dataset.from_dict(
        {"tokens": ours["words"], "upos": ours["tags"], "deprel": ours["relations"]}
        | {"head": [list(map(str, heads)) for heads in ours["heads"]]}
    )
    names = datasets.ClassLabel(names=sorted({tag for tags in ours["tags"] for tag in tags}))
    hub = hub.cast_column("upos", datasets.Sequence(names))
    tables = datasets.Dataset.from_dict(ours), hub
    for source in (treebank, gold, text.split("\n"), map(to_conllu, gold), [text], *tables):
        assert list(load_dependencies(source, TreebankReader("data"))) == gold
    for bad, message in [
        (Sentence(["a", "b"], heads=[2, 1]), "sentence 2: the heads of words 1, 2 form a cycle"),
        (Sentence(["a", "b"]), "sentence 2: has no dependency tree"),
        (Sentence(["a", "b"], heads=[0]), "sentence 2: needs one head"),
    ]:
        with pytest.raises(JaxparseError, match=message):
            list(load_dependencies([gold[0], bad], TreebankReader("data")))


def test_the_linear_model_resumes_to_the_same_bytes(parser, runs, treebank, tmp_path, monkeypatch):
    def interrupt(config, step, *rest):
        if step == 70:
            raise KeyboardInterrupt
        return rate_factor(config, step, *rest)

    parser("mst-linear")
    settings = TINY_DEPENDENCY["mst-linear"] | {"train": treebank}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "rate_factor", interrupt)
        jaxparse.train("mst-linear", tmp_path, **settings)
    jaxparse.train("mst-linear", tmp_path, **settings)
    for name in ("metrics.jsonl", "model.safetensors"):
        assert (tmp_path / name).read_bytes() == (runs / "mst-linear" / name).read_bytes()


def test_a_stage_annotates_with_dependencies_for_the_next(parser, runs, treebank, tmp_path):
    teacher = parser("biaffine-lstm")
    (tmp_path / "recipe.yaml").write_text(
        "family: arc-standard\nmodel: {encoder: {inputs: [words], kind: lstm}}\nstages:\n"
        f"  label: {{kind: annotate, start_from: {runs / 'biaffine-lstm'}}}\n"
        "  student: {data: {from_stage: label}}\n"
    )
    settings = TINY_DEPENDENCY["arc-standard"] | {"max_steps": 2, "train": treebank}
    student = jaxparse.train(tmp_path / "recipe.yaml", tmp_path / "out", **settings)
    made = tmp_path / "out/label/trees.conllu"
    whole = made.read_bytes()
    assert read(whole.decode()) == list(teacher.stream(jaxparse.read_treebank(treebank)))
    assert set(student.family.labels.items) == set(teacher.family.labels.items)
    made.write_bytes(whole[:1000])
    jaxparse.train(tmp_path / "recipe.yaml", tmp_path / "out", **settings)
    assert made.read_bytes() == whole
