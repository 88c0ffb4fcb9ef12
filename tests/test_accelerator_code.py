"""The code that only an accelerator takes, run on the CPU against the plain encoder."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxparse.nn import compiling, layers
from jaxparse.nn.bert import Bert, BertShape
from jaxparse.nn.packed import PackedBert, pack, trays_for

SHAPE = BertShape(50, 12, 16, 3, 2, 32, 1e-5)
SIZES, TRAYS = np.array([11, 6, 3]), trays_for(27, 12)
ROWS = np.random.default_rng(0).integers(50, size=(3, 12))
MASK = np.arange(12) < SIZES[:, None]


@pytest.fixture(scope="module")
def params():
    return jax.jit(Bert(SHAPE).init)(jax.random.key(0), ROWS, MASK)


def packed(model, params, first=0, **options):
    """The vectors of the sentences from `first` on."""
    packing = pack(jnp.array(SIZES[first:]), 27, TRAYS)
    pieces = jnp.array(ROWS[first:])[packing.owner, packing.position]
    packing = packing._replace(names=packing.names + first)
    return model.apply(params, pieces, packing, TRAYS, **options)


def with_gradient(encode, params):
    def loss(params):
        vectors = encode(params)
        return (vectors[:, :3] ** 3).sum(), vectors

    gradients, vectors = jax.jit(jax.grad(loss, has_aux=True))(params)
    return vectors, np.concatenate([leaf.ravel() for leaf in jax.tree.leaves(gradients)])


def test_looped_narrow_layers_keep_outputs_and_gradients(params, monkeypatch):
    plain = with_gradient(lambda params: Bert(SHAPE).apply(params, ROWS, MASK)[:, 0], params)
    monkeypatch.setattr(layers, "on_accelerator", lambda: True)
    other = with_gradient(lambda params: packed(PackedBert(SHAPE, "bfloat16"), params), params)
    for expected, found in zip(plain, other, strict=True):
        assert found.dtype == np.float32
        assert np.linalg.norm(expected - found) < 0.03 * np.linalg.norm(expected)


def test_looped_layers_give_a_sentence_its_dropout_wherever_it_lies(params, monkeypatch):
    monkeypatch.setattr(layers, "on_accelerator", lambda: True)

    @jax.jit(static_argnums=0)
    def last(first, key):
        return packed(PackedBert(SHAPE, dropout=0.3), params, first, rngs={"dropout": key})[-1]

    one, other = jax.random.split(jax.random.key(0))
    np.testing.assert_allclose(last(0, one), last(1, one), atol=1e-5)
    assert not np.allclose(last(0, one), last(0, other), atol=0.1)


def test_this_jax_knows_the_gpu_options_and_a_users_flag_wins(monkeypatch):
    jax.devices()  # The flags are read here, once.
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    options = compiling.compiler_options("training")
    assert options["xla_gpu_deterministic_ops"]
    assert jax.jit(jnp.negative, compiler_options=options)(1) == -1
    monkeypatch.setenv("XLA_FLAGS", "--xla_gpu_deterministic_ops=false")
    assert "xla_gpu_deterministic_ops" not in compiling.compiler_options("training")
