"""Scores for parses. Nothing here needs JAX."""
