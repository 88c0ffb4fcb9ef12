"""The student of unsupervised parsers: the chart parser without labels."""

from jaxparse.parsers.spans.parser import SpanParser, SpansConfig

__all__ = ["SpanParser", "SpansConfig"]
