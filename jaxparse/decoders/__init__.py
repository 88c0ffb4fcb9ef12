"""Exact, jitted decoders over score arrays. Importing this loads JAX and nothing heavy."""

from jaxparse.decoders.arcs import ArcTree
from jaxparse.decoders.constituency import (
    SpanTree,
    cyk,
    cyk_entropy,
    cyk_k_best,
    cyk_log_partition,
    cyk_log_prob,
    cyk_marginals,
    cyk_mbr,
    cyk_sample,
)
from jaxparse.decoders.constraints import (
    forbid_arcs,
    forbid_spans,
    require_arcs,
    require_heads,
    require_spans,
)
from jaxparse.decoders.nonprojective import (
    mst,
    mst_entropy,
    mst_log_partition,
    mst_log_prob,
    mst_marginals,
    mst_mbr,
    mst_sample,
)
from jaxparse.decoders.projective import (
    eisner,
    eisner_entropy,
    eisner_k_best,
    eisner_log_partition,
    eisner_log_prob,
    eisner_marginals,
    eisner_mbr,
    eisner_sample,
)

__all__ = [
    "ArcTree",
    "SpanTree",
    "cyk",
    "cyk_entropy",
    "cyk_k_best",
    "cyk_log_partition",
    "cyk_log_prob",
    "cyk_marginals",
    "cyk_mbr",
    "cyk_sample",
    "eisner",
    "eisner_entropy",
    "eisner_k_best",
    "eisner_log_partition",
    "eisner_log_prob",
    "eisner_marginals",
    "eisner_mbr",
    "eisner_sample",
    "forbid_arcs",
    "forbid_spans",
    "mst",
    "mst_entropy",
    "mst_log_partition",
    "mst_log_prob",
    "mst_marginals",
    "mst_mbr",
    "mst_sample",
    "require_arcs",
    "require_heads",
    "require_spans",
]
