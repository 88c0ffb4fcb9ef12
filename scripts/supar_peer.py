"""SuPar's side of bench_parse.py, run in the `bench` environment: ENCODER TRAIN TEST.

Prints the time of its CRF parser's fastest settings. The scorers are left untrained, since the
work in them depends on their sizes and not on their weights.
"""

import json
import sys
import time
from pathlib import Path

import nltk
import torch
from supar import CRFConstituencyParser


def main() -> None:
    encoder, train, test = sys.argv[1:]
    folder = Path(test).parent
    parser = CRFConstituencyParser.build(
        str(folder / "supar"), build=True, encoder="bert", bert=encoder, feat=None, train=train
    )

    # Zero weights would give the deepest tree with a label on every node, which is slow to build.
    null = next(
        n for label, n in parser.transform.CHART.vocab.stoi.items() if label.endswith("|<>")
    )
    parser.model.label_attn.weight.data[null, -1, -1] = 1
    torch.nn.init.normal_(parser.model.span_attn.weight)

    def run(settings: dict) -> float:
        start = time.perf_counter()
        with Path(test).open(encoding="utf-8") as lines:
            sentences = [nltk.Tree.fromstring(line).leaves() for line in lines]
        with torch.autocast("cpu", torch.bfloat16):
            parser.predict(sentences, str(folder / "supar.mrg"), verbose=False, **settings)
        return time.perf_counter() - start

    grid = [{"batch_size": size, "buckets": 32, "mbr": False} for size in (1000, 2000, 5000)]
    seconds, best = min((run(grid[index]), index) for index in (0, 0, 1, 2))  # 0 also warms up.
    print(json.dumps({"seconds": seconds, **grid[best]}))


if __name__ == "__main__":
    main()
