"""Raw English as sentences that know their place in it. Any length takes constant memory."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from jaxparse.errors import JaxparseError
from jaxparse.syntax import Sentence
from jaxparse.syntax.spacing import Spacing
from jaxparse.text.words import split_chunk

LONGEST_STRETCH = 10_000
"""Text in which the rules find no sentence's end is passed on after this many words."""
LONGEST_CHUNK = 1_000_000
"""The most characters in a row with no white space, or with nothing else."""

_BLOCK = 10_000
_CHUNK = re.compile(r"(\S+)(\s*)(?=(\d?))")
_OPENING = re.compile(r"\ufeff?\s*")
_PARAGRAPH = re.compile(r"\n\s*\n|\r\s*\r|\u2029")
_STOP = re.compile(r"(?:\.|\.*[?!][.?!]*|[。！？])\Z")
_CLOSERS = frozenset(["''", "’’", *"\"'”’)]»"])
_ITEM = re.compile(r"\d{1,2}|[a-z]|[ivx]{1,4}|[IVX]{1,4}")
_BEGINNING = re.compile(r"[\"“‘'(\[«¿¡$]*[^\W_]")
_OPENERS = frozenset(
    "The This That These Those It They We She There But However In If When".split()  # noqa: SIM905
)


def split_words(text: str, *, hyphens: bool = True) -> list[str]:
    """The words of one sentence. Only white space is lost."""
    return next(split_lines([text], "the text", hyphens=hyphens)).words


def split_lines(lines: Iterable[str], name: str, *, hyphens: bool = True) -> Iterator[Sentence]:
    """Yields a sentence for each line, which is given with its end."""
    start = 0
    for number, line in enumerate(lines, 1):
        words: list[str] = []
        gaps = [_opening(line)]
        for chunk, gap, digit in _CHUNK.findall(line, len(gaps[0])):
            _add(words, gaps, split_chunk(chunk, hyphens, bool(digit)), gap)
        yield _sentence(words, Spacing(gaps, start, name, number))
        start += len(line)


def split_text(pieces: Iterable[str], name: str, *, hyphens: bool = True) -> Iterator[Sentence]:
    """Yields the sentences of the running text that the pieces make when joined.

    A blank line ends a sentence; a line break does not. The rules split only where they are
    sure, and a parser that has learned where sentences end may `cut` further.
    """
    words: list[str] = []
    gaps = [""]
    spacing = Spacing(gaps, 0, name, running=True)
    for chunk, gap, digit in _chunks(pieces, name):
        if not chunk:
            gaps[0] = gap
            continue
        if words and _ends(words, gaps, chunk):
            yield (sentence := _sentence(words, spacing))
            words, gaps = [], [""]
            spacing = spacing.after(sentence.source, gaps)
        _add(words, gaps, split_chunk(chunk, hyphens, bool(digit)), gap)
    if words:
        yield _sentence(words, spacing)


def cut(sentence: Sentence, starts: Sequence[int]) -> list[Sentence]:
    """A sentence of raw text as several, which begin at word 0 and at the given words."""
    if (spacing := sentence.spacing) is None:
        raise JaxparseError(f"{sentence.where()}: only a sentence of raw text can be cut")
    gaps, pieces = spacing.gaps, list[Sentence]()
    for start, end in pairwise([0, *starts, len(sentence.words)]):
        own = ["" if start else gaps[0], *gaps[start + 1 : end + 1]]
        spacing = spacing.after(pieces[-1].source if pieces else "", own)
        pieces.append(_sentence(sentence.words[start:end], spacing))
    return pieces


def _opening(text: str) -> str:
    return match[0] if (match := _OPENING.match(text)) else ""


def _add(words: list[str], gaps: list[str], parts: Sequence[str], gap: str) -> None:
    words += parts
    gaps += [""] * (len(parts) - 1)
    gaps.append(gap)


def _sentence(words: list[str], spacing: Spacing) -> Sentence:
    """An abbreviation at the end gives its full stop to the sentence."""
    if len(words) > 1 and words[-1][-1] == "." and words[-1][0].isalpha():
        words = [*words[:-1], words[-1][:-1], "."]
        spacing = spacing._replace(gaps=[*spacing.gaps[:-1], "", spacing.gaps[-1]])
    return Sentence(words, origin=spacing.origin, spacing=spacing)


def _chunks(pieces: Iterable[str], name: str) -> Iterator[tuple[str, str, str]]:
    """Each run of characters, the white space after it, and any digit next. The first is empty."""
    text, line, opened = "", 1, False
    blocks = (piece[at : at + _BLOCK] for piece in pieces for at in range(0, len(piece), _BLOCK))
    for block in blocks:
        text += block
        blank = block.isspace()  # Then no chunk has ended, and a long gap is not read again.
        if not blank and not opened and (opening := _opening(text)) != text:
            yield "", opening, ""
            text, line, opened = text[len(opening) :], line + opening.count("\n"), True
        if not blank and opened:
            *whole, last = _CHUNK.findall(text)  # The last may go on in the next block.
            yield from whole
            line += text.count("\n") - last[1].count("\n")
            text = last[0] + last[1]
        if len(text) > LONGEST_CHUNK:
            raise JaxparseError(
                f"{name}, line {line}: a word or a space of over {LONGEST_CHUNK:,} characters"
            )
    yield from _CHUNK.findall(text) if opened else ()


def _ends(words: list[str], gaps: list[str], following: str) -> bool:
    """Whether a sentence surely ends with these words, before the next run of characters."""
    if (gaps[-1] != " " and _PARAGRAPH.search(gaps[-1])) or len(words) >= LONGEST_STRETCH:
        return True
    last = len(words) - 1
    while last and words[last] in _CLOSERS and not gaps[last]:
        last -= 1
    if not _STOP.match(words[last]):
        return following in _OPENERS and last > 1 and words[last][-1] == "."
    if not last or (last == 1 and words[1] == "." and _ITEM.fullmatch(words[0])):
        return False  # "1." opens an item of a list.
    if words[last - 1] == "." or not (beginning := _BEGINNING.match(following)):
        return False
    # A small letter begins a sentence only for a writer who began this one with one.
    return not beginning[0][-1].islower() or (words[0].islower() and words[last] == words[-1])
