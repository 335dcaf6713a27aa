"""Maps of density and of the measures that vary most with place, real beside synthetic."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.spatial import KDTree

from synth_assets.quality.groups import round_step, round_to
from synth_assets.quality.report.clusters import complete, paired_dots, unit_means
from synth_assets.quality.report.frame import Frame, charted, fit_frame
from synth_assets.quality.report.plot import COLOURS, CUTS, Mark, Plot, dots
from synth_assets.quality.report.views import Views
from synth_assets.quality.report.wording import value
from synth_assets.quality.verdict import Figure
from synth_assets.space.ground import fit_ground

MAX_DOTS = 2500
MAPPED_MEASURES = 4
FENCES = ((0.005, 0.25), (0.05, 2))  # a share of the units left off each side, and how many box widths are added back
NEIGHBOURS = 6  # of a dot, whose distances say how crowded it is

Pair = tuple[np.ndarray, np.ndarray]  # real and synthetic dots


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
    ground = fit_ground(views.real.axes[:, 0], views.real.axes[:, 1], schema.location.crs)
    places = [[charted(ground, *sample.axes[:, j : j + 2].T) for sample in views.samples] for j in views.places]
    points, keys = complete(views.real.units, places[0][0])
    units = points[np.unique(keys, return_index=True)[1]]
    if len(units) < 2 * views.min_group:
        return []
    low, high = _fence(units, views.min_group)
    for points in chain.from_iterable(places):
        points[((points < low) | (points > high)).any(axis=1)] = np.nan
    densities = [_dots(views, pair) for pair in places]
    if not len(densities[0][0]):
        return []
    frame = fit_frame(ground, np.vstack([*chain.from_iterable(densities)]))
    titles = ["Origins", "Destinations"] if schema.destination else ["Density"]
    gated = [next(iter(views.figures("density")), None), None]
    maps = [_density_map(frame, *parts) for parts in zip(titles, densities, gated, strict=False)]
    maps += [_measure_map(frame, views, places[0], figure) for figure in _mapped(views)]
    return [pair for pair in maps if pair is not None]


def _dots(views: Views, places: list[np.ndarray], measure: str | None = None) -> Pair:
    real, synthetic = (
        complete(sample.units, points, *([] if measure is None else [views.column(sample, measure)]))
        for sample, points in zip(views.samples, places, strict=True)
    )
    if views.layout.schema.site:
        real, synthetic = unit_means(real), unit_means(synthetic)
    return paired_dots(real, synthetic, views.min_group, MAX_DOTS)


def _density_map(frame: Frame, title: str, pair: Pair, figure: Figure | None) -> MapPair | None:
    if not len(pair[0]):
        return None
    real, synthetic = (np.column_stack([points, _crowding(points)]) for points in pair)
    return MapPair(title, *_coloured(frame, (real, synthetic)), "sparse", "dense", figure)


def _measure_map(frame: Frame, views: Views, places: list[np.ndarray], figure: Figure) -> MapPair | None:
    name = figure.columns[0]
    pair = _dots(views, places, name)
    if not len(pair[0]):
        return None
    ends = np.quantile(pair[0][:, 2], CUTS[[0, -1]])
    step = round_step(np.ptp(ends) / 20 or 1.0)
    least, most = (value(end, views.described(name)) for end in round_to(ends, step).tolist())
    return MapPair(name, *_coloured(frame, pair), f"≤ {least}", f"≥ {most}", figure)


def _fence(points: np.ndarray, min_group: int) -> tuple[np.ndarray, np.ndarray]:
    """The box outside which points are not drawn, so that strays, such as those at 0,0, do not shrink the map."""
    boxes = []
    for share, reach in FENCES:
        inset = max(min_group - 1, int(share * len(points)))
        low, high = np.sort(points, axis=0)[[inset, -1 - inset]]
        room = reach * (high - low).max()
        boxes.append((low - room, high + room))
    return np.max(boxes, axis=0)[0], np.min(boxes, axis=0)[1]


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


def _coloured(frame: Frame, pair: Pair) -> tuple[Plot, Plot]:
    cuts = np.quantile(pair[0][:, 2], CUTS)
    size = round(float(np.clip(170 / np.sqrt(len(pair[0])), 4.2, 16)), 1)

    def plot(points: np.ndarray) -> Plot:
        shade, pixels = cuts.searchsorted(points[:, 2]), frame.pixels(points[:, :2])
        return frame.plot([Mark(dots(pixels[shade == n]), "dots", colour, size) for n, colour in enumerate(COLOURS)])

    return plot(pair[0]), plot(pair[1])
