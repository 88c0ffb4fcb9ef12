"""Embeddings that start from word2vec, GloVe or a checkpoint."""

import gzip
import struct

import jax
import numpy as np
import pytest
from examples import TINY_SEQ2SEQ

import jaxparse
from jaxparse import JaxparseError
from jaxparse.io.vectors import read_vectors
from jaxparse.nn.pretrained import load_pretrained
from jaxparse.nn.vectors import seeded
from jaxparse.parsers.seq2seq import Seq2seqParser
from jaxparse.training.recipe_files import load_recipe

VECTORS = {"cat": [1.0, -2.0, 0.5], "naïve": [0.0, 3.0, 1.0], "we": [32.0, 10.0, -1.0]}
GLOVE = "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in VECTORS.items())
BINARY = b"3 3\n" + b"".join(
    word.encode() + b" " + struct.pack("<3f", *row) + b"\n" for word, row in VECTORS.items()
)
FILES = {
    "glove.txt": (GLOVE + ". . . 1 2 3\ncat 9 9 9\n").encode(),
    "word2vec.vec": ("3 3\n" + GLOVE).replace("\n", " \r\n\r\n").encode("utf-8-sig"),
    "tabs.txt.gz": gzip.compress(GLOVE.replace(" ", "\t").encode()),
    "word2vec.bin": BINARY,
    "word2vec.bin.gz": gzip.compress(BINARY),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_vectors(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    found = read_vectors(str(tmp_path / name), {*VECTORS, ".", "dog"})
    assert {word: found[word].tolist() for word in found.keys() - {". . ."}} == VECTORS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"we 1 2\ncat 1\n", "line 2: expected a word and 2 numbers"),
        ("a.txt", b"we 1 2\ncat 1 2 3\n", "line 2: expected a word and 2 numbers"),
        ("a.txt", b"we 1 2\ncat 1 x\n", "line 2: expected a word and 2 numbers"),
        ("a.txt", b"we 1 nan\n", "line 1: the vector of 'we' is not finite"),
        ("a.txt", b"3 2\nwe 1 2\n", "promises 3 vectors; it has 1"),
        ("a.txt", b"dog 1 2\n", "none of the training words"),
        ("a.txt", BINARY, "not UTF-8"),
        ("a.bin", BINARY[:-4], "vector 3 of 3: the file is cut short"),
        ("a.bin", GLOVE.encode(), "line 1: expected word2vec's counts"),
    ],
)
def test_a_bad_file_gets_a_message(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(JaxparseError, match=message):
        seeded(np.zeros((2, 4), "f4"), ["we", "cat"], str(tmp_path / name))


def distances(rows):
    table = np.linalg.norm(np.array(rows)[:, None] - np.array(rows), axis=-1)
    return table / table.sum()


@pytest.mark.parametrize("dim", [2, 5])
def test_the_table_keeps_the_vectors_distances_and_its_other_rows(tmp_path, dim):
    (tmp_path / "a.txt").write_text(GLOVE, "utf-8")
    fresh = np.full((4, dim), 7, "f4")
    table = seeded(fresh, ["Cat", "naïve", "we", "dog"], str(tmp_path / "a.txt"))
    np.testing.assert_allclose(distances(table[:3]), distances([*VECTORS.values()]), atol=1e-5)
    assert (table[3] == 7).all()


def test_a_model_starts_from_a_checkpoints_table(checkpoint, toy_treebank):
    settings = TINY_SEQ2SEQ | {"model.encoder.vectors": checkpoint, "model.encoder.vocabulary": 8}
    model, gold = load_recipe("seq2seq", settings).model, jaxparse.read_treebank(toy_treebank)
    family = Seq2seqParser.fit(model, gold)
    table = family.init(jax.random.key(0))["encoder"]["words"]["embedding"]
    pieces = load_pretrained(checkpoint).params["pieces"]["embedding"]
    rows = family.features.words.numbers(["we", "you", "the", "cat"])
    known = [(row, piece) for piece, row in enumerate(rows, 5) if row]
    ours, theirs = zip(*((table[row], pieces[piece]) for row, piece in known), strict=True)
    assert len(known) > 2 and len(table) == 8 + 3 and checkpoint not in str(family.to_json())
    np.testing.assert_allclose(distances(ours), distances(theirs), atol=1e-5)
