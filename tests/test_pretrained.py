"""The BERT encoder and its tokenizer, against transformers where that is installed."""

import json
from pathlib import Path

import jax
import numpy as np
import pytest
from flax.traverse_util import flatten_dict, unflatten_dict

from jaxparse import JaxparseError
from jaxparse.data.subwords import Subwords
from jaxparse.nn.bert import Bert
from jaxparse.nn.pretrained import load_pretrained

WORDS = ["The", "unbelievably", "old", "Bäckerin", "sat", "."]


@pytest.mark.parametrize(
    "name",
    [
        "sentence-transformers/all-MiniLM-L6-v2",
        "distilbert/distilroberta-base",
        "google-bert/bert-base-multilingual-cased",
        "FacebookAI/xlm-roberta-base",
    ],
)
@pytest.mark.slow
def test_hub_checkpoints_match_transformers(name):
    torch = pytest.importorskip("torch", reason="install the `oracle` extra")
    transformers = pytest.importorskip("transformers", reason="install the `oracle` extra")
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, add_prefix_space=True)
    inputs = tokenizer(
        [WORDS, WORDS[:2]], is_split_into_words=True, padding=True, return_tensors="pt"
    )
    with torch.no_grad():
        expected = transformers.AutoModel.from_pretrained(name)(**inputs).last_hidden_state.numpy()
    ids, mask = inputs["input_ids"].numpy(), inputs["attention_mask"].numpy() > 0

    shape, params, definition = load_pretrained(name)
    found = jax.jit(Bert(shape).apply)({"params": params}, ids, mask)
    subwords = Subwords(definition, shape.positions)

    assert np.abs(found - expected)[mask].max() < 1e-4
    assert subwords.encode(WORDS).ids.tolist() == ids[0].tolist()
    special = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
    for word in [*tokenizer.all_special_tokens, "\u200b", "\u00ad"]:
        assert subwords.of_word(word)
        assert not special & set(subwords.of_word(word))


@pytest.fixture(scope="module")
def tiny(checkpoint):
    shape, params, _ = load_pretrained(checkpoint)
    pieces = np.random.default_rng(0).integers(shape.vocabulary, size=(2, 12))
    return shape, params, (pieces, np.arange(12) < np.array([[12], [5]]))


def outputs_and_gradients(model, params, inputs):
    def loss(params):
        outputs = model.apply({"params": params}, *inputs)
        return np.float32(0.1) * (outputs[..., :3] ** 3).sum(), outputs

    gradients, outputs = jax.jit(jax.grad(loss, has_aux=True))(params)
    return outputs, np.concatenate([leaf.ravel() for leaf in jax.tree.leaves(gradients)])


@pytest.mark.parametrize(
    ("options", "error"), [({"remat": True}, 1e-5), ({"dtype": "bfloat16"}, 0.02)]
)
def test_options_keep_outputs_and_gradients(tiny, options, error):
    shape, params, inputs = tiny
    plain = outputs_and_gradients(Bert(shape), params, inputs)
    other = outputs_and_gradients(Bert(shape, **options), params, inputs)
    for ours, theirs in zip(plain, other, strict=True):
        assert np.linalg.norm(ours - theirs) < error * np.linalg.norm(ours)


def test_lora_equals_a_low_rank_change_of_the_kernel(tiny):
    shape, params, inputs = tiny
    model = Bert(shape, lora_rank=2)
    adapted = flatten_dict(model.init(jax.random.key(0), *inputs)["params"]) | flatten_dict(params)
    up = adapted["layer_0", "mix", "lora_up"] = np.random.default_rng(0).normal(size=(2, shape.dim))
    merged = flatten_dict(params)
    merged["layer_0", "mix", "kernel"] += 2 * adapted["layer_0", "mix", "lora_down"] @ up
    expected = Bert(shape).apply({"params": unflatten_dict(merged)}, *inputs)
    found = model.apply({"params": unflatten_dict(adapted)}, *inputs)
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("length", [14, 15, 22, 23, 100])
def test_windows_cover_every_word_with_context(checkpoint, length):
    shape, params, definition = load_pretrained(checkpoint)
    subwords = Subwords(definition, shape.positions)
    words = [chr(ord("a") + index % 26) for index in range(length)]
    ids, _, ends = subwords.encode(words)
    windows = ids.reshape(-1, 16)

    expected = [subwords.start, *(subwords.of_word(word)[0] for word in words), subwords.stop]
    assert ids[ends[:, 0]].tolist() == expected
    assert (windows[:, 0] == subwords.start).all()
    assert (windows[:, -1] == subwords.stop).all()
    assert set(ends[4:-4, 0] % 16) <= set(range(4, 12))

    encode = jax.jit(lambda ids: Bert(shape).apply({"params": params}, ids, ids > 0))
    together = encode(np.pad(ids, (0, 3))[None])[0, : len(ids)]
    np.testing.assert_allclose(together, encode(windows).reshape(together.shape), atol=1e-5)


def test_unsupported_or_incomplete_folders_are_explained(checkpoint, tmp_path):
    with pytest.raises(JaxparseError, match=r"has no config\.json"):
        load_pretrained(str(tmp_path))
    config = json.loads(Path(checkpoint, "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"model_type": "gpt2"}))
    with pytest.raises(JaxparseError, match="'gpt2'; supported: bert, roberta"):
        load_pretrained(str(tmp_path))
