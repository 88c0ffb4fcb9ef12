"""SuPar's side of bench_parse.py, run in the `bench` environment: ENCODER DTYPE TRAIN TEST.

Prints the time of the fastest settings of its CRF parser, or for CoNLL-U files its biaffine one.
The scorers are left untrained, since the work in them depends on their sizes and not on their
weights.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import nltk
import torch
from supar import BiaffineDependencyParser, CRFConstituencyParser


def constituency(model: dict, test: str) -> Callable:
    parser = CRFConstituencyParser.build(**model)
    # Zero weights would give the deepest tree with a label on every node, which is slow to build.
    null = next(
        n for label, n in parser.transform.CHART.vocab.stoi.items() if label.endswith("|<>")
    )
    parser.model.label_attn.weight.data[null, -1, -1] = 1
    torch.nn.init.normal_(parser.model.span_attn.weight)

    def parse(**settings: object) -> None:
        with Path(test).open(encoding="utf-8") as lines:
            sentences = [nltk.Tree.fromstring(line).leaves() for line in lines]
        parser.predict(sentences, f"{test}.supar", mbr=False, **settings)

    return parse


def dependency(model: dict, test: str) -> Callable:
    parser = BiaffineDependencyParser.build(**model)
    # Each word takes its best head, tree or not, which is SuPar's least work.
    return lambda **settings: parser.predict(test, f"{test}.supar", tree=False, **settings)


def main() -> None:
    encoder, dtype, train, test = sys.argv[1:]
    model = {"path": f"{test}.model", "build": True, "encoder": "bert", "bert": encoder}
    build = dependency if test.endswith(".conllu") else constituency
    parse = build(model | {"feat": None, "train": train}, test)

    def run(size: int) -> float:
        start = time.perf_counter()
        with torch.autocast("cpu", torch.bfloat16, enabled=dtype == "bfloat16"):
            parse(verbose=False, batch_size=size, buckets=32)
        return time.perf_counter() - start

    seconds, size = min((run(size), size) for size in (1000, 500, 1000, 2000, 5000))  # One warms.
    print(json.dumps({"seconds": seconds, "dtype": dtype, "batch_size": size}))


if __name__ == "__main__":
    main()
