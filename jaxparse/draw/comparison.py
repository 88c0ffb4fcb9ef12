"""Trees of one sentence as an SVG picture, with their brackets judged against the gold tree."""

import re
from collections.abc import Mapping
from unicodedata import east_asian_width
from xml.etree.ElementTree import Element, SubElement, tostring

from jaxparse.draw.terminal import printable
from jaxparse.metrics.unlabelled import words_of
from jaxparse.syntax import Sentence, Span, Tree
from jaxparse.syntax.bracketing import crosses

# Colour and dashes both differ, so that the kinds stay apart in print and to any eye.
_STYLES = {
    "correct": ("#0072b2", "none"),
    "compatible": ("#8a8a8a", "2 3"),
    "crossing": ("#d55e00", "7 3"),
    "unjudged": ("#222222", "none"),
}
_LETTER, _ROW, _MARGIN = 8, 24, 16


def verdict(span: Span, gold: Tree | None) -> str:
    """Whether a bracket is in the gold tree, crosses it, or merely fits it, punctuation aside."""
    if gold is None:
        return "unjudged"
    keep = words_of(gold)
    extent = sum(keep[: span.start]), sum(keep[: span.end])
    extents = {phrase[:2] for phrase in gold.select(keep).spans}
    if extent in extents:
        return "correct"
    return "crossing" if crosses(extent, extents) else "compatible"


def _text(parent: Element, x: float, y: float, content: str, **style: str) -> None:
    attributes = {name.replace("_", "-"): value for name, value in style.items()}
    element = SubElement(parent, "text", {"x": f"{x:g}", "y": f"{y:g}", **attributes})
    element.text = re.sub("[\ufffe\uffff]", "\ufffd", printable(content))  # XML bans those two.


def _line(parent: Element, points: str, kind: str) -> None:
    colour, dashes = _STYLES[kind]
    style = {"stroke": colour, "stroke-dasharray": dashes, "stroke-width": "2", "fill": "none"}
    SubElement(parent, "polyline", {"points": points, "class": kind, **style})


def _panel(svg: Element, top: int, sentence: Sentence, edges: list[int], gold: Tree | None) -> int:
    """Draws each phrase as a bracket above its children. Returns the panel's lower edge."""
    phrases = sentence.tree.spans[1:] if sentence.tree else []
    reached, levels = [0] * len(sentence.words), []
    for start, end, _ in reversed(phrases):
        levels.append(1 + max(reached[start:end]))
        reached[start:end] = [levels[-1]] * (end - start)
    base = top + _ROW * (max(reached) + 1)
    for span, level in zip(reversed(phrases), levels, strict=True):
        left, right, y = edges[span.start] + 3, edges[span.end] - 3, base - _ROW * level
        kind, score = verdict(span, gold), (sentence.span_scores or {}).get(span[:2])
        _line(svg, f"{left},{y + 7} {left},{y} {right},{y} {right},{y + 7}", kind)
        caption = span.label if score is None else f"{score:.2f}"
        style = {"text_anchor": "middle", "font_size": "11", "fill": _STYLES[kind][0]}
        _text(svg, (left + right) / 2, y - 4, caption, **style)
    for word, left, right in zip(sentence.words, edges, edges[1:], strict=False):
        _text(svg, (left + right) / 2, base, word, text_anchor="middle")
    return base + _ROW


def draw_comparison(parses: Mapping[str, Sentence], gold: Sentence | None = None) -> str:
    """One panel for each titled parse of a sentence, then one for the gold tree if it is given.

    Brackets show their span scores where the parser gives them, and otherwise their labels.
    """
    truth = gold.tree if gold else None
    panels = [(title, sentence, truth) for title, sentence in parses.items()]
    panels += [("gold", gold, None)] if gold else []
    edges = [_MARGIN]
    for word in panels[0][1].words:
        letters = sum(2 if east_asian_width(letter) in "WF" else 1 for letter in word)
        edges.append(edges[-1] + _LETTER * max(letters + 2, 4))

    font = {"font-family": "monospace", "font-size": "13"}
    svg = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", **font})
    SubElement(svg, "rect", width="100%", height="100%", fill="white")
    top = _MARGIN
    for title, sentence, judged_by in panels:
        _text(svg, _MARGIN, top + 10, title, font_weight="bold")
        top = _panel(svg, top + _ROW // 2, sentence, edges, judged_by)
    if truth and parses:
        for left, kind in zip(range(_MARGIN, 400, 140), _STYLES, strict=False):
            _line(svg, f"{left},{top} {left + 30},{top}", kind)
            _text(svg, left + 36, top + 4, kind)
    width, height = max(edges[-1], 420) + _MARGIN, top + _MARGIN
    svg.attrib |= {"width": str(width), "height": str(height), "viewBox": f"0 0 {width} {height}"}
    return tostring(svg, encoding="unicode")
