"""A sentence's trees as an SVG picture, alone or judged against its gold trees."""

from collections.abc import Mapping
from xml.etree.ElementTree import Element, tostring

from jaxparse.draw import panels
from jaxparse.draw.canvas import MARGIN, STYLES, WORD_SIZE, Canvas
from jaxparse.metrics.verdicts import Verdicts, judge
from jaxparse.syntax import Sentence

_UNJUDGED = Verdicts([], [])


def to_svg(parses: Mapping[str, Sentence], gold: Sentence | None = None) -> str:
    """A panel for each titled parse of one sentence, then one for the gold trees if given."""
    return tostring(picture(parses, gold), encoding="unicode")


def picture(parses: Mapping[str, Sentence], gold: Sentence | None = None) -> Element:
    """The same as an XML element. Beside a single parse, the gold trees show what it missed."""
    rows, missed = [], _UNJUDGED
    for title, parse in parses.items():
        verdicts, missed = judge(parse, gold) if gold else (_UNJUDGED, _UNJUDGED)
        rows.append((title, parse, verdicts))
    if gold:
        rows.append(("gold", gold, missed if len(parses) == 1 else _UNJUDGED))
    for _, sentence, _ in rows:
        if sentence.heads:
            sentence.arcs(several_roots=True)  # Refuses heads that are no tree.

    canvas, top = Canvas(), float(MARGIN)
    centres = panels.column_centres([sentence for _, sentence, _ in rows], MARGIN)
    for title, sentence, verdicts in rows:
        if len(rows) > 1:
            canvas.heading(MARGIN, top + WORD_SIZE, title)
            top += WORD_SIZE + 6
        if tree := sentence.tree:
            top = panels.draw_phrases(canvas, top, centres, sentence, tree, verdicts.phrases)
        if sentence.heads:
            top = panels.draw_arrows(canvas, top, centres, sentence, verdicts.arcs)
        if not sentence.has_tree:
            top = panels.draw_words(canvas, top, centres, sentence.words)
        top += MARGIN

    used = {kind for *_, verdicts in rows for kind in verdicts.phrases + verdicts.arcs}
    left = float(MARGIN)
    for kind in (kind for kind in STYLES if kind in used - {"unjudged"}):
        left += canvas.key(left, top, kind, kind) + MARGIN
    return canvas.finish(MARGIN)
