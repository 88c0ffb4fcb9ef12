"""Files of word vectors: word2vec's text and binary formats, and GloVe's."""

import re
from collections.abc import Container, Iterator
from pathlib import Path

import numpy as np

from jaxparse.errors import JaxparseError
from jaxparse.io.formats import TOKEN, split_tokens, suffix
from jaxparse.io.lines import opened, read_lines

_HEADER = re.compile(r"\s*([0-9]+)\s+([1-9][0-9]{0,4})\s*")
_LONGEST_WORD = 1000


def is_vector_file(source: str) -> bool:
    """Whether it names a file, even a missing one, and not a checkpoint."""
    return Path(source).is_file() or suffix(source) in (".txt", ".vec", ".bin")


def read_vectors(path: str, wanted: Container[str]) -> dict[str, np.ndarray]:
    """The first vector of each wanted word. A file is binary if its name ends in `.bin`."""
    vectors: dict[str, np.ndarray] = {}
    for where, word, vector in (_binary if suffix(path) == ".bin" else _text)(path, wanted):
        if not np.isfinite(vector).all():
            raise JaxparseError(f"{where}: the vector of {word!r} is not finite")
        vectors.setdefault(word, vector)
    return vectors


def _text(path: str, wanted: Container[str]) -> Iterator[tuple[str, str, np.ndarray]]:
    """A word and its numbers on each line. word2vec puts their two counts first."""
    width, promised, count = 0, None, 0
    for number, line in enumerate(read_lines(path), 1):
        where = f"{path}, line {number}"
        if not width and (header := _HEADER.fullmatch(line)):
            promised, width = map(int, header.groups())
        elif first := TOKEN.search(line):
            width, count = width or len(split_tokens(line)) - 1, count + 1
            if first[0] not in wanted and width:
                continue
            fields = split_tokens(line)
            try:
                vector = np.array(fields[-width:], np.float32)
            except ValueError:
                vector = None
            # GloVe has a few words with spaces in them, so a long line is wrong only if numeric.
            if vector is None or len(fields) <= width or _numeric(fields[1:-width]):
                raise JaxparseError(
                    f"{where}: expected a word and {width or 'its'} numbers: {line!r:.60}"
                )
            yield where, " ".join(fields[:-width]), vector
    if promised not in (None, count):
        raise JaxparseError(f"{path}: its first line promises {promised} vectors; it has {count}")


def _numeric(fields: list[str]) -> bool:
    return bool(fields) and all(
        re.fullmatch(r"-?[0-9]*\.?[0-9]+(e[-+]?[0-9]+)?", f) for f in fields
    )


def _binary(path: str, wanted: Container[str]) -> Iterator[tuple[str, str, np.ndarray]]:
    """The two counts on a line, then each word, a space, and its little-endian float32s."""
    with opened(path) as file:
        if not (header := _HEADER.fullmatch(file.readline(100).decode("latin-1"))):
            raise JaxparseError(f"{path}, line 1: expected word2vec's counts of words and numbers")
        count, width = map(int, header.groups())
        for number in range(1, count + 1):
            spelling, where = b"", f"{path}, vector {number} of {count}"
            while (byte := file.read(1)) not in b" " and len(spelling) < _LONGEST_WORD:
                spelling += byte
            if byte != b" " or len(numbers := file.read(4 * width)) < 4 * width:
                raise JaxparseError(f"{where}: the file is cut short, or is not word2vec's")
            # word2vec cuts long words at a byte, so some are no UTF-8. They match no word.
            if (word := spelling.lstrip(b"\n").decode(errors="surrogateescape")) in wanted:
                yield where, word, np.frombuffer(numbers, "<f4")
