"""Syntactic parsing on JAX.

Names load on first use, so that `jaxparse.decoders` imports only JAX and scoring a file
imports none of it.
"""

lazy from jaxparse import decoders
lazy from jaxparse.errors import JaxparseError
lazy from jaxparse.io.to_spacy import to_spacy
lazy from jaxparse.io.treebank import read_treebank
lazy from jaxparse.runtime.averaging import average
lazy from jaxparse.runtime.loading import load
lazy from jaxparse.runtime.predictor import Parser
lazy from jaxparse.syntax import Sentence, Tree
lazy from jaxparse.training.run import train
lazy from jaxparse.training.silver import silver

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
