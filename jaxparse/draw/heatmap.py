"""Attention weights as shaded matrices."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple
from xml.etree.ElementTree import tostring

import numpy as np

from jaxparse.draw.canvas import LABEL_SIZE, MARGIN, STYLES, WORD_SIZE, Canvas, text_width

MOST_WORDS = 400
"""The longest sentence whose attention is drawn."""

START, STOP = "(start)", "(stop)"

_CELL, _SHADES = 14, 32


class Heatmap(NamedTuple):
    """How much each of the `columns` attends to each of the `rows`.

    Attributes:
        layer: The layer that attends, counting from 1.
        weights: `[head, row, column]`. Each column of a head sums to 1.
    """

    title: str
    layer: int
    rows: list[str]
    columns: list[str]
    weights: np.ndarray

    def _repr_svg_(self) -> str:
        return to_svg([self])


def to_svg(maps: Sequence[Heatmap]) -> str:
    """Each layer's maps side by side, as the mean of their heads. Darker is more."""
    canvas, top = Canvas(), float(MARGIN)
    for _, row in groupby(maps, lambda heatmap: heatmap.layer):
        left, bottom = float(MARGIN), top
        for heatmap in row:
            left, bottom = _draw(canvas, heatmap, left, top)
            left += 2 * MARGIN
        top = bottom + MARGIN
    return tostring(canvas.finish(MARGIN), encoding="unicode")


def _draw(canvas: Canvas, heatmap: Heatmap, left: float, top: float) -> tuple[float, float]:
    """Returns the right and the lower edge."""
    title_end = left + canvas.heading(left, top + WORD_SIZE, heatmap.title)
    left += max(map(text_width, heatmap.rows)) + 4
    top += WORD_SIZE + 12 + max(map(text_width, heatmap.columns))
    for place, label in enumerate(heatmap.rows):
        canvas.text(left - 4 - text_width(label) / 2, top + _CELL * place + LABEL_SIZE, label)
    for place, label in enumerate(heatmap.columns):
        canvas.upright(left + _CELL * place + LABEL_SIZE, top - 4, label)
    shades = np.round(_SHADES * np.sqrt(heatmap.weights.mean(0))).astype(int)
    for shade in np.unique(shades[shades > 0]):
        corners = [(left + _CELL * x, top + _CELL * y) for y, x in np.argwhere(shades == shade)]
        canvas.squares(corners, _CELL, STYLES["correct"][0], shade / _SHADES)
    right, bottom = left + _CELL * len(heatmap.columns), top + _CELL * len(heatmap.rows)
    frame = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
    canvas.lines("unjudged", frame)
    return max(right, title_end), bottom
