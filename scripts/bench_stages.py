"""Shows where a joint parser's time goes on raw text: python scripts/bench_stages.py TEXT

Each stage runs alone, loaded and compiled. In real use they overlap, so the whole is faster.
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import jax

import jaxparse
from jaxparse import decoders
from jaxparse.data.batching import Batcher
from jaxparse.io.conll import to_conllu
from jaxparse.io.lines import read_lines
from jaxparse.nn import scorers
from jaxparse.parsers.joint import JointModel
from jaxparse.parsers.joint.model import named
from jaxparse.runtime.allocator import keep_freed_memory
from jaxparse.text.splitting import split_text


def scores(model: JointModel, tokens: jax.Array) -> tuple:
    return model.phrases.bracketer(scorers.neighbours(tokens)), model.arcs.arc_scores(tokens)


def heads_and_decoding(model: JointModel, batch: dict, tokens: jax.Array) -> tuple:
    return model.tagger(tokens).argmax(-1), model.phrases(batch, tokens), model.arcs(batch, tokens)


@jax.jit
def decoding(spans: jax.Array, arcs: jax.Array, lengths: jax.Array) -> tuple:
    marginals = decoders.cyk_marginals(spans, lengths)
    return decoders.cyk(marginals, lengths).spans, decoders.mst(arcs, lengths).heads


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("text")
    options.add_argument("--model", default="en")
    arguments = options.parse_args()
    keep_freed_memory()
    parser, seconds = jaxparse.load(arguments.model), Counter[str]()
    family = parser.family
    weights = {"params": jax.device_put(family.for_parsing(parser.params))}

    def timed(stage: str, action: Callable, *inputs: Any) -> Any:
        start = time.perf_counter()
        result = action(*inputs)
        seconds[stage] += time.perf_counter() - start
        return result

    def on_device(method: Callable) -> Callable:
        jitted = jax.jit(partial(family.parsing_model.apply, method=method))
        return lambda *inputs: jax.block_until_ready(jitted(weights, *inputs))

    encoder = on_device(lambda model, batch: model.encoder(batch))
    scorer, heads = on_device(scores), on_device(heads_and_decoding)
    lines = timed("reading", list, read_lines(arguments.text, ends=True))
    sentences = timed("tokenising", list, split_text(lines, "text", hyphens=parser.hyphens))
    examples = timed("subwords and batches", list, map(family.encode, sentences))
    batcher, compiled = Batcher(examples, family.cost, family.cpu_batch), set()
    for members, batch in timed("subwords and batches", list, batcher.in_order()):
        for _ in range(1 + (batch["mask"].shape not in compiled)):
            spent = Counter(seconds)
            tokens = timed("encoder", encoder, batch)
            tags, phrases, arcs = timed("heads", heads, batch, tokens)
            inputs = *scorer(tokens), batch["length"]
            timed("decoding", lambda inputs: jax.block_until_ready(decoding(*inputs)), inputs)
            if batch["mask"].shape not in compiled:
                compiled.add(batch["mask"].shape)
                seconds = spent
        arrays = jax.device_get({"tags": tags} | named("phrases", phrases) | named("arcs", arcs))
        rows = ({name: array[row] for name, array in arrays.items()} for row in range(len(members)))
        own = [sentences[member] for member in members]
        parsed = timed("building results", list, map(family.decode, own, rows, strict=True))
        timed("writing CoNLL-U with both trees", list, map(to_conllu, parsed))
    seconds["heads"] -= seconds["decoding"]

    words = sum(len(sentence.words) for sentence in sentences)
    print("| Stage | µs a word | Share |")
    for stage, took in seconds.items():
        print(f"| {stage} | {1e6 * took / words:.1f} | {took / seconds.total():.1%} |")


if __name__ == "__main__":
    main()
