"""Trees drawn as text."""

import re

from jaxparse.draw.layout import cells, levels, padded
from jaxparse.syntax import Sentence, Span, Tree

# Control characters and bidirectional overrides, which would act on a terminal.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# The box-drawing character for each set of lines that meet: 1 up, 2 down, 4 left, 8 right.
_JUNCTIONS = " ╵╷│╴┘┐┤╶└┌├─┴┬┼"
_SHOWN = 5  # Words of a long stack or buffer.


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


def draw_arcs(sentence: Sentence) -> str:
    """One word a line, with arrows to it from its head in the margin, then its relation and tag."""
    heads, relations = sentence.arcs(several_roots=True)
    arcs = [sorted((word, head - 1)) for word, head in enumerate(heads) if head]
    rows: list[dict[int, int]] = [{} for _ in heads]  # The lines that meet in each column.
    columns = levels(arcs)
    for (top, bottom), column in zip(arcs, columns, strict=True):
        for index, row in enumerate(rows[top : bottom + 1], top):
            row[column] = row.get(column, 0) | (index > top) | 2 * (index < bottom)
        for row in (rows[top], rows[bottom]):
            row[column] |= 8
            row |= {inner: row.get(inner, 0) | 12 for inner in range(1, column)}
    width, lines = min(max(map(cells, sentence.words)), 20), []
    inwards = range(max(columns, default=0), 0, -1)
    for index, (row, head) in enumerate(zip(rows, heads, strict=True)):
        margin = "".join(_JUNCTIONS[row.get(column, 0)] for column in inwards)
        tag = f" {tags[index]}" if (tags := sentence.upos or sentence.tags) else ""
        word = padded(sentence.words[index], width)
        lines.append(f"{margin}{'▸' if head else '●'} {word}  {relations[index]}{tag}")
    return printable("\n".join(lines))


def draw_sentence(sentence: Sentence) -> str:
    """Whichever trees the sentence has, or nothing."""
    drawings = [draw_tree(sentence.tree)] if sentence.tree else []
    return "\n\n".join([*drawings, draw_arcs(sentence)] if sentence.heads else drawings)


def draw_transitions(sentence: Sentence) -> str:
    """The stack, the buffer and the action at each step of a transition parser."""
    if not sentence.actions:
        return ""
    stack, buffer, rows = ["ROOT"], sentence.words[::-1], [("stack", "buffer", "action")]
    for action in sentence.actions:
        below, beyond = (["…"] * (len(words) > _SHOWN) for words in (stack, buffer))
        ahead = buffer[-_SHOWN:][::-1]
        rows.append((" ".join(below + stack[-_SHOWN:]), " ".join(ahead + beyond), action))
        if action == "SHIFT":
            stack.append(buffer.pop())
        else:
            del stack[-2 if action.startswith("LEFT") else -1]
    left, middle = (max(cells(row[column]) for row in rows) for column in range(2))
    return printable(
        "\n".join(f"{padded(a, left)} │ {padded(b, middle)} │ {c}" for a, b, c in rows)
    )
