"""Maps of density and of the measures that vary most with place, real beside synthetic."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from synth_assets.quality.groups import round_step, round_to
from synth_assets.quality.report.clusters import one_per_unit, paired_dots
from synth_assets.quality.report.frame import Frame, charted, fit_frame
from synth_assets.quality.report.plot import SEQUENTIAL, Mark, Plot, dots, ramp
from synth_assets.quality.report.views import Views
from synth_assets.quality.report.wording import value
from synth_assets.quality.verdict import Figure
from synth_assets.space.ground import fit_ground

MAX_DOTS = 2500
MAPPED_MEASURES = 4
COLOURS = ramp(SEQUENTIAL, 9)
STRAY = 0.005  # so many units on each side may lie far off, and do not shrink the map
NEIGHBOURS = 6


@dataclass(frozen=True)
class MapPair:
    title: str
    real: Plot
    synthetic: Plot
    low: str  # the ends of the colour scale
    high: str
    figure: Figure | None


def draw_maps(views: Views) -> list[MapPair]:
    """Empty for a table with no location, or with too few units for two dots."""
    schema = views.layout.schema
    if schema.location is None:
        return []
    ground = fit_ground(*views.real.axes[:, :2].T, schema.location.crs)
    ends = [[charted(ground, *sample.axes[:, j : j + 2].T) for sample in views.samples] for j in views.places]
    units = one_per_unit(views.real, ends[0][0])
    if len(units) < 2 * views.min_group:
        return []
    low, high = _fence(units, views.min_group)
    for points in (points for pair in ends for points in pair):
        points[((points < low) | (points > high)).any(axis=1)] = np.nan

    def clustered(places: list[np.ndarray], name: str | None = None) -> tuple[np.ndarray, np.ndarray]:
        rows = (
            one_per_unit(sample, points, views.column(sample, name) if name else None)
            for sample, points in zip(views.samples, places, strict=True)
        )
        return paired_dots(next(rows), next(rows), views.min_group, MAX_DOTS)

    densities = [clustered(places) for places in ends]
    if not len(densities[0][0]):
        return []
    frame = fit_frame(ground, np.vstack([points for pair in densities for points in pair]))
    maps = []
    titles = ["Origins", "Destinations"] if schema.destination else ["Density"]
    for title, pair in zip(titles, densities, strict=True):
        if len(pair[0]):
            crowded = [np.column_stack([points, _crowding(points)]) for points in pair]
            figure = views.figures("density")[:1] if title == titles[0] else []
            maps.append(MapPair(title, *_coloured(frame, crowded), "sparse", "dense", next(iter(figure), None)))
    for figure in _mapped(views):
        name = figure.columns[0]
        pair = clustered(ends[0], name)
        if len(pair[0]):
            least, most = np.quantile(pair[0][:, 2], [1 / len(COLOURS), 1 - 1 / len(COLOURS)])
            step = round_step((most - least) / 20 or 1.0)
            labels = (value(float(round_to(end, step)), views.described(name)) for end in (least, most))
            maps.append(MapPair(name, *_coloured(frame, list(pair)), f"≤ {next(labels)}", f"≥ {next(labels)}", figure))
    return maps


def _fence(points: np.ndarray, min_group: int) -> tuple[np.ndarray, np.ndarray]:
    inset = max(min_group - 1, int(STRAY * len(points)))
    low, high = np.sort(points, axis=0)[[inset, -1 - inset]]
    room = (high - low).max() / 4
    return low - room, high + room


def _crowding(points: np.ndarray) -> np.ndarray:
    """Higher where dots are closer. It is read from the dots, so it tells no more than they do."""
    if len(points) < 2:
        return np.zeros(len(points))
    return -KDTree(points).query(points, min(NEIGHBOURS + 1, len(points)))[0].mean(axis=1)


def _mapped(views: Views) -> list[Figure]:
    """Moran's I of the measures whose pattern is wrong, then of those whose pattern is strongest."""
    wrong = {figure.columns for figure in views.figures("moran") + views.figures("local_mean") if not figure.passed}
    known = [figure for figure in views.figures("moran") if figure.columns[0] in views.layout.measures]
    return sorted(known, key=lambda figure: (figure.columns not in wrong, -(figure.real or 0)))[:MAPPED_MEASURES]


def _coloured(frame: Frame, pair: list[np.ndarray]) -> tuple[Plot, Plot]:
    """Each colour takes an equal share of the real dots."""
    cuts = np.quantile(pair[0][:, 2], np.arange(1, len(COLOURS)) / len(COLOURS))
    size = round(float(np.clip(170 / np.sqrt(len(pair[0])), 4.2, 16)), 1)

    def plot(points: np.ndarray) -> Plot:
        shade, pixels = cuts.searchsorted(points[:, 2]), frame.pixels(points[:, :2])
        return frame.plot([Mark(dots(pixels[shade == n]), "dots", colour, size) for n, colour in enumerate(COLOURS)])

    return plot(pair[0]), plot(pair[1])
