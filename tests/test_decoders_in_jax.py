"""The decoders inside other people's programs: vmap, dtypes, shardings, export and mistakes."""

import os
import re
import subprocess
import sys
from functools import cache, partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from enumeration import ONE_OF_EACH
from jax.sharding import AxisType, NamedSharding, PartitionSpec

from jaxparse import decoders

each_family = pytest.mark.parametrize("family", ONE_OF_EACH, ids=str)


def everything(family, scores, lengths):
    """The result of each of a family's functions, and a second derivative."""
    best = family("best", scores, lengths)
    results = [best, family("log_prob", scores, lengths, *family.arguments(best))]
    if family.name == "cyk":
        scores = decoders.require_spans(
            scores, lengths, best.spans[..., :2, :], best.labels[..., :2]
        )
    else:
        scores = decoders.require_heads(scores, lengths, jnp.where(best.heads == 0, 0, -1))
    results.append(jax.grad(lambda s: family("entropy", s, lengths).sum())(scores))
    if family.name != "mst":  # Its k best are a loop over `mst`, and slow to compile.
        results.append(family("k_best", scores, lengths, k=3))
    return [*results, family("mbr", scores, lengths).score]


def with_samples(family, scores, lengths):
    drawn = family("sample", jax.random.key(0), scores, lengths, samples=2)
    return [*everything(family, scores, lengths), drawn]


def inputs(family, *batch, n=6):
    random = np.random.default_rng(0)
    scores = random.normal(size=(*batch, *family.shape(n))).astype(np.float32)
    return scores, random.integers(1, n + 1, size=batch, dtype=np.int32)


@cache
def reference(family):
    """Some inputs, and the results of a plain jitted call."""
    given = inputs(family, 8, n=11)
    return given, jax.jit(partial(with_samples, family))(*given)


def assert_same(found, expected):
    jax.tree.map(partial(np.testing.assert_allclose, atol=2e-5, equal_nan=False), found, expected)


@each_family
@pytest.mark.slow
def test_nested_vmap_of_bfloat16_equals_leading_axes_of_float32(family):
    scores, lengths = inputs(family, 2, 3)
    scores = scores.astype(jnp.bfloat16)
    run = partial(everything, family)
    mapped = jax.jit(jax.vmap(jax.vmap(run), in_axes=1, out_axes=1))(scores, lengths)
    assert_same(mapped, jax.jit(run)(scores.astype(np.float32), lengths))


@each_family
def test_vmap_over_keys_alone_equals_a_loop(family):
    keys, (scores, lengths) = jax.random.split(jax.random.key(0), 3), inputs(family, 2)
    mapped = jax.vmap(lambda key: family("sample", key, scores, lengths))(keys)
    for index, key in enumerate(keys):
        own = jax.tree.map(lambda array, index=index: array[index], mapped)
        assert_same(own, family("sample", key, scores, lengths))


@each_family
def test_the_hessian_is_the_covariance_of_the_parts(family):
    scores, _ = inputs(family, n=3)
    exact = family.exact(scores, 3)
    counts = np.zeros((len(exact.scores), *scores.shape))
    for row, tree in zip(counts, exact.scores, strict=True):
        row[tuple(zip(*tree, strict=True))] = 1
    weights = np.exp(list(exact.scores.values()))
    covariance = np.cov(counts.reshape(len(counts), -1).T, aweights=weights, ddof=0)
    hessian = jax.jit(jax.hessian(lambda scores: family("log_partition", scores, 3)))(scores)
    np.testing.assert_allclose(hessian.reshape(covariance.shape), covariance, atol=1e-5)


@each_family
def test_memory_is_quadratic_and_the_program_does_not_grow(family):
    def compiled(n):
        gradient = jax.grad(lambda s, lengths: family("entropy", s, lengths).sum())
        return jax.jit(gradient).lower(*inputs(family, 8, n=n)).compile()

    short, long = compiled(64), compiled(256)
    memory = [program.memory_analysis().temp_size_in_bytes for program in (short, long)]
    assert memory[1] < 20 * memory[0]  # 16 if quadratic, 64 if cubic.
    assert long.as_text().count(" while(") == short.as_text().count(" while(")


@each_family
def test_export_for_three_platforms_needs_no_host(family):
    run = jax.jit(partial(with_samples, family))
    given, expected = reference(family)
    exported = jax.export.export(run, platforms=["cpu", "cuda", "tpu"])(*given)
    assert "callback" not in exported.mlir_module()
    assert_same(exported.call(*given), expected)


@each_family
def test_what_accelerators_run_gives_the_same_results(family, monkeypatch):
    given, expected = reference(family)
    monkeypatch.setattr(jax.lax, "platform_dependent", lambda cpu, default: default())
    jax.clear_caches()
    found = jax.jit(partial(with_samples, family))(*given)
    jax.clear_caches()
    assert_same(found, expected)


def check_sharded(family):
    given = inputs(family, 8)
    run = partial(with_samples, family)
    expected, rows = jax.jit(run)(*given), PartitionSpec("data")
    for kind in (AxisType.Auto, AxisType.Explicit):
        mesh = jax.make_mesh((4,), ("data",), axis_types=(kind,))
        sharded = jax.device_put(given, NamedSharding(mesh, rows))
        with jax.set_mesh(mesh):
            program = jax.jit(run).lower(*sharded).compile()
        assert not re.findall(r"all-\w+\(|all-to-all\(|collective-permute\(", program.as_text()), (
            kind
        )
        assert_same(program(*sharded), expected)
    by_hand = jax.shard_map(partial(everything, family), mesh=mesh, in_specs=rows, out_specs=rows)
    assert_same(jax.jit(by_hand)(*sharded), expected[:-1])


@pytest.mark.parametrize("index", range(len(ONE_OF_EACH)), ids=map(str, ONE_OF_EACH))
@pytest.mark.slow
def test_a_sharded_batch_needs_no_communication(index):
    code = f"from {Path(__file__).stem} import *; check_sharded(ONE_OF_EACH[{index}])"
    environment = {**os.environ, "JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu"}
    subprocess.run(
        [sys.executable, "-c", code], cwd=Path(__file__).parent, env=environment, check=True
    )


@each_family
@pytest.mark.slow
def test_64_bit_mode_changes_nothing(family):
    (scores, lengths), expected = reference(family)
    run = jax.jit(partial(with_samples, family))
    with jax.enable_x64():
        found = run(scores.astype(np.float64), lengths.astype(np.int64))
    assert found[0].score.dtype == np.float32
    assert_same(found, expected)


SQUARE, TWO = np.zeros((2, 4, 4)), [3, 3]


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("cyk", (np.zeros((2, 4, 5)), TWO), r"\[\*batch, n\+1, n\+1\].*\(2, 4, 5\)"),
        ("eisner", (np.zeros((2, 4, 4, 3)), TWO), r"\[\*batch, n\+1, n\+1\].*\(2, 4, 4, 3\)"),
        ("mst_marginals", (SQUARE, [3, 3, 3]), r"shape of lengths, \(3,\); got \(2, 4, 4\)"),
        ("mst", (SQUARE, [3.0, 3.0]), "lengths must be integers"),
        ("eisner_log_prob", (SQUARE, TWO, np.zeros((2, 4), int)), r"so \(2, 3\).*got \(2, 4\)"),
        ("require_spans", (SQUARE, TWO, [[0, 2]]), r"\[\*batch, count, 2\].*got \(1, 2\)"),
        ("cyk_log_prob", (SQUARE, TWO, np.zeros((2, 5, 2), int), [0]), r"labels must be \(2, 5\)"),
        ("cyk_k_best", (SQUARE, TWO, 0), "k must be a positive"),
    ],
)
def test_mistakes_state_what_was_expected(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(decoders, name)(*arguments)


def test_importing_decoders_loads_nothing_heavy():
    code = "import sys; from jaxparse import decoders; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "jax" in loaded
    assert not {"flax", "optax", "orbax", "datasets", "nltk", "tokenizers"} & set(loaded)
