"""Accuracy against sentence length, with a line for each system."""

from collections.abc import Mapping, Sequence
from itertools import compress, cycle
from math import ceil, floor
from xml.etree.ElementTree import tostring

from jaxparse.draw.canvas import LABEL_SIZE, MARGIN, STYLES, Canvas
from jaxparse.errors import JaxparseError
from jaxparse.metrics import attachment, evalb
from jaxparse.metrics.verdicts import Verdict
from jaxparse.syntax import Sentence

_LEFT, _TOP, _WIDTH, _HEIGHT = 56, 44, 480, 280
_MOST_POINTS = 14
# Only their looks matter here.
_LOOKS: tuple[Verdict, ...] = ("correct", "crossing", "mislabelled", "extra", "missed", "unjudged")


def by_length(gold: Sequence[Sentence], parsed: Sequence[Sentence]) -> dict[int, float]:
    """For some lengths, F1 over all the sentences that are no longer; LAS for dependencies."""
    lengths = [len(sentence.words) for sentence in gold]
    step = 5 * ceil(max(lengths) / 5 / _MOST_POINTS)
    scores = evalb.score_sentences(gold, parsed) if gold[0].tree else None
    points = {}
    for most in range(step * ceil(min(lengths) / step), max(lengths) + step, step):
        fits = [length <= most for length in lengths]
        if scores:
            points[most] = evalb.Totals.of(compress(scores, fits)).f1
        else:
            truth, guess = (list(compress(side, fits)) for side in (gold, parsed))
            points[most] = attachment.summarise(truth, guess)["las"]
    return points


def to_svg(parses: Mapping[str, Sequence[Sentence]], gold: Sequence[Sentence]) -> str:
    """The plot of `by_length` for each named system."""
    for name, parsed in parses.items():
        if not any(sentence.tree if gold[0].tree else sentence.heads for sentence in parsed):
            raise JaxparseError(f"{name}: has no trees of the gold file's kind")
    curves = {name: by_length(gold, parsed) for name, parsed in parses.items()}
    lengths = list(next(iter(curves.values())))
    values = [value for curve in curves.values() for value in curve.values()]
    step = next(step for step in (1, 2, 5, 10) if max(values) - min(values) <= 10 * step)
    low = min(floor(min(values) / step) * step, 100 - step)
    high = max(ceil(max(values) / step) * step, low + step)

    def at(length: float, value: float) -> tuple[float, float]:
        return _LEFT + _WIDTH * length / lengths[-1], _TOP + _HEIGHT * (high - value) / (high - low)

    canvas, bottom = Canvas(), _TOP + _HEIGHT
    measure = "F1" if gold[0].tree else "LAS"
    canvas.heading(MARGIN, _TOP - 20, f"{measure} on sentences up to a length")
    for value in range(low, high + 1, step):
        canvas.lines("compatible", [at(0, value), at(lengths[-1], value)])
        canvas.text(_LEFT - 20, at(0, value)[1] + LABEL_SIZE / 3, str(value))
    for length in lengths:
        canvas.text(at(length, low)[0], bottom + 18, str(length))
    canvas.text(_LEFT + _WIDTH / 2, bottom + 36, "words")

    ranked = sorted(curves, key=lambda name: -curves[name][lengths[-1]])
    for place, (name, look) in enumerate(zip(ranked, cycle(_LOOKS))):
        points = [at(*point) for point in curves[name].items()]
        canvas.lines(look, points)
        canvas.squares([(x - 2, y - 2) for x, y in points], 4, STYLES[look][0])
        caption = f"{curves[name][lengths[-1]]:.1f} {name}"
        canvas.key(_LEFT + _WIDTH + MARGIN, _TOP + 20 * place, look, caption)
    return tostring(canvas.finish(MARGIN), encoding="unicode")
