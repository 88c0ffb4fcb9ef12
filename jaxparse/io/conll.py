"""CoNLL-U and CoNLL-X, read and written without loss. The reader goes on after a fault."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from jaxparse.errors import JaxparseError
from jaxparse.io.conll_text import with_spacing
from jaxparse.io.lines import Fault
from jaxparse.syntax import Sentence
from jaxparse.syntax.conll import ABSENT, Conll, known
from jaxparse.syntax.dependencies import tree_faults

COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")

TREE_COMMENT = "constituency"
"""The comment that holds a sentence's bracketed tree."""

_NUMBER = "0|[1-9][0-9]{0,8}"
_HEAD = re.compile(_NUMBER)
_HEADS = re.compile(rf"(?:(?:{_NUMBER})\t)++")
_ID = re.compile(rf"({_NUMBER})(?:([-.])({_NUMBER}))?")


class Entry(NamedTuple):
    """The lines of one sentence. If they have `faults`, there may be no `sentence`."""

    line: int
    lines: list[str]
    sentence: Sentence | None = None
    faults: tuple[Fault, ...] = ()


def scan(
    lines: Iterable[str], name: str, *, gold: bool, several_roots: bool = False
) -> Iterator[Entry]:
    """Yields what stands between blank lines.

    Args:
        name: The source's name in messages.
        gold: Whether heads that form no tree are a fault.
        several_roots: Whether they may form several trees.
    """
    first = 1
    for blank, run in groupby(lines, lambda line: not line.strip(" \t")):
        block = list(run)
        if not blank:
            entry = _entry(name, first, block)
            if gold and entry.sentence:
                entry = entry._replace(faults=tuple(_gold_faults(entry.sentence, several_roots)))
            yield entry
        first += len(block)


def _entry(name: str, first: int, lines: list[str]) -> Entry:
    rows: list[list[str]] = []
    others, sound = [], True
    for place, line in enumerate(lines):
        row = line.split("\t")
        if len(row) == len(COLUMNS) and row[0] == str(len(rows) + 1) and row[1]:
            rows.append(row)
        else:
            others.append((place, line))
            sound = sound and line[0] == "#"
    # Only a sentence with more than words and comments needs the slower look at each line.
    if not (sound and rows) and (faults := tuple(_row_faults(first, lines))):
        return Entry(first, lines, faults=faults)
    _, words, lemmas, upos, xpos, feats, heads, relations, deps, misc = zip(*rows, strict=True)
    conll = Conll(lemmas, upos, xpos, feats, heads, relations, deps, misc, others, name, first)
    numbers = list(map(int, heads)) if _HEADS.fullmatch("\t".join(heads) + "\t") else None
    tags = known(upos) or known(xpos)
    sentence = Sentence(
        list(words), tags, None, numbers, known(relations), f"{name}, line {first}", conll=conll
    )
    return Entry(first, lines, sentence)


def _row_faults(first: int, lines: list[str]) -> Iterator[Fault]:
    """What keeps the lines from being read as words, ranges and empty nodes."""
    words = word = empty_nodes = 0  # How many words there were, and the ID of the last.
    covered = Fault(0, "")  # The latest range, as the fault it is if its words never come.
    range_start = range_end = 0
    for number, line in enumerate(lines, first):
        if line[0] == "#":
            continue
        row, cause = line.split("\t"), None
        match = _ID.fullmatch(row[0])
        left, mark, right = (int(match[1]), match[2], int(match[3] or 0)) if match else (-1, "", 0)
        if mark == "-":
            if right <= left:
                cause = f"the range {row[0]} must end after it starts"
            elif left <= range_end:
                cause = f"the range {row[0]} overlaps the one before"
            elif left != word + 1:
                cause = f"the range {row[0]} must stand just before word {left}"
            else:
                range_start, range_end = left, right
                covered = Fault(number, f"the range {row[0]} runs past the last word")
        elif mark == ".":
            empty_nodes += 1
            if (left, right) != (word, empty_nodes):
                cause = f"the empty node {row[0]} stands where {word}.{empty_nodes} was expected"
            elif range_start > word:
                cause = f"the empty node {row[0]} stands between a range and its first word"
        else:
            words, empty_nodes = words + 1, 0
            if not match:
                cause = f"{row[0]!r:.40} is no ID; expected {words}, a range or an empty node"
            elif left not in (words, word + 1):  # One slip is one fault, not one for each word.
                cause = f"found ID {left} where {word + 1} was expected"
            word = left if match else words
        if len(row) != len(COLUMNS):
            cause = f"{len(row)} columns found and 10 expected, as CoNLL-U with tabs: {line!r:.70}"
        elif not row[1]:
            cause = cause or "FORM is empty"
        if cause:
            yield Fault(number, cause)
    if not words:
        yield Fault(first, f"a sentence with no words: {lines[0]!r:.70}")
    elif range_end > word:
        yield covered


def _gold_faults(sentence: Sentence, several_roots: bool) -> Iterator[Fault]:
    conll = sentence.conll or Conll.blank(len(sentence.words))
    faults: Iterable[tuple[int, str]]
    if sentence.heads is not None:
        faults = tree_faults(sentence.heads, several_roots=several_roots)
    else:
        word = next(word for word, head in enumerate(conll.heads) if not _HEAD.fullmatch(head))
        head = conll.heads[word]
        problem = "is missing" if head in (ABSENT, "") else f"is no word's number: {head!r:.40}"
        faults = [(word, f"the HEAD of {sentence.words[word]!r:.40} {problem}")]
    for word, cause in faults:
        name = conll.comment("sent_id")
        yield Fault(conll.line_of(word), f"sentence {name}: {cause}" if name else cause)


def to_conllu(sentence: Sentence, number: int | None = None, *, retag: bool = False) -> str:
    """The sentence's lines and a blank one, or "" if it has no words.

    A sentence from a CoNLL file keeps all it had there but HEAD and DEPREL.

    Args:
        number: The `sent_id` of any other sentence.
        retag: Whether the sentence's tags replace those of one from a CoNLL file.
    """
    words, conll = sentence.words, sentence.conll
    if not words:
        return ""
    if conll is None:
        conll, retag = _new_conll(sentence, number), True
    if retag and sentence.upos:
        xpos = sentence.tree.tags if sentence.tree else sentence.tags
        conll = conll._replace(upos=sentence.upos, xpos=xpos or conll.xpos)
    elif retag:
        conll = conll._replace(upos=sentence.tags or [ABSENT] * len(words))
    conll = conll._replace(
        heads=list(map(str, sentence.heads)) if sentence.heads else conll.heads,
        relations=sentence.relations or conll.relations,
    )
    numbers = map(str, range(1, len(words) + 1))
    lines = list(map("\t".join, zip(numbers, words, *conll[: len(COLUMNS) - 2], strict=True)))
    fields = "".join(lines)
    if "\n" in fields or fields.count("\t") != (len(COLUMNS) - 1) * len(words):
        raise JaxparseError(f"{sentence.where()}: CoNLL-U cannot hold a tab or line end in a word")
    for place, line in conll.others:
        lines.insert(place, line)
    return "\n".join(lines) + "\n\n"


def _new_conll(sentence: Sentence, number: int | None) -> Conll:
    """The comments of a sentence that came from no CoNLL file, and what raw text says of it."""
    words, spacing = sentence.words, sentence.spacing
    lines = [f"# sent_id = {number}"] * (number is not None)
    lines.append(f"# text = {' '.join(sentence.text.split() if spacing else words)}")
    if sentence.tree:
        lines.append(f"# {TREE_COMMENT} = {sentence.tree}")
    conll = Conll.blank(len(words))._replace(others=list(enumerate(lines)))
    return with_spacing(conll, words, spacing) if spacing else conll
