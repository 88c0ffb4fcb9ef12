"""Trees drawn as text."""

import re

from jaxparse.syntax import Span, Tree

# Control characters and bidirectional overrides, which would act on a terminal.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The text with its control characters spelled out, except tabs and line feeds."""
    return _CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def draw_tree(tree: Tree) -> str:
    """One word a line, with branches that grow to the right, so any length fits the screen."""
    lines, line = [], ""
    path: list[tuple[Span, str]] = []  # Each open phrase, and the margin under its label.
    for item in tree.walk():
        if item is None:
            path.pop()
            continue
        start, end = item[:2] if isinstance(item, Span) else (item, item + 1)
        margin = ""
        if path:
            parent, margin = path[-1]
            first, last = start == parent.start, end == parent.end
            branch = (" ─ " if last else " ┬ ") if first else (" └ " if last else " ├ ")
            line = (line if first else margin) + branch
            margin += "   " if last else " │ "
        if isinstance(item, Span):
            line += item.label
            path.append((item, margin + " " * len(item.label)))
        else:
            lines.append(f"{line}{tree.tags[item]} {tree.words[item]}")
    return printable("\n".join(lines))
