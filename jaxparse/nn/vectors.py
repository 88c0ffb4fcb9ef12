"""Word embeddings that start from a checkpoint's table or from a file of vectors."""

import logging
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from jaxparse.data.subwords import Subwords
from jaxparse.errors import JaxparseError
from jaxparse.io.vectors import is_vector_file, read_vectors
from jaxparse.nn.pretrained import load_pretrained

log = logging.getLogger(__name__)


def seeded(table: Float[ArrayLike, "word dim"], words: Sequence[str], source: str) -> Array:
    """A fresh table of `layers.Embed`, with the source's vector for each word that has one.

    Vectors are centred and scaled to the table's variance. Wider ones are cut to their principal
    components; narrower ones fill the first columns.
    """
    found = _of_file(words, source) if is_vector_file(source) else _of_checkpoint(words, source)
    if not found:
        raise JaxparseError(f"{source}: has a vector for none of the training words")
    log.info("%s: has vectors for %d of %d words", source, len(found), len(words))
    vectors, dim = np.array(list(found.values()), np.float32), np.shape(table)[1]
    vectors -= vectors.mean(0)
    if vectors.shape[1] > dim:
        vectors = vectors @ np.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -dim:]
    vectors /= max(vectors.std(), 1e-9) * dim**0.5
    return jnp.asarray(table).at[np.array(list(found)), : vectors.shape[1]].set(vectors)


def _of_file(words: Sequence[str], path: str) -> dict[int, np.ndarray]:
    """By each word's number, its vector, or else that of its lower-case form."""
    vectors = read_vectors(path, {*words, *map(str.lower, words)})
    rows = (vectors.get(word, vectors.get(word.lower())) for word in words)
    return {number: row for number, row in enumerate(rows) if row is not None}


def _of_checkpoint(words: Sequence[str], source: str) -> dict[int, np.ndarray]:
    """By each word's number, the mean of its pieces' vectors."""
    shape, params, tokenizer = load_pretrained(source, layers=1)
    subwords, table = Subwords(tokenizer, shape.positions), params["pieces"]["embedding"]
    return {
        number: table[pieces].mean(0)
        for number, word in enumerate(words)
        if "\n" not in word and (pieces := subwords.of_word(word)) != [subwords.unknown]
    }
