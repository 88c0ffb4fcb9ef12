"""Raw text to sentences and words. Nothing here needs JAX."""
