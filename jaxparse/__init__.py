"""Syntactic parsing on JAX.

Names load on first use, so that `jaxparse.decoders` imports only JAX and scoring a file
imports none of it.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxparse import decoders
    from jaxparse.errors import JaxparseError
    from jaxparse.io.to_spacy import to_spacy
    from jaxparse.io.treebank import read_treebank
    from jaxparse.runtime.averaging import average
    from jaxparse.runtime.loading import load
    from jaxparse.runtime.predictor import Parser
    from jaxparse.syntax import Sentence, Tree
    from jaxparse.training.run import train
    from jaxparse.training.silver import silver

__all__ = [
    "JaxparseError",
    "Parser",
    "Sentence",
    "Tree",
    "average",
    "decoders",
    "load",
    "read_treebank",
    "silver",
    "to_spacy",
    "train",
]

_HOMES = {
    "JaxparseError": "errors",
    "Parser": "runtime.predictor",
    "Sentence": "syntax",
    "Tree": "syntax",
    "average": "runtime.averaging",
    "load": "runtime.loading",
    "read_treebank": "io.treebank",
    "silver": "training.silver",
    "to_spacy": "io.to_spacy",
    "train": "training.run",
}


def __getattr__(name: str) -> Any:
    if name == "decoders":
        return importlib.import_module("jaxparse.decoders")
    if name in _HOMES:
        return getattr(importlib.import_module(f"jaxparse.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'jaxparse' has no attribute {name!r}")
