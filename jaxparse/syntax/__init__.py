"""Sentences, flat trees and transforms on them. Nothing here needs JAX or recurses."""

from jaxparse.syntax.sentence import Sentence
from jaxparse.syntax.tree import Span, Tree

__all__ = ["Sentence", "Span", "Tree"]
