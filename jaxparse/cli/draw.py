"""`jaxparse draw`."""

import argparse
from itertools import islice
from pathlib import Path

import jaxparse
from jaxparse.data.sources import read_text
from jaxparse.draw.comparison import draw_comparison
from jaxparse.errors import JaxparseError, require_positive
from jaxparse.io.treebank import TreebankReader


def run(arguments: argparse.Namespace) -> int:
    require_positive(arguments, "sentence")
    if not arguments.out.lower().endswith(".svg"):
        raise JaxparseError(f"{arguments.out}: pictures are SVG, so the name must end in .svg")
    reader = TreebankReader(arguments.file, arguments.normalisation, arguments.skip_bad)
    found = (s for s in read_text(arguments.file, arguments.input, reader) if s.words)
    sentence = next(islice(found, arguments.sentence - 1, None), None)
    if sentence is None:
        raise JaxparseError(f"{arguments.file}: has no sentence {arguments.sentence}")
    models = arguments.model or ([] if sentence.tree else ["en"])
    parses = {model: next(jaxparse.load(model).stream([sentence])) for model in models}
    if any(parse.heads for parse in parses.values()) or (sentence.heads and not arguments.model):
        raise JaxparseError(
            "pictures show constituency trees only; `parse --output drawn` draws dependencies"
        )
    picture = draw_comparison(parses, sentence if sentence.tree else None)
    Path(arguments.out).write_text(picture, encoding="utf-8")
    return int(not all(parse.tree for parse in parses.values()))
