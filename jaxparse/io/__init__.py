"""Reading and writing files. Nothing here needs JAX."""
