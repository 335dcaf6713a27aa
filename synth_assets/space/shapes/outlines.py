"""Outlines made from nothing but a fill and random numbers. Points are complex numbers, a row of them per shape."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import shapely

LEAST_FILL = 1e-3
BISECTIONS = 20
ROUGH_POINTS = 5  # on each side of an irregular polygon
SEGMENTS = 8  # of a line that bends
SQUARE = np.array([0, 1, 1 + 1j, 1j])


@dataclass(frozen=True)
class Outlines:
    """Some shapes with the same number of points. Polygons touch each side of the unit square; lines have length 1."""

    rows: np.ndarray
    points: np.ndarray
    hole: np.ndarray | None = None

    def areas(self) -> np.ndarray:
        return np.sum([_wedges(ring).sum(axis=1) for ring in self._rings()], axis=0)

    def centred(self) -> Outlines:
        """Polygons moved to have their centroid at zero."""
        moment = np.sum([(_wedges(ring) * (ring + np.roll(ring, -1, axis=1))).sum(axis=1) for ring in self._rings()], 0)
        return Outlines(self.rows, *(ring - (moment / 3 / self.areas())[:, None] for ring in self._rings()))

    def balanced(self, axes: np.ndarray) -> Outlines:
        """Lines moved so that their centroid is zero once they are `stretched`, which weighs their segments anew."""
        lengths = np.abs(stretched(np.diff(self.points), axes))
        centroids = ((self.points[:, 1:] + self.points[:, :-1]) * lengths).sum(axis=1) / 2 / lengths.sum(axis=1)
        return Outlines(self.rows, self.points - centroids[:, None])

    def _rings(self) -> list[np.ndarray]:
        return [self.points] if self.hole is None else [self.points, self.hole]


def stretched(points: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Each row of points with 1 and i taken to that row's two `axes`."""
    return points.real * axes[:, :1] + points.imag * axes[:, 1:]


def polygon_outlines(fill: np.ndarray, angular: float, holed: float, rng: np.random.Generator) -> Iterator[Outlines]:
    """Rectangles with a corner, a bay or a courtyard taken out and, for all but the share `angular`, rough shapes."""
    pick = rng.random((3, len(fill)))
    kind = np.select([fill >= 1, pick[1] < holed, pick[2] < 0.6], ["whole", "court", "corner"], "bay")
    rows = np.flatnonzero((fill < 1) & (pick[0] >= angular))
    points = _rough(fill[rows], rng)
    # A rough shape that a turned rectangle holds more tightly would not measure as it was asked to.
    true = shapely.area(shapely.oriented_envelope(shapely.polygons(np.stack([points.real, points.imag], 2)))) > 0.999
    kind[rows[true]] = "rough"
    yield Outlines(rows[true], points[true])
    yield Outlines(np.flatnonzero(kind == "whole"), np.tile(SQUARE, ((kind == "whole").sum(), 1)))
    for name in ("court", "corner", "bay"):
        rows = np.flatnonzero(kind == name)
        share = rng.uniform(0.3, 0.7, len(rows))
        width, depth = (1 - fill[rows]) ** share, (1 - fill[rows]) ** (1 - share)
        left, low = (1 - np.stack([width, depth])) * rng.uniform(0.3, 0.7, (2, len(rows)))
        right, one = left + width, np.ones(len(rows))
        if name == "court":
            court = np.column_stack([left, left, right, right]) + 1j * (low[:, None] + np.outer(depth, [0, 1, 1, 0]))
            yield Outlines(rows, np.tile(SQUARE, (len(rows), 1)), court)
            continue
        floor = 1j * (1 - depth)
        corner = [1 + floor, 1 - width + floor, 1 - width + 1j]
        bay = [one + 1j, right + 1j, right + floor, left + floor, left + 1j]
        points = np.column_stack([0 * one, one, *(corner if name == "corner" else bay), 1j * one])
        quarter_turns = np.array([1, 1j, -1, -1j])[rng.integers(4, size=(len(rows), 1))]
        yield Outlines(rows, (points - (0.5 + 0.5j)) * quarter_turns + (0.5 + 0.5j))


def line_outlines(directness: np.ndarray, rng: np.random.Generator) -> Iterator[Outlines]:
    """Lines whose chord runs along the real axis and is `directness` of their length."""
    rows = np.flatnonzero(directness >= 1)
    yield Outlines(rows, np.tile([-0.5 + 0j, 0.5], (len(rows), 1)))
    rows = np.flatnonzero(directness < 1)
    wanted = directness[rows]
    # Turns go either way on a fairly direct line, and all one way on a line that must come back on itself.
    turns = rng.normal(size=(len(rows), SEGMENTS)) ** 3 * wanted[:, None] ** 4 + 1 - wanted[:, None]
    heading = turns.cumsum(axis=1)
    heading /= np.ptp(heading, axis=1, keepdims=True)

    def steps(bend: np.ndarray) -> np.ndarray:
        return np.exp(2j * np.pi * (1 - 1 / SEGMENTS) * bend[:, None] * heading) / SEGMENTS

    too_stiff = np.abs(steps(np.ones(len(rows))).sum(axis=1)) > wanted
    heading[too_stiff] = np.linspace(0, 1, SEGMENTS)  # an arc can bend all the way round
    path = steps(_bisect(lambda bend: np.abs(steps(bend).sum(axis=1)), wanted))
    path *= np.exp(-1j * np.angle(path.sum(axis=1, keepdims=True)))
    points = np.column_stack([np.zeros(len(rows)), path.cumsum(axis=1)])
    points[wanted == 0, -1] = 0
    yield Outlines(rows, np.where(rng.random((len(rows), 1)) < 0.5, points, points.conj()))


def _rough(fill: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The square's outline drawn in unevenly. Seen from the middle no edge hides another, so it is valid."""
    n = len(fill)
    along = np.arange(ROUGH_POINTS) + rng.uniform(0, 0.7, (n, 4, ROUGH_POINTS)) * (np.arange(ROUGH_POINTS) > 0)
    rim = SQUARE[:, None] + (np.roll(SQUARE, -1) - SQUARE)[:, None] * along / ROUGH_POINTS - (0.5 + 0.5j)
    # One stretch of each side stays where it is, so that the square tends to remain the smallest rectangle.
    kept = rng.integers(1, ROUGH_POINTS - 1, (n, 4, 1))
    moves = np.abs(np.arange(ROUGH_POINTS) - kept - 0.5) > 1
    pull = ((0.1 + rng.random((n, 4, 1)) ** 2) * rng.uniform(0.5, 1, rim.shape) * (moves + 1e-3)).reshape(
        n, 4 * ROUGH_POINTS
    )
    rim = rim.reshape(n, 4 * ROUGH_POINTS)

    def outline(strength: np.ndarray) -> np.ndarray:
        return rim / (1 + pull * (strength / (1 - strength))[:, None])

    return outline(_bisect(lambda strength: _wedges(outline(strength)).sum(axis=1), fill)) + (0.5 + 0.5j)


def _wedges(ring: np.ndarray) -> np.ndarray:
    """The signed area of the triangle between zero and each edge."""
    return (ring.conj() * np.roll(ring, -1, axis=1)).imag / 2


def _bisect(falling: Callable[[np.ndarray], np.ndarray], wanted: np.ndarray) -> np.ndarray:
    """Where between 0 and 1 each value of a falling function is the one wanted."""
    middle = np.full(len(wanted), 0.5)
    for halving in range(2, BISECTIONS + 2):
        middle += np.where(falling(middle) > wanted, 1, -1) * 0.5**halving
    return middle
