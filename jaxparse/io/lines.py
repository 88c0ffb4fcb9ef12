"""Numbered lines of UTF-8 text: the one place where bytes become strings."""

import gzip
import os
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from jaxparse.errors import JaxparseError

PathLike = str | os.PathLike[str]


class Fault(NamedTuple):
    """What is wrong on one line, counting from 1."""

    line: int
    cause: str


def decode_lines(stream: Iterable[bytes], name: str) -> Iterator[str]:
    """Yields lines without their ends. Only LF or CRLF ends one, and a BOM is dropped."""
    for number, raw in enumerate(stream, 1):
        try:
            line = raw.decode("utf-8-sig" if number == 1 else "utf-8")
        except UnicodeDecodeError as error:
            raise JaxparseError(
                f"{name}, line {number}: not UTF-8 (byte 0x{error.object[error.start]:02x}); "
                "save the text as UTF-8"
            ) from None
        yield line.removesuffix("\n").removesuffix("\r")


def read_lines(path: PathLike) -> Iterator[str]:
    """Yields the lines of a file, which is gzipped if its name ends in `.gz`."""
    name = os.fspath(path)
    opener = gzip.open if name.lower().endswith(".gz") else open
    try:
        with opener(name, "rb") as stream:
            yield from decode_lines(stream, name)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise JaxparseError(f"{name}: cannot be read: {cause}") from None
