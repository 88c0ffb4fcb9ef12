"""Checks the device at hand against the CPU, and times it. It needs no network and no data.

    python scripts/check_accelerator.py [--peak_tflops 989] [--text TEXT]

With the `bench` extra, the decoders are timed beside their peers.
It exits with status 1 if a result differs from the CPU's, or a training step from itself.
On a CPU it runs the same code, smaller.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import bench_decoders
import jax
import jax.numpy as jnp
import numpy as np
import optax

import jaxparse
from jaxparse import Sentence, decoders
from jaxparse.data.batching import Batcher, Example, shapes_of, stack
from jaxparse.io.formats import to_json
from jaxparse.nn.bert import BertShape
from jaxparse.nn.layers import on_accelerator
from jaxparse.nn.packed import in_rows, weights_a_piece
from jaxparse.parsers.constituency_tests import TestsParser
from jaxparse.parsers.constituency_tests.config import JudgeConfig, TestsConfig
from jaxparse.parsers.interface import Family, Params
from jaxparse.runtime.mesh import Placement
from jaxparse.text.splitting import split_text
from jaxparse.training.step import TrainState, sharded_step

ROBERTA_BASE = BertShape(50265, 512, 768, 12, 12, 3072, 1e-5)
PIECE_FLOPS = 2 * weights_a_piece(ROBERTA_BASE)
DECODERS = [a + b for a in ("cyk", "eisner", "mst") for b in ("", "_marginals", "_entropy")]


def sized(large: int, small: int) -> int:
    return (large if on_accelerator() else small) * jax.device_count()


def prose(path: Path | None) -> list[Sentence]:
    """Up to 5,000 sentences of 8 to 40 tokens, from a text or else from the manual."""
    files = [path] if path else sorted(Path(__file__).parents[1].glob("docs/*.md"))
    parts = [part for file in files for part in file.read_text("utf-8").split("\n\n")]
    found = split_text((f"{part}\n\n" for part in parts if part[:1].isalpha()), "the text")
    return list(islice((Sentence(s.words) for s in found if 8 <= len(s.words) <= 40), 5000))


def differences(sentences: list[Sentence]) -> Iterator[tuple[str, float]]:
    """In float32, how far each result is from the CPU's, as a share of its largest value."""

    def gap(function: Callable, *inputs: object) -> float:
        ours, theirs = (
            jax.tree.leaves(jax.device_get(jax.jit(function)(*jax.device_put(inputs, device))))
            for device in (jax.devices()[0], jax.devices("cpu")[0])
        )
        pairs = list(zip(ours, theirs, strict=True))
        return np.max([abs(a - b).max() for a, b in pairs]) / max(abs(b).max() for _, b in pairs)

    random = np.random.default_rng(0)
    scores, lengths = random.normal(size=(16, 41, 41)).astype("f"), random.integers(1, 41, 16)
    for name in DECODERS:
        yield name, gap(getattr(decoders, name), scores, lengths)
    grammar = (random.normal(size=s).astype("f") for s in [30, (30, 90, 90), (16, 40, 60)])
    yield "pcfg_marginals", gap(decoders.pcfg_marginals, *grammar, lengths)

    english = jaxparse.load("en", precision="float32")
    tokens = [sentence.words for sentence in sentences if len(sentence.words) <= 16][:40]
    options = ["--input=tokens", "--output=json", "--precision=float32"]
    theirs = subprocess.check_output(
        [sys.executable, "-m", "jaxparse", "parse", *options],
        input="\n".join(map(" ".join, tokens)).encode(),
        env=os.environ | {"JAX_PLATFORMS": "cpu"},
    )
    parsed = english.parse_tokens(tokens)
    pairs = zip(map(to_json, parsed), theirs.decode().splitlines(), strict=True)
    yield "the trees of en", np.mean([json.loads(a) != json.loads(b) for a, b in pairs])
    objective = english.family.objectives["supervised"]
    gradient = jax.grad(lambda *inputs: objective.loss(*inputs, jax.random.key(0)).total)
    batch = stack(objective.examples(parsed[:1], 0), 2)
    yield "its gradient, with dropout", gap(gradient, english.params, batch)


def time_steps(family: Family, params: Params, objective: str, batch: Example) -> float:
    """The seconds of a compiled training step on all the devices. It must repeat bit for bit."""
    placement, optimiser = Placement.of(), optax.adamw(1e-5)
    start = placement.put_weights(TrainState.create(params, family.role, optimiser, seed=0))
    step = sharded_step(family.objectives[objective].loss, optimiser, start, placement)

    def advance() -> TrainState:
        nonlocal state
        state, loss = step(state, placement.put_batch(batch), np.float32(1))
        if not np.isfinite(loss.total):
            sys.exit(f"the loss of {objective} is {loss.total}")
        return state

    moments = []
    for _ in range(2):
        state = jax.tree.map(jnp.copy, start)
        moments.append(jax.tree.leaves(jax.device_get(advance().optimiser)))
    if not all(map(np.array_equal, *moments, strict=True)):
        sys.exit(f"the same step of {objective} gave two results")
    return bench_decoders.milliseconds(advance, 0) / 1000


def time_english(sentences: list[Sentence]) -> None:
    english = jaxparse.load("en")
    family, text = english.family, list(islice(cycle(sentences), sized(20_000, 300)))
    parsed = list(english.stream(text))
    took = bench_decoders.milliseconds(lambda: list(english.stream(text)), 0) / 1000
    print(
        f"parsing with en in {family.dtype}: {sum(len(s.words) for s in text) / took:,.0f} words/s"
    )
    examples = family.objectives["supervised"].examples(parsed, 0)
    batcher = Batcher(examples, family.cost, sized(8192, 512), jax.device_count())
    members, rows = max(batcher.buckets, key=lambda bucket: len(bucket.members))
    batch = batcher.stack(members[:rows], rows)
    took = time_steps(family, english.params, "supervised", batch)
    print(f"training en, {rows} sentences a step: {batch['length'].sum() / took:,.0f} words/s")


def refinement_flops(family: TestsParser, examples: list[Example]) -> float:
    """Every test goes forward, and the sampled ones forward and back. Attention is left out."""
    splicer = family.judge.splicer

    @jax.jit
    def flops(batch: Example) -> jax.Array:
        tested = splicer.tested(batch).ravel()
        sizes = splicer.runs(batch, jnp.arange(len(tested))).size.sum(1)
        sampled = jnp.minimum(family.config.gradient_tests / tested.sum(), 1)
        return PIECE_FLOPS * sizes.sum(where=tested) * (1 + 3 * sampled)

    return sum(float(flops(stack([example], 1))) for example in examples)


def time_refinement(sentences: list[Sentence], peak: float | None) -> None:
    """`tests-paper` with random weights of roberta-base's shape, and the tokenizer of `en`."""
    tokenizer = json.dumps(jaxparse.load("en").family.to_json()["tokenizer"])
    family = TestsParser(TestsConfig(JudgeConfig("random", "all")), ROBERTA_BASE, tokenizer, "auto")
    inputs = jnp.zeros(2, jnp.int32), in_rows(jnp.array([2]), 2)
    params = jax.jit(lambda key: family.judge.model.init(key, *inputs))(jax.random.key(0))["params"]
    examples = [family.encode(s) for s in sentences[:: max(len(sentences) // 300, 1)]]
    longest = 40 if on_accelerator() else 12
    alike = [e for e in examples if e["length"] <= longest]
    chosen = [e for e in alike if shapes_of(e) == shapes_of(alike[0])][: sized(32, 1)]
    took = time_steps(family, params, "refine", stack(chosen, sized(32, 1)))
    rate = refinement_flops(family, chosen) / took / jax.device_count() / 1e12

    square = jnp.ones((size := sized(8192, 2048) // jax.device_count(), size), family.dtype)
    product = partial(jnp.matmul, square, square, preferred_element_type=jnp.float32)
    best = 2 * size**3 / bench_decoders.milliseconds(lambda: product().block_until_ready()) / 1e9
    print(
        f"refinement, {len(chosen)} sentence(s) a step: {took:.2f} s, {rate:.2f} TFLOP/s a device"
    )
    print(f"that is {rate / best:.0%} of one large product's {best:.2f} TFLOP/s in {family.dtype}")
    if peak:
        print(f"and {rate / peak:.0%} of the stated peak; the target is 35%")
    pieces = np.mean([example["sizes"].sum() + 2 for example in examples])
    refining = 5000 * refinement_flops(family, examples) / len(examples)
    print(
        f"tests-paper on such text: {2e6 * 2 * 3 * pieces * PIECE_FLOPS:.2g} FLOPs for real-fake, "
        f"and {refining:.2g} for refine"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peak_tflops", type=float, help="a device's dense bfloat16 rate")
    parser.add_argument("--text", type=Path, help="running English text (default: the manual)")
    arguments, start = parser.parse_args(), time.monotonic()
    print(f"JAX {jax.__version__} on {jax.device_count()} x {jax.devices()[0].device_kind}\n")
    sentences, wrong = prose(arguments.text), 0
    with jax.default_matmul_precision("highest"):
        for name, gap in differences(sentences):
            wrong += (differs := not gap < 1e-3)
            print(f"{name:<28}{gap:8.1e}  {'DIFFERS' if differs else 'as on the CPU'}", flush=True)
    print()
    bench_decoders.table(["128x40"], bench_decoders.SINGLE_ROOT)
    print()
    time_english(sentences)
    time_refinement(sentences, arguments.peak_tflops)
    print(f"\n{wrong} result(s) differ; {time.monotonic() - start:.0f} s in all")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
