"""An SVG picture made of text and lines, in the style of each verdict."""

import re
from itertools import chain
from xml.etree.ElementTree import Element, SubElement

from jaxparse.draw.layout import cells
from jaxparse.draw.terminal import printable
from jaxparse.metrics.verdicts import Verdict

WORD_SIZE, LABEL_SIZE, MARGIN = 14, 11, 16

# Colour and dashes both differ, so that the kinds in one panel stay apart in print and to any eye.
STYLES: dict[Verdict, tuple[str, str]] = {
    "correct": ("#0072b2", "none"),
    "compatible": ("#767676", "2 3"),
    "mislabelled": ("#aa3377", "2 3"),
    "extra": ("#997700", "8 3 2 3"),
    "crossing": ("#d55e00", "7 3"),
    "misattached": ("#d55e00", "7 3"),
    "missed": ("#008060", "7 3"),
    "unjudged": ("#222222", "none"),
}


def shown(text: str) -> str:
    """The text with nothing left in it that XML bans, or that would reorder its neighbours."""
    return re.sub("[\ud800-\udfff\ufffe\uffff]", "\ufffd", printable(text))


def text_width(text: str, size: int = LABEL_SIZE) -> float:
    return 0.61 * size * cells(shown(text))


class Canvas:
    """Grows to hold what is drawn on it. Text is always stored as text, never as markup."""

    def __init__(self) -> None:
        self._svg = Element("svg", {"xmlns": "http://www.w3.org/2000/svg"})
        self._svg.attrib |= {"font-family": "monospace", "text-anchor": "middle"}
        SubElement(self._svg, "rect", width="100%", height="100%", fill="white")
        self._right = self._bottom = 0.0

    def text(
        self, x: float, y: float, content: str, kind: Verdict = "unjudged", size: int = LABEL_SIZE
    ) -> Element:
        """Centres the text on `x`, over the baseline `y`."""
        place = {"x": f"{x:.0f}", "y": f"{y:.0f}", "font-size": str(size)}
        element = SubElement(self._svg, "text", place, fill=STYLES[kind][0])
        element.text = shown(content)
        self._right = max(self._right, x + text_width(content, size) / 2)
        self._bottom = max(self._bottom, y)
        return element

    def heading(self, left: float, y: float, content: str) -> float:
        """Writes bold text from `left` on, and returns its width."""
        width = text_width(content, WORD_SIZE)
        self.text(left + width / 2, y, content, size=WORD_SIZE).set("font-weight", "bold")
        return width

    def upright(self, x: float, y: float, content: str) -> None:
        """Writes text upwards from the given place."""
        place = {"transform": f"translate({x:.0f},{y:.0f})rotate(-90)", "text-anchor": "start"}
        SubElement(self._svg, "text", place | {"font-size": str(LABEL_SIZE)}).text = shown(content)

    def squares(
        self, corners: list[tuple[float, float]], size: int, colour: str, opacity: float = 1
    ) -> None:
        """Fills a square from each upper left corner."""
        path = "".join(f"M{x:.0f},{y:.0f}h{size}v{size}h-{size}z" for x, y in corners)
        SubElement(self._svg, "path", d=path, fill=colour, opacity=f"{opacity:.3g}")

    def lines(self, kind: Verdict, *lines: list[tuple[float, float]]) -> None:
        """Draws one shape, made of a line through each list of points."""
        path = "".join("M" + " ".join(f"{x:.0f},{y:.0f}" for x, y in line) for line in lines)
        colour, dashes = STYLES[kind]
        style = {"stroke-dasharray": dashes, "stroke-width": "1.4", "stroke-linejoin": "round"}
        SubElement(self._svg, "path", {"class": kind, **style}, d=path, stroke=colour, fill="none")
        for x, y in chain(*lines):
            self._right, self._bottom = max(self._right, x), max(self._bottom, y)

    def key(self, left: float, y: float, kind: Verdict, caption: str) -> float:
        """Draws an entry of a legend, a sample line and its caption. Returns its width."""
        self.lines(kind, [(left, y), (left + 28, y)])
        self.text(left + 34 + text_width(caption) / 2, y + LABEL_SIZE / 3, caption, kind)
        return 34 + text_width(caption)

    def arrowhead(self, x: float, y: float, kind: Verdict) -> None:
        """Points down at the given place."""
        SubElement(self._svg, "path", d=f"M{x:.0f},{y:.0f}l-4,-7h8z", fill=STYLES[kind][0])

    def finish(self, margin: int) -> Element:
        width, height = (f"{edge + margin:.0f}" for edge in (self._right, self._bottom))
        self._svg.attrib |= {"width": width, "height": height, "viewBox": f"0 0 {width} {height}"}
        return self._svg
