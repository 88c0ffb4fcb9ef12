"""The constituency-test parser against a plain version of it: strings, loops and no jit."""

import random
from dataclasses import replace
from functools import partial
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from enumeration import all_trees
from examples import INPUTS, write_checkpoint
from flax.traverse_util import flatten_dict
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers

import jaxparse
from jaxparse import JaxparseError, Sentence, decoders
from jaxparse.data.batching import Batcher
from jaxparse.data.subwords import Subwords
from jaxparse.nn.bert import Bert
from jaxparse.parsers.constituency_tests import (
    JudgeConfig,
    Template,
    TestsConfig,
    TestsParser,
    corruptions,
    pruning,
    refine_step,
)
from jaxparse.parsers.constituency_tests.refinement import sample_tests
from jaxparse.parsers.constituency_tests.splicing import Splicer
from jaxparse.runtime.judging import JudgingParser
from jaxparse.runtime.saved import SHIPPED
from jaxparse.syntax.bracketing import balanced
from jaxparse.training.step import TrainState

PUNCTUATION = {",", ";", "(", ")"}
SENTENCES = [s.split() for s in ("the cat , we saw ;", "you fed the big dog", "we see", "dog")]


def paper_tests(words, start, end):
    """The eight tests as the paper lists them, with None where one is omitted."""
    a, b, c = words[:start], words[start:end], words[end:]
    front_b, front_c = list(b), list(c)
    while front_b and front_b[0] in PUNCTUATION:
        del front_b[0]
    while front_c and front_c[-1] in PUNCTUATION:
        del front_c[-1]
    return [
        ["it", "is", *b, "that", *a, *c],
        ["it", "was", *b, "that", *a, *c],
        [*a, "it", *c],
        [*a, "ones", *c],
        [*a, "did", "so", *c],
        [*a, *b, "and", *b, *c],
        [*front_b, ",", *a, *front_c] if a else None,
        [*a, *c, *b] if c else None,
    ]


def by_span(words):
    return {
        (start, end): paper_tests(words, start, end)
        for end in range(len(words) + 1)
        for start in range(end)
        if end - start < len(words) and sum(w not in PUNCTUATION for w in words[start:end]) > 1
    }


def stacked(examples):
    return Batcher(examples, lambda _: 1, 1).stack(np.arange(len(examples)), len(examples))


def byte_level_tokenizer():
    """Like RoBERTa's, it splits a text's first word otherwise than the rest."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet, specials = pre_tokenizers.ByteLevel.alphabet(), ["<s>", "</s>", "<unk>"]
    trainer = trainers.BpeTrainer(special_tokens=specials, initial_alphabet=alphabet)
    tokenizer.train_from_iterator(["so it is the cat that we saw and ones did"], trainer)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 1), ("<s>", 0))
    return tokenizer


def spliced(splicer, batch, wanted):
    runs = splicer.runs(batch, np.flatnonzero(wanted))
    sizes = np.asarray(runs.size.sum(1))
    owners, positions = np.nonzero(np.arange(sizes.max()) < sizes[:, None])
    pieces = np.asarray(splicer.pieces(batch, runs, owners, positions))
    return [part.tolist() for part in np.split(pieces, sizes.cumsum()[:-1])]


def test_spliced_tests_equal_what_the_tokenizer_gives_for_their_strings():
    tokenizer, sentences = (
        byte_level_tokenizer(),
        [*SENTENCES, ["(", "naïve", ")", ";", "cats", ",", ";", "saw"]],
    )
    splicer = Splicer(TestsConfig(JudgeConfig("any")), Subwords(tokenizer.to_str(), 512))
    batch = stacked([splicer.encode(words, "here") for words in sentences])
    expected = {
        (row, *span, template): test
        for row, words in enumerate(sentences)
        for span, tests in by_span(words).items()
        for template, test in enumerate(tests)
        if test
    }
    places = list(map(tuple, np.argwhere(splicer.tested(batch)).tolist()))
    assert places == sorted(expected)
    found = spliced(splicer, batch, splicer.tested(batch))
    assert found == [tokenizer.encode(" ".join(expected[place])).ids for place in places]
    assert all(splicer.words(sentences[p[0]], *p[1:]) == expected[p] for p in places)


def test_templates_are_data_and_long_words_shrink_to_fit_the_encoder():
    tokenizer = byte_level_tokenizer()
    config = TestsConfig(JudgeConfig("any"), (Template("c'est {span} que {before} {after}"),))
    splicer = Splicer(config, Subwords(tokenizer.to_str(), 40))
    batch = stacked([splicer.encode(words, "here") for words in (["a", "b", "c"], ["x" * 99] * 3)])
    found = spliced(splicer, batch, splicer.tested(batch))
    assert found[:2] == [
        tokenizer.encode(text).ids for text in ("c'est a b que c", "c'est b c que a")
    ]
    assert 35 < len(found[2]) <= 40
    with pytest.raises(JaxparseError, match="here: tests on its 40 words outrun"):
        splicer.encode(["a"] * 40, "here")
    with pytest.raises(JaxparseError, match="slots"):
        Template("it is {B}")


def test_each_corruption_does_what_its_name_says():
    words, chance = list("abcdefghij"), random.Random(0)
    bigrams = corruptions.Bigrams([words, ["a", "c", "a"]])
    cuts = [
        (words[:i], words[i:j], words[j:]) for i in range(8) for j in range(i + 2, min(i + 6, 10))
    ]
    seen = set()
    for _ in range(200):
        for kind, fake in corruptions.candidates(words, bigrams, chance).items():
            moved = sum(a != b for a, b in zip(fake, words, strict=False))
            pairs = {a + b for a, b in pairwise(fake)}
            seen.add(kind)
            assert {
                "shuffle": sorted(fake) == words and moved >= 2,
                "swap": sorted(fake) == words and moved == 2,
                "drop": fake == sorted(set(fake)) and 5 <= len(fake) <= 8,
                "span drop": fake in [a + c for a, _, c in cuts],
                "end movement": fake in [a + c + b for a, b, c in cuts],
                "front movement": fake in [[*b, ",", *a, *c] for a, b, c in cuts if a],
                "bigram": len(fake) == 10 and all(p in "abcdefghija aca" for p in pairs),
            }[kind]
    assert len(seen) == 7
    assert list(corruptions.fakes([["a"], []], 0)) == [[], []]


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    folder = write_checkpoint(tmp_path_factory.mktemp("judge"), positions=48, layers=2)
    return TestsConfig(
        JudgeConfig(folder, lora_rank=2, dropout=0.0), chunk=64, gradient_tests=6, group=2
    )


@pytest.fixture(scope="module")
def parser(config):
    """A judge with random weights whose verdicts vary from test to test."""
    family, noise = TestsParser.fit(config, [], "float32"), np.random.default_rng(0)
    shake = lambda array: array + noise.normal(0, 0.3, array.shape).astype(np.float32)  # noqa: E731
    return JudgingParser(family, jax.tree.map(shake, family.init(jax.random.key(0))))


def plain_chances(family, params, texts):
    """P(real) through the tokenizer and the whole padded encoder."""
    rows = [family.subwords.tokenizer.encode(" ".join(words)).ids for words in texts]
    pieces = np.array([row + [0] * (32 - len(row)) for row in rows])
    bert = Bert(family.bert, lora_rank=family.config.encoder.lora_rank)
    first = bert.apply({"params": params["bert"]}, pieces, pieces > 0)[:, 0]
    return jax.nn.sigmoid(first @ params["head"]["kernel"] + params["head"]["bias"])[:, 0]


def plain_results(family, params, sentences):
    """For each sentence, each tested span's P(real) by template."""
    places = [
        (row, span, template, test)
        for row, words in enumerate(sentences)
        for span, tests in by_span(words).items()
        for template, test in enumerate(tests)
        if test
    ]
    results, chances = (
        [{} for _ in sentences],
        plain_chances(family, params, [p[3] for p in places]),
    )
    for (row, span, template, _), chance in zip(places, chances, strict=True):
        results[row].setdefault(span, {})[template] = chance
    return results


def plain_tree(words, results):
    scores = {span: np.mean([*tests.values()]) for span, tests in results.items()}
    return max(
        all_trees(0, len(words)), key=lambda tree: sum(scores.get(s, 1) for s in tree)
    ), scores


def test_parses_scores_and_explanations_match_the_plain_version(parser):
    results = plain_results(parser.family, parser.params, SENTENCES)
    for words, own, parsed in zip(SENTENCES, results, parser.parse_tokens(SENTENCES), strict=True):
        tree, scores = plain_tree(words, own)
        wide = {span: scores.get(span, 1) for span in tree if span[1] - span[0] > 1}
        assert parsed.span_scores == pytest.approx(wide or {(0, 1): 1}, abs=1e-5)
        assert {span[:2] for span in parsed.tree.spans} == set(parsed.span_scores)

    explanation = parser.explain("`` You fed the big dog .", 3, 6)
    texts = [test for test in paper_tests(SENTENCES[1], 2, 5) if test]
    assert [test.text for test in explanation.tests] == [" ".join(text) for text in texts]
    expected = [float(chance) for chance in results[1][2, 5].values()]
    assert [test.score for test in explanation.tests] == pytest.approx(expected, abs=1e-5)
    assert parser.grammaticality(texts) == pytest.approx(expected, abs=1e-5)
    assert "[the big dog]" in str(explanation)
    with pytest.raises(JaxparseError, match="no span of words"):
        parser.explain("we see .", 2, 3)


def test_the_refinement_step_has_the_gradient_of_a_plain_version(parser):
    family, params, optimiser = parser.family, parser.params, optax.sgd(1.0)
    sentences = [SENTENCES[index] for index in (0, 1, 1, 3)]
    batch = stacked([family.encode(Sentence(words)) for words in sentences])
    state = TrainState.create(params, family.role, optimiser, seed=3)
    key = jax.random.fold_in(jax.random.fold_in(jax.random.key(3), 0), 0)
    sampled = np.asarray(sample_tests(family.judge.splicer.tested(batch), key, 2, 6))
    assert sampled.reshape(2, -1).sum(1).tolist() == [12, 12]
    fixed = plain_results(family, params, sentences)

    def plain_loss(params):
        groups = [[], []]
        for row, results in enumerate(plain_results(family, params, sentences)):
            tree, _ = plain_tree(sentences[row], fixed[row])
            for span, tests in results.items():
                if (live := sampled[row][span]).any():
                    score = sum(tests[t] if live[t] else fixed[row][span][t] for t in tests) / len(
                        tests
                    )
                    groups[row // 2].append(-jnp.log(score if span in tree else 1 - score))
        return sum(sum(losses) / len(losses) for losses in groups) / 2

    expected, gradients = jax.value_and_grad(plain_loss)(params)
    after, loss = jax.jit(partial(refine_step, family, optimiser))(state, batch)
    assert float(loss.total / loss.count) == pytest.approx(float(expected), abs=1e-4)
    for path, learned in flatten_dict(after.learned).items():
        gradient = flatten_dict(gradients)[path]
        assert np.abs(gradient).max() > 1e-4
        np.testing.assert_allclose(flatten_dict(params)[path] - learned, gradient, atol=2e-5)


def variant(parser, precision="float32", **changes):
    return TestsParser.fit(replace(parser.family.config, **changes), [], precision)


def test_pruning_finds_a_planted_tree_with_a_fraction_of_the_tests(parser):
    family, count = parser.family, 18
    batch = stacked([family.encode(Sentence(["we"] * count))])
    planted = np.zeros(family.judge.splicer.grid(batch), np.float32)
    for start, end in (tree := balanced(count)):
        planted[0, start, end] = 0.8

    class PlantedJudge:
        splicer = family.judge.splicer

        def probabilities(self, _, batch, wanted):
            return jnp.where(wanted, planted + 0.05, 0.0)

    results, scores = pruning.search(PlantedJudge(), None, batch)
    found = {tuple(span) for span in decoders.cyk(scores[0], count).spans.tolist()}
    assert len(found & set(tree)) >= 0.8 * len(tree)
    assert results.run.sum() < family.judge.splicer.tested(batch).sum() / 3


@pytest.mark.slow
def test_the_shipped_model_parses_and_judges():
    pytest.importorskip("transformers", reason="downloads an encoder, like the `oracle` tests")
    assert sum(path.stat().st_size for path in (SHIPPED / "en-tests").iterdir()) < 4e6
    parser = jaxparse.load("en-tests", pruned=True)
    (parsed,) = parser.parse("The old man walked to the river.")
    assert {(0, 3), (3, 7), (4, 7), (5, 7)} <= set(parsed.span_scores)
    real, fake = parser.grammaticality(["She opened the door.", "Opened she door the."])
    assert real > 0.5 > fake


def test_int8_products_stay_close(parser):
    family = variant(parser)
    family.judge = replace(family.judge, dtype="int8")
    rounded = JudgingParser(family, parser.params).grammaticality(SENTENCES)
    exact = parser.grammaticality(SENTENCES)
    assert rounded != exact and rounded == pytest.approx(exact, abs=0.03)


def test_an_adapter_stores_only_what_it_learned(parser, tmp_path, monkeypatch):
    folder = parser.family.config.encoder.pretrained
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda _, name: f"{folder}/{name}")
    family = variant(parser, encoder=JudgeConfig("owner/tiny", lora_rank=2))
    params = family.from_store(family.to_store(parser.params))
    JudgingParser(family, params).save(tmp_path / "adapter")
    parser.save(tmp_path / "whole")
    small, large = (
        (tmp_path / name / "model.safetensors").stat().st_size for name in ("adapter", "whole")
    )
    assert small < large / 4
    for name, expected in (("adapter", params), ("whole", parser.params)):
        jax.tree.map(np.testing.assert_array_equal, jaxparse.load(tmp_path / name).params, expected)
    assert folder not in (tmp_path / "whole/model.json").read_text()


def test_awkward_sentences_all_get_whole_trees(parser, caplog):
    lines = [
        line
        for name in ("one-word", "brackets", "no-subwords", "very-long")
        for line in (INPUTS / f"text/{name}.txt").read_text("utf-8").split("\n")[:-1]
    ]
    tokens = [line.split(" ") for line in lines] + [["?", "!"]]
    for words, parsed in zip(tokens, parser.parse_tokens(tokens), strict=True):
        assert (parsed.tree is None) if len(words) > 128 else (parsed.tree.words == words)
        assert np.isfinite(list((parsed.span_scores or {}).values())).all()
    assert "602 words are over the limit of 128" in caplog.text
