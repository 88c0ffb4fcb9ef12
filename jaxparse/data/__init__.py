"""Vocabularies, corpora and the one batcher: host code, on NumPy."""
