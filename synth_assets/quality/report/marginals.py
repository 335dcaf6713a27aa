"""Each column's distribution, real under synthetic. Bins of too few units are left empty."""

from dataclasses import dataclass

import numpy as np

from synth_assets.model.groups import has_group
from synth_assets.quality.groups import round_step, round_to, rounded_counts, within_ends
from synth_assets.quality.report.plot import Mark, Plot, Text, line
from synth_assets.quality.report.views import Views, severity
from synth_assets.quality.report.wording import shortened, value
from synth_assets.quality.verdict import Figure
from synth_assets.tables.encoding import DAY
from synth_assets.tables.schema import Column

WIDTH, HEIGHT, BASE = 240, 112, 94
MAX_BINS = 40
TAIL = 0.005  # the end bins take in this share of the values, so that a long tail does not flatten the rest
REACH = 4  # and any further off than this many interquartile ranges of the distinct values, such as a code of −7777
LISTED_LEVELS = 6
CLOCK_STEPS = np.array([1, 10, 60, 300, 900, 1800, 3600, 7200, 21600, 43200, DAY])

Side = tuple[np.ndarray, np.ndarray]  # values and their units


@dataclass(frozen=True)
class Card:
    name: str
    plot: Plot | None
    figure: Figure | None
    nulls: Figure | None
    derived: bool


@dataclass(frozen=True)
class Axis:
    """Bins with round edges."""

    first: int  # in steps from zero
    count: int
    step: float
    column: Column | None
    underflows: bool  # whether the first bin takes in lower values
    overflows: bool

    @property
    def low(self) -> float:
        return self.first * self.step

    @property
    def high(self) -> float:
        return (self.first + self.top) * self.step

    @property
    def is_discrete(self) -> bool:
        """Whether a bin holds one value."""
        return self.column is not None and self.column.decimals is not None and self.step == 10.0**-self.column.decimals

    @property
    def top(self) -> int:
        """The last edge that values reach."""
        return self.count - self.is_discrete

    def bins(self, values: np.ndarray) -> np.ndarray:
        return (np.floor(values / self.step + 1e-9) - self.first).clip(0, self.count - 1).astype(np.int64)

    def label(self, edge: int) -> str:
        return value(float(round_to((self.first + edge) * self.step, self.step)), self.column)


def fit_axis(side: Side, column: Column | None, bins: int, min_group: int) -> Axis:
    """For finite values of at least `min_group` units. It reaches no further than their protected ends."""
    lower, upper = np.quantile(np.unique(side[0]), [0.25, 0.75])
    near = np.abs(side[0] - (lower + upper) / 2) <= REACH * (upper - lower)
    near |= not has_group(side[1][near], min_group)
    values = within_ends(side[0][near], side[1][near], min_group)
    low, high = np.quantile(values, [TAIL, 1 - TAIL])
    if low == high:
        low, high = values.min(), values.max()
    grain = 10.0**-column.decimals if column and column.decimals is not None else 0.0
    least = max((high - low) / bins, grain, abs(high) * 1e-9) or 1.0
    step = float(round_step(least))
    if column and column.kind in ("timestamp", "time") and least > 1:
        step = float(CLOCK_STEPS[CLOCK_STEPS.searchsorted(least)] if least <= DAY else round_step(least / DAY) * DAY)
    first, last = (int(np.floor(end / step + 1e-9)) for end in (low, high))
    return Axis(
        first, last - first + 1, step, column, side[0].min() < (first - 1e-9) * step, side[0].max() >= (last + 1) * step
    )


def draw_cards(views: Views) -> list[Card]:
    """The columns nearest to their limits first."""
    plots = {}
    for name in views.layout.measures:
        real, synthetic = ((views.column(sample, name), sample.units) for sample in views.samples)
        plots[name] = histogram(real, synthetic, views.described(name), views.min_group)
    for j, name in enumerate(views.layout.labels):
        real, synthetic = ((sample.labels[:, j], sample.units) for sample in views.samples)
        plots[name] = _bars(real, synthetic, views.layout.schema[name], views.min_group)
    distances = {figure.columns: figure for figure in views.figures("ks") + views.figures("total_variation")}
    nulls = {figure.columns: figure for figure in views.figures("null_share")}
    cards = [
        Card(name, plot, distances.get((name,)), nulls.get((name,)), not views.described(name))
        for name, plot in plots.items()
    ]
    return sorted(cards, key=lambda card: -max(severity(card.figure), severity(card.nulls)))


def histogram(real: Side, synthetic: Side, column: Column | None, min_group: int) -> Plot | None:
    """None if no bin can be shown."""
    sides = [(values[held], units[held]) for values, units in (real, synthetic) for held in [np.isfinite(values)]]
    if not has_group(sides[0][1], min_group):
        return None
    bins = int(np.clip(len(np.unique(sides[0][1])) / (2 * min_group), 4, MAX_BINS))
    axis = fit_axis(sides[0], column, bins, min_group)
    shares = [rounded_counts(axis.bins(v), u, axis.count, min_group) / max(len(v), 1) for v, u in sides]
    if not shares[0].any():
        return None
    edges = np.linspace(2, WIDTH - 2, axis.count + 1)
    outlines = [
        line(edges.repeat(2), BASE - np.pad(side.repeat(2), 1) / np.max(shares) * (BASE - 4)) for side in shares
    ]
    marks = [Mark(outlines[0], "real area"), Mark(outlines[1], "synthetic")]
    if axis.is_discrete:
        every = -(-axis.count * (len(axis.label(axis.count - 1)) + 2) // 30)
        middles = (edges[:-1] + edges[1:]) / 2
        texts = [Text(middles[n], HEIGHT - 4, axis.label(n)) for n in range(every // 2, axis.count, every)]
    else:
        texts = [Text(2, HEIGHT - 4, "≤ " * int(axis.underflows) + axis.label(0), "start")]
        texts.append(Text(WIDTH - 2, HEIGHT - 4, "≥ " * int(axis.overflows) + axis.label(axis.count), "end"))
    return Plot(WIDTH, HEIGHT, marks, texts)


def _bars(real: Side, synthetic: Side, column: Column, min_group: int) -> Plot | None:
    """The commonest levels, and the one that is furthest out."""
    size = len(column.levels) + 1
    shares = np.array([rounded_counts(v, u, size, min_group)[:-1] / max(len(v), 1) for v, u in (real, synthetic)])
    if not shares[0].any():
        return None
    levels = np.argsort(-shares[0], kind="stable")[:LISTED_LEVELS]
    if (furthest := np.abs(shares[0] - shares[1]).argmax()) not in levels:
        levels[-1] = furthest
    left, pitch = 108, min(24, (HEIGHT - 14) // len(levels))
    widths = shares[:, levels] / shares[:, levels].max() * (WIDTH - left - 2)
    tops = range(2, 2 + pitch * len(levels), pitch)
    marks = [
        Mark("".join(f"M{left} {top + drop}h{w:.0f}v6h-{w:.0f}z" for top, w in zip(tops, side, strict=True)), style)
        for side, drop, style in zip(widths, (0, 6), ("real area", "synthetic solid"), strict=True)
    ]
    names = [shortened(str(column.levels[level]), 17) for level in levels]
    texts = [Text(left - 5, top + 10, name, "end") for top, name in zip(tops, names, strict=True)]
    if len(column.levels) > len(levels):
        texts.append(Text(WIDTH - 2, HEIGHT - 3, f"{len(levels)} of {len(column.levels):,} levels", "end"))
    return Plot(WIDTH, HEIGHT, marks, texts)
