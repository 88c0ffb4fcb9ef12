"""How much of a score is the luck of the test set: bootstrap intervals and a paired test.

Every headline figure is one sum over sentences divided by another, so sentences can be resampled
without scoring them again. The draws are seeded: the same files give the same answer.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Tallies = Mapping[str, ArrayLike]
"""For each figure, a row a sentence: what it adds to the numerator and to the denominator."""

LEVEL = 95


def _table(tallies: Tallies) -> np.ndarray:
    """Shaped (figure, 2, sentence)."""
    return np.stack([np.reshape(rows, (-1, 2)).T for rows in tallies.values()]).astype(float)


def _figures(sums: np.ndarray) -> np.ndarray:
    return 100 * sums[..., 0] / np.where(sums[..., 1], sums[..., 1], 1)


def _resampled(tables: np.ndarray, samples: int) -> np.ndarray:
    """The figures of so many test sets, each drawn with replacement from the one there is."""
    random, n = np.random.default_rng(0), tables.shape[-1]
    draws = (np.bincount(random.integers(n, size=n), minlength=n) for _ in range(samples))
    return _figures(np.array([tables @ draw for draw in draws]))


def _interval(values: np.ndarray) -> dict[str, float]:
    low, high = np.percentile(values, [50 - LEVEL / 2, 50 + LEVEL / 2]).tolist()
    return {"low": low, "high": high}


def intervals(tallies: Tallies, samples: int) -> dict[str, dict[str, float]]:
    """Each figure's percentile interval."""
    return dict(zip(tallies, map(_interval, _resampled(_table(tallies), samples).T), strict=True))


def paired(ours: Tallies, theirs: Tallies, samples: int) -> dict[str, dict[str, float]]:
    """For each figure: theirs, how far ours is above it, an interval of that, and a p-value.

    The p-value is two-sided, by approximate randomisation (Noreen 1989): how often a gap as large
    arises when a coin decides which system each sentence's two results belong to.
    """
    tables = np.stack([_table(ours), _table(theirs)])
    sums, random = tables.sum(-1), np.random.default_rng(0)
    own, other = _figures(sums)
    step = tables[1] - tables[0]
    moved = np.array([step @ random.integers(2, size=step.shape[-1]) for _ in range(samples)])
    gaps = _figures(sums[0] + moved) - _figures(sums[1] - moved)
    p = ((abs(gaps) >= abs(own - other) - 1e-9).sum(0) + 1) / (samples + 1)
    first, second = _resampled(tables, samples).transpose(1, 2, 0)
    return {
        name: {"other": other.item(i), "difference": own.item(i) - other.item(i)}
        | _interval(first[i] - second[i])
        | {"p": p.item(i)}
        for i, name in enumerate(ours)
    }


def format_summary(summary: dict[str, Any]) -> str:
    """The lines for a summary's `intervals` and `paired`."""
    lines = [f"\n{LEVEL}% intervals, from {summary['samples']:,} resamplings of the sentences"]
    for name, row in summary["intervals"].items():
        lines.append(f"{name:<12}{summary[name]:7.2f}  {row['low']:.2f} to {row['high']:.2f}")
    if "paired" in summary:
        lines.append(f"\nagainst {summary['against']}; p is two-sided, by paired randomisation")
        layout = "{other:7.2f}  difference {difference:+.2f}, {low:+.2f} to {high:+.2f}; p {p:.2g}"
        lines += [f"{name:<12}{layout.format(**row)}" for name, row in summary["paired"].items()]
    return "\n".join(lines)
