"""Exact, jitted decoders over score arrays. Importing this loads JAX and nothing heavy."""

from jaxparse.decoders.constituency import SpanTree, cyk, cyk_log_partition, cyk_marginals

__all__ = ["SpanTree", "cyk", "cyk_log_partition", "cyk_marginals"]
