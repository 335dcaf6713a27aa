"""Plots of two things at once: scatter plots of pairs of measures, and statistics by distance."""

from dataclasses import dataclass

import numpy as np

from synth_assets.model.groups import has_group
from synth_assets.quality.report.clusters import Points, complete, paired_dots
from synth_assets.quality.report.marginals import MAX_BINS, fit_axis
from synth_assets.quality.report.plot import Mark, Plot, Text, dots, line, scaled
from synth_assets.quality.report.views import Views
from synth_assets.quality.report.wording import length
from synth_assets.quality.verdict import Curve, Figure, Verdict

SCATTERED_PAIRS = 4
VARIOGRAMS = 4
MAX_DOTS = 500
WIDTH, HEIGHT = 240, 180
LEFT, BASE = 46, 160


@dataclass(frozen=True)
class Scatter:
    figure: Figure
    real: Plot
    synthetic: Plot


def draw_scatters(views: Views) -> list[Scatter]:
    """The pairs whose correlation is furthest out."""
    return [plots for figure in views.figures("worst_pair")[:SCATTERED_PAIRS] if (plots := _scatter(views, figure))]


def _scatter(views: Views, figure: Figure) -> Scatter | None:
    real, synthetic = (
        complete(sample.units, *(views.column(sample, name) for name in figure.columns)) for sample in views.samples
    )
    if not has_group(real[1], views.min_group):
        return None
    x, y = (
        fit_axis((real[0][:, j], real[1]), views.described(name), MAX_BINS, views.min_group)
        for j, name in enumerate(figure.columns)
    )

    def pixels(side: Points) -> Points:
        across = scaled(side[0][:, 0].clip(x.low, x.high), x.low, x.high, LEFT + 4, WIDTH - 4)
        return complete(side[1], across, scaled(side[0][:, 1].clip(y.low, y.high), y.low, y.high, BASE - 4, 4))

    def plot(points: np.ndarray, style: str) -> Plot:
        texts = _ticks((x.label(0), x.label(x.top)), (y.label(0), y.label(y.top)))
        return Plot(WIDTH, HEIGHT, [_axes(), Mark(dots(points), f"dots {style}", size=4)], texts)

    pair = paired_dots(pixels(real), pixels(synthetic), views.min_group, MAX_DOTS)
    return Scatter(figure, plot(pair[0], "real"), plot(pair[1], "synthetic"))


def shown_curves(verdict: Verdict) -> list[Curve]:
    """One row of them: the first variograms, then the clustering of the points themselves."""
    variograms = [curve for curve in verdict.curves if curve.column is not None]
    return variograms[:VARIOGRAMS] + [curve for curve in verdict.curves if curve.column is None]


def draw_curve(curve: Curve, crs: str | None) -> Plot | None:
    """On a logarithmic scale of distance."""
    distances = np.array(curve.distances, float)
    sides = np.array([curve.real, curve.synthetic], float)[:, distances > 0]
    distances = distances[distances > 0]
    if np.isfinite(sides[0]).sum() < 2:
        return None
    top = max(np.ceil(np.nanmax(sides) * 10) / 10, 0.1)
    x = scaled(np.log(distances), np.log(distances[0]), np.log(distances[-1]), LEFT + 4, WIDTH - 4)
    marks = [_axes()]
    for side, style in zip(scaled(sides, 0, top, BASE, 4), ("real", "synthetic"), strict=True):
        marks.append(Mark(line(x[np.isfinite(side)], side[np.isfinite(side)]), f"{style} curve"))
    return Plot(
        WIDTH, HEIGHT, marks, _ticks((length(distances[0], crs), length(distances[-1], crs)), ("0", f"{top:g}"))
    )


def _axes() -> Mark:
    return Mark(f"M{LEFT} 0V{BASE}H{WIDTH}", "axis")


def _ticks(across: tuple[str, str], up: tuple[str, str]) -> list[Text]:
    def beside(text: str, y: int) -> Text:
        return Text(LEFT - 4, y, text, "end") if len(text) <= 7 else Text(0, y, text, "start")

    bottom = [Text(LEFT, HEIGHT - 6, across[0], "start"), Text(WIDTH, HEIGHT - 6, across[1], "end")]
    return [*bottom, beside(up[0], BASE - 2), beside(up[1], 11)]
