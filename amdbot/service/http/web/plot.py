"""Where a figure's points and threshold lie in its picture."""

import math
from typing import NamedTuple

from amdbot.history.queries.values import Point

RIGHT, TOP, BOTTOM = 392, 10, 126
DIGIT_WIDTH = 7
FAR_OUT = 3
"""A value is off the scale if it is this many of the others' ranges from them, and half their size."""


class Plot(NamedTuple):
    left: int
    dots: list[tuple[float, float, Point]]
    line: str
    threshold: str
    """Like `line`, the `points` of an SVG polyline. It steps where the threshold was changed."""
    ticks: list[tuple[float, str]]
    off_scale: list[Point]
    """Their dots lie on the edge, and the line leaves them out."""


def number(value: float) -> str:
    """With six digits, or all that are before the point."""
    return f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:,.6g}"


def plot(points: list[Point]) -> Plot:
    """Runs are spaced evenly, so that a busy day is as legible as a quiet one."""
    levels = _levels(*_range(points))
    low, high = levels[0], levels[-1]
    left = 14 + DIGIT_WIDTH * max(len(number(level)) for level in levels)
    step = (RIGHT - left) / len(points)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (min(max(value, low), high) - low) / (high - low), 1)

    dots = [(round(left + step * (i + 0.5), 1), y(point.value), point) for i, point in enumerate(points)]
    steps = [
        f"{x - step / 2:.1f},{y(point.threshold)} {x + step / 2:.1f},{y(point.threshold)}"
        for x, _, point in dots
        if point.threshold is not None
    ]
    line = " ".join(f"{x},{y}" for x, y, point in dots if low <= point.value <= high)
    off_scale = [point for point in points if not low <= point.value <= high]
    return Plot(left, dots, line, " ".join(steps), [(y(level), number(level)) for level in levels], off_scale)


def _range(points: list[Point]) -> tuple[float, float]:
    """Of the thresholds and the values, less the few that would flatten the rest, such as a 0."""
    values = sorted(point.value for point in points)
    usual = [value for value in values if value]
    trim = (len(usual) + 5) // 10
    heights = usual[trim : len(usual) - trim] + [p.threshold for p in points if p.threshold is not None]
    if len(set(usual)) > 1:
        low, high = min(heights), max(heights)
        reach = max(FAR_OUT * (high - low), abs(low + high) / 4)
        values = [value for value in values if low - reach <= value <= high + reach]
    heights += values
    return min(heights), max(heights)


def _levels(low: float, high: float) -> list[float]:
    """A few round numbers, the first below `low` and the last above `high`."""
    span = max(high - low, abs(high) / 1000) or 1
    magnitude = 10 ** math.floor(math.log10(span / 3))
    step = next(magnitude * factor for factor in (1, 2, 5, 10, 20) if magnitude * factor >= span / 3)
    margin = span / 50
    return [step * n for n in range(math.floor((low - margin) / step), math.ceil((high + margin) / step) + 1)]
