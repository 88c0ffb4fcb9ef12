"""One tree of either kind on a canvas, above a row of words.

`centres` holds the middle of each word's column, and `top` is the panel's upper edge. Each function
returns the lower edge. A list of verdicts may be empty.
"""

from collections.abc import Sequence
from itertools import accumulate

from jaxparse.draw.canvas import LABEL_SIZE, WORD_SIZE, Canvas, text_width
from jaxparse.draw.layout import levels
from jaxparse.metrics.verdicts import Verdict
from jaxparse.syntax import Sentence, Span, Tree

_GAP, _PHRASE_ROW, _ARC_ROW, _LINE = 14, 34, 22, 17


def _caption(sentence: Sentence, span: Span) -> str:
    score = (sentence.span_scores or {}).get(span[:2])
    return span.label if score is None else f"{score:.2f}"


def column_centres(sentences: Sequence[Sentence], left: float) -> list[float]:
    """Columns for analyses of the same words, with room for the tags and labels of all."""
    widths = [text_width(word, WORD_SIZE) for word in sentences[0].words]
    for sentence in sentences:
        rows = sentence.tags, sentence.upos, sentence.tree and sentence.tree.tags
        needs = [(word, text_width(tag)) for row in rows for word, tag in enumerate(row or ())]
        for span in sentence.tree.spans[1:] if sentence.tree else ():
            share = text_width(_caption(sentence, span)) / (span.end - span.start)
            needs += [(span.start, share), (span.end - 1, share)]
        arcs = zip(sentence.heads or (), sentence.relations or (), strict=False)
        for word, (head, label) in enumerate(arcs):
            other = head - 1 if head else word
            share = (text_width(label) + 6) / max(abs(other - word), 1)
            needs += [(word, share), (other, share)]
        for word, width in needs:
            widths[word] = max(widths[word], width)
    rights = accumulate(width + _GAP for width in widths)
    return [left + right - _GAP - width / 2 for right, width in zip(rights, widths, strict=True)]


def _row(
    canvas: Canvas, top: float, centres: list[float], texts: Sequence[str] | None, size: int
) -> float:
    for x, text in zip(centres, texts or (), strict=False):
        canvas.text(x, top + _LINE - 3, text, size=size)
    return top + _LINE * bool(texts)


def draw_words(canvas: Canvas, top: float, centres: list[float], words: list[str]) -> float:
    return _row(canvas, top, centres, words, WORD_SIZE)


def draw_phrases(
    canvas: Canvas,
    top: float,
    centres: list[float],
    sentence: Sentence,
    tree: Tree,
    verdicts: Sequence[Verdict],
) -> float:
    """Each phrase is its label or score, with a branch to each child. The wrapper is left out."""
    heights = levels([span[:2] for span in tree.spans[1:]])
    base = top + _PHRASE_ROW * max(heights, default=0)
    waiting = iter(
        [(0, "unjudged"), *zip(heights, verdicts or ["unjudged"] * len(heights), strict=True)]
    )
    # Each open phrase, with its height, its verdict, and the places just above its children.
    path: list[tuple] = []
    for item in tree.walk():
        if isinstance(item, Span):
            path.append((item, *next(waiting), []))
        elif item is not None:
            path[-1][-1].append((centres[item], base))
        elif len(path) > 1:
            span, height, kind, children = path.pop()
            x, y = (children[0][0] + children[-1][0]) / 2, base - _PHRASE_ROW * height
            canvas.text(x, y + LABEL_SIZE + 1, _caption(sentence, span), kind)
            # A branch slants for one row and then drops, so that it passes no other phrase.
            fork, bend = (x, y + LABEL_SIZE + 5), y + _PHRASE_ROW
            canvas.lines(kind, *([fork, (end[0], bend), end] for end in children))
            path[-1][-1].append((x, y))
    tags = tree.tags if set(tree.tags) != {"XX"} else None
    return draw_words(canvas, _row(canvas, base, centres, tags, LABEL_SIZE), centres, tree.words)


def draw_arrows(
    canvas: Canvas,
    top: float,
    centres: list[float],
    sentence: Sentence,
    verdicts: Sequence[Verdict],
) -> float:
    """Each arc is a labelled arrow from head to dependent. The root's comes from above."""
    heads, relations = sentence.arcs(several_roots=True)
    arcs = {word: sorted((word, head - 1)) for word, head in enumerate(heads) if head}
    heights = dict(zip(arcs, levels(list(arcs.values())), strict=True))
    tallest = max(heights.values(), default=0) + 1
    base = top + _ARC_ROW * tallest + _LINE
    for word, (head, relation) in enumerate(zip(heads, relations, strict=True)):
        kind = verdicts[word] if verdicts else "unjudged"
        x, y = centres[word], base - _ARC_ROW * heights.get(word, tallest)
        middle, points = x, [(x, y)]
        if head:
            way = 1 if head <= word else -1
            start = centres[head - 1] + 6 * way
            points = [(start, base), (start + 6 * way, y), (x - 6 * way, y), (x, y + 10)]
            # A long arc's label stays in sight of its dependent.
            middle = x - way * min(abs(x - start), text_width(relation) + 100) / 2
        canvas.lines(kind, [*points, (x, base - 5)])
        canvas.arrowhead(x, base, kind)
        canvas.text(middle, y - 4, relation, kind)
    below = draw_words(canvas, base + 3, centres, sentence.words)
    return _row(canvas, below, centres, sentence.upos or sentence.tags, LABEL_SIZE)
