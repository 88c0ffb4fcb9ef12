"""Numbered lines of UTF-8 text: the one place where bytes become strings."""

import gzip
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple

from jaxparse.errors import JaxparseError

PathLike = str | os.PathLike[str]


class Fault(NamedTuple):
    """What is wrong on one line, counting from 1."""

    line: int
    cause: str


def decode_lines(stream: Iterable[bytes], name: str, *, ends: bool = False) -> Iterator[str]:
    """Yields lines, with `ends` as LF or without. Only LF or CRLF ends one. Drops a BOM."""
    for number, raw in enumerate(stream, 1):
        try:
            line = raw.decode("utf-8-sig" if number == 1 else "utf-8")
        except UnicodeDecodeError as error:
            raise JaxparseError(
                f"{name}, line {number}: not UTF-8 (byte 0x{error.object[error.start]:02x}); "
                "save the text as UTF-8"
            ) from None
        yield without_end(line) + "\n" * (ends and line.endswith("\n"))


def without_end(line: str) -> str:
    return line.removesuffix("\n").removesuffix("\r")


def clean_lines(lines: Iterable[str], name: str) -> Iterator[str]:
    """A caller's strings as lines that end in LF, with no BOM."""
    for number, text in enumerate(lines, 1):
        if not isinstance(text, str):
            raise JaxparseError(f"{name}, line {number}: expected a string, not {text!r:.60}")
        for line in without_end(text.removeprefix("\ufeff" * (number == 1))).split("\n"):
            yield without_end(line) + "\n"


@contextmanager
def opened(path: PathLike) -> Iterator[BufferedIOBase]:
    """A file's bytes, unzipped if its name ends in `.gz`."""
    name = os.fspath(path)
    try:
        with gzip.open(name) if name.lower().endswith(".gz") else Path(name).open("rb") as stream:
            yield stream
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise JaxparseError(f"{name}: cannot be read: {cause}") from None


def read_lines(path: PathLike, *, ends: bool = False) -> Iterator[str]:
    """Yields the lines of a file, which may be gzipped."""
    with opened(path) as stream:
        yield from decode_lines(stream, os.fspath(path), ends=ends)
