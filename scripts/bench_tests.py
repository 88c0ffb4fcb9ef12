"""Times parsing by constituency tests, beside the same tests and weights through transformers.

    python scripts/bench_tests.py TREEBANK --sentences 12

It needs the `oracle` extra. Both sides are loaded and warm, and PyTorch gets its tests ready
tokenised, sorted by length, in bfloat16, at the fastest of a few batch sizes.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
import transformers

import jaxparse
from jaxparse import Sentence, decoders
from jaxparse.metrics import unlabelled
from jaxparse.nn.layers import merged
from jaxparse.nn.pretrained import LINEAR_LAYERS
from jaxparse.parsers.constituency_tests.scoring import Results
from jaxparse.runtime.allocator import keep_freed_memory
from jaxparse.runtime.judging import JudgingParser


def timed(action: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return action(), time.perf_counter() - start


def in_torch(parser: JudgingParser) -> Callable[[list[list[int]], int], np.ndarray]:
    """The judge as a function of tests, longest first, and the pieces in a batch."""
    name = parser.family.config.encoder.pretrained
    model = transformers.AutoModel.from_pretrained(name, add_pooling_layer=False).eval()
    weights = merged(parser.params["bert"], "float32")
    for index, layer in enumerate(model.encoder.layer):
        for ours, theirs in LINEAR_LAYERS.items():
            kernels = np.split(np.array(weights[f"layer_{index}"][ours]["kernel"]), len(theirs), 1)
            for part, kernel in zip(theirs, kernels, strict=True):
                layer.get_submodule(part).weight.data = torch.tensor(kernel.T.copy())
    model.to(torch.bfloat16)
    head = {name: torch.tensor(array) for name, array in parser.params["head"].items()}

    @torch.inference_mode()
    def judge(tests: list[list[int]], budget: int) -> np.ndarray:
        chances: list[float] = []
        while rest := tests[len(chances) : len(chances) + budget]:
            width, blank = len(rest[0]), model.config.pad_token_id
            ids = torch.tensor(
                [row + [blank] * (width - len(row)) for row in rest[: budget // width]]
            )
            first = model(ids, attention_mask=ids != blank).last_hidden_state[:, 0].float()
            chances += torch.sigmoid(first @ head["kernel"] + head["bias"])[:, 0].tolist()
        return np.array(chances)

    return judge


def by_torch(parser: JudgingParser, sentences: list[Sentence]) -> tuple[list[Sentence], float]:
    family, splicer, judge = parser.family, parser.family.judge.splicer, in_torch(parser)
    forms, masks = list(map(family.forms, sentences)), []
    for sentence in sentences:
        batch = {name: array[None] for name, array in family.encode(sentence).items()}
        masks.append(np.asarray(splicer.tested(batch)[0]))
    texts = [
        " ".join(splicer.words(words, *place))
        for words, mask in zip(forms, masks, strict=True)
        for place in np.argwhere(mask)
    ]
    tests = [encoded.ids for encoded in family.subwords.tokenizer.encode_batch(texts)]
    order = np.argsort([-len(test) for test in tests], kind="stable")
    tests, chances = [tests[index] for index in order], np.empty(len(tests), np.float32)
    print(f"{len(tests):,} tests of {sum(map(len, tests)):,} pieces; {len(set(texts)):,} differ")

    trial = tests[len(tests) // 2 :][:400]
    budget = min((512, 1024, 2048, 4096) * 2, key=lambda b: timed(lambda: judge(trial, b))[1])
    chances[order], seconds = timed(lambda: judge(tests, budget))
    parsed = []
    for sentence, words, mask in zip(sentences, forms, masks, strict=True):
        grid = np.zeros(mask.shape, np.float32)
        grid[mask], chances = np.split(chances, [mask.sum()])
        scores = np.asarray(Results(mask, grid).scores())
        arrays = {"spans": np.asarray(decoders.cyk(scores, len(words)).spans), "scores": scores}
        parsed.append(family.decode(sentence.bare(), arrays))
    return parsed, seconds


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("treebank")
    options.add_argument("--model", default="en-tests", help="a model with LoRA updates")
    options.add_argument("--sentences", type=int, default=12, help="of 20 to 40 tokens")
    arguments = options.parse_args()
    keep_freed_memory()
    gold = jaxparse.read_treebank(arguments.treebank)
    gold = [sentence for sentence in gold if 20 <= len(sentence.words) <= 40][: arguments.sentences]

    theirs, their_seconds = by_torch(jaxparse.load(arguments.model), gold)
    print("| parser | seconds | speed | F1 against PyTorch's trees |\n|---|---|---|---|")
    print(f"| transformers, bfloat16, every test | {their_seconds:.1f} | 1 | |")
    for precision, pruned in (("bfloat16", False), ("auto", False), ("auto", True)):
        parser = jaxparse.load(arguments.model, precision=precision, pruned=pruned)
        list(parser.stream([replace(gold[0], words=gold[0].words[:3], tags=None)]))  # Compiles.
        ours, seconds = timed(lambda parser=parser: list(parser.stream(gold)))
        agreement = unlabelled.summarise(theirs, ours)["corpus_f1"]
        title = f"jaxparse, {parser.family.judge.dtype}, {'pruned' if pruned else 'every test'}"
        print(f"| {title} | {seconds:.1f} | {their_seconds / seconds:.2f} | {agreement:.1f} |")


if __name__ == "__main__":
    main()
