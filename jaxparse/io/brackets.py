"""The reader of bracketed trees. It keeps every label and word, and goes on after a fault."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from jaxparse.io.lines import Fault
from jaxparse.syntax.tree import WRAPPERS, Span, Tree, unescape

# Only ASCII white space separates items: real words hold the other kinds.
_ATOM, _GAP = r"[^() \t\n]++", r"[ \t\n]*+"
_TOKEN = re.compile(
    rf"\({_GAP}(?P<tag>{_ATOM}){_GAP}(?P<word>{_ATOM}){_GAP}\)"
    rf"|\({_GAP}(?P<label>{_ATOM}|)|(?P<close>\))|(?P<stray>{_ATOM})"
)
_WRAPPER = re.compile(r"[ \t]*\([ \t]*(?:TOP|ROOT)?[ \t]*(?:\(|$)")


class Entry(NamedTuple):
    """A tree, a malformed tree (no `tree`, some `faults`) or a blank line (neither)."""

    line: int
    tree: Tree | None = None
    faults: tuple[Fault, ...] = ()


def scan(lines: Iterable[str]) -> Iterator[Entry]:
    """Yields what the lines hold, in order. A tree ends where its brackets balance."""
    for first, block in _blocks(lines):
        if block:
            yield from _entries(first, "\n".join(block))
        else:
            yield Entry(first)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _blocks(lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    """Groups lines so that a missing or extra bracket spoils only its own tree.

    Layout decides nothing in a sound file. In an unsound one, a wrapper at the margin starts
    a new tree, and indented lines belong to the tree above even if it has closed early.
    """
    block: list[str] = []
    first = depth = margin = 0
    for number, line in enumerate(lines, 1):
        blank = not line.strip()
        if block:
            at_margin = _indent(line) <= margin
            if (blank or at_margin) if depth <= 0 else (at_margin and _WRAPPER.match(line)):
                yield first, block
                block = []
        if not block:
            if blank:
                yield number, []
                continue
            first, depth, margin = number, 0, _indent(line)
        block.append(line)
        depth += line.count("(") - line.count(")")

    if block and depth > 0 and not _WRAPPER.match(block[0]):
        # An unclosed tree took in the rest of the file, and no wrappers mark the others.
        cuts = [i for i, line in enumerate(block) if line.strip() and _indent(line) <= margin]
        for start, stop in zip(cuts, [*cuts[1:], len(block)], strict=True):
            yield first + start, block[start:stop]
    elif block:
        yield first, block


def _entries(first: int, text: str) -> Iterator[Entry]:
    entries: list[Entry] = []  # Those since the last wrapper.
    words: list[str] = []
    tags: list[str] = []
    spans: list[Span] = []
    faults: list[Fault] = []
    opened: list[tuple[int, int]] = []  # The span and the text offset of each open bracket.
    spoiled = False  # Text outside any bracket spoils them all: they may be parts of one tree.
    counted, line, tree_line = 0, first, first

    def line_at(offset: int) -> int:
        nonlocal counted, line
        line += text.count("\n", counted, offset) - text.count("\n", offset, counted)
        counted = offset
        return line

    for match in _TOKEN.finditer(text):
        kind, offset, cause = match.lastgroup, match.start(), ""
        if kind == "stray" and match[0].isspace():
            continue
        if not opened:
            tree_line = line_at(offset)
            spoiled |= kind in ("stray", "close")
            if match["label"] in WRAPPERS:
                yield from _joined(entries) if spoiled else entries
                entries, spoiled = [], False
        if kind == "word":
            tags.append(match["tag"])
            words.append(unescape(match["word"]))
        elif kind == "label":
            opened.append((len(spans), offset))
            spans.append(Span(len(words), 0, match["label"] if match["label"].strip() else ""))
        elif kind == "stray":
            where = f"in {'(' + spans[opened[-1][0]].label!r}" if opened else "outside any tree"
            cause = f"stray word {match[0][:40]!r} {where}; expected brackets like (NP (NN word))"
        elif not opened:
            cause = "unmatched ')'"
        else:
            index, offset = opened.pop()
            start, _, label = spans[index]
            spans[index] = Span(start, len(words), label)
            # An empty wrapper, as in (()), is how parsers write a tree with no words.
            if start == len(words) and (words or label not in WRAPPERS):
                cause = f"the bracket {'(' + label!r} holds no (TAG word) pair"
            elif start < len(words) and opened and not label:
                cause = "a bracket inside the tree has no label"
        if cause:
            faults.append(Fault(line_at(offset), cause))
        if not opened:
            tree = Tree(words, tags, [span for span in spans if span.start < span.end])
            entries.append(_malformed(tree_line, faults) if faults else Entry(tree_line, tree))
            words, tags, spans, faults = [], [], [], []

    if opened:
        cause = f"the tree that starts here is never closed: missing {len(opened)} ')'"
        entries.append(_malformed(tree_line, [Fault(tree_line, cause), *faults]))
    yield from _joined(entries) if spoiled else entries


def _joined(parts: list[Entry]) -> list[Entry]:
    return [_malformed(parts[0].line, [fault for part in parts for fault in part.faults])]


def _malformed(line: int, faults: list[Fault]) -> Entry:
    """Keeps the first fault of each line, so that a line of prose is one fault."""
    firsts = {fault.line: fault for fault in reversed(faults)}
    return Entry(line, None, tuple(sorted(firsts.values())))
