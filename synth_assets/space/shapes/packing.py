"""Moves shapes the short way out of each other and into a region, keeping their size and form.

A shape stands as its box: a row of three complex numbers, the middle and two half-sides. In a CRS that is not metric
it is a parallelogram, which the separating-axis test handles as well. A region's edges are boxes that cannot move.
"""

import numpy as np
import shapely

from synth_assets.space.compiled import inlined, kernel
from synth_assets.space.regions import Regions

NUDGE_ROUNDS = 8  # neighbours are looked up anew for each
NUDGES = 20
CLEARANCE = 1.02  # boxes are nudged apart as if this much larger, or they would only ever approach touching
REACHES = (0.2, 1.0, 2.0, 4.0, 4.0, 8.0)  # how far room is sought, in typical radii
SHRINKINGS = ((4.0, 0.93),) * 4 + ((4.0, 0.8),) * 4 + ((4.0, 0.5),) * 10  # a reach, and the factor to shrink by first
GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
SPOTS = 400  # tried within each reach
CHUNK = 2048  # shapes whose spots are held at once


def nudge(boxes: np.ndarray, region: Regions | None = None) -> np.ndarray:
    """The middles after overlapping boxes have pushed each other apart, the smaller giving way more."""
    scene = np.vstack([boxes * [1, CLEARANCE, CLEARANCE], _walls(region)])
    for _ in range(NUDGE_ROUNDS):
        first, second = _near(scene, np.arange(len(boxes)), _radii(boxes) / 4, np.arange(len(scene)))
        if not _nudge(scene, len(boxes), first[first < second], second[first < second]):
            break
    return scene[: len(boxes), 0]


def settle(boxes: np.ndarray, region: Regions | None, *, solid: bool) -> tuple[np.ndarray, np.ndarray]:
    """The middles with each box, largest first, at the nearest spot that has room; and the scale at which it fits.

    A box has room if it lies inside `region` and, where boxes are `solid`, meets none that settled before it.
    It shrinks only if there is no room within the farthest reach. The scale is NaN for one that never fits.
    """
    scene = np.vstack([boxes, _walls(region)])
    fixed = np.arange(len(scene)) >= len(boxes)
    radii, scale = _radii(boxes), np.ones(len(boxes))
    order, stride = np.argsort(-radii, kind="stable"), np.maximum(radii, np.sqrt(np.mean(radii**2)))
    turn = np.arange(SPOTS)
    for attempt, (reach, shrink) in enumerate([(0, 1), *((reach, 1) for reach in REACHES), *SHRINKINGS]):
        pending = order[~fixed[order]]
        if not len(pending):
            break
        scene[pending, 1:] *= shrink
        scale[pending] *= shrink
        spiral = np.sqrt(turn / SPOTS) * np.exp(1j * (GOLDEN_ANGLE * turn + attempt))  # even, and nearest first
        offsets, size = (spiral, CHUNK) if reach else (spiral[:1], len(boxes))
        for rows in np.split(pending, range(size, len(pending), size)):
            spots = scene[rows, :1] + reach * stride[rows, None] * offsets
            if region:
                spots[region.find(spots.real.ravel(), spots.imag.ravel()).reshape(spots.shape) < 0] = np.nan
            rivals = np.concatenate([np.flatnonzero(fixed), rows]) if solid else np.arange(len(boxes), len(scene))
            mover, other = _near(scene, rows, reach * stride[rows], rivals)
            _settle(scene, fixed, rows, spots, np.searchsorted(mover, np.arange(len(rows) + 1)), other)
    return scene[: len(boxes), 0], np.where(fixed[: len(boxes)], scale, np.nan)


def _radii(boxes: np.ndarray) -> np.ndarray:
    return np.hypot(np.abs(boxes[:, 1]), np.abs(boxes[:, 2]))


def _walls(region: Regions | None) -> np.ndarray:
    if region is None:
        return np.empty((0, 3), complex)
    start, end = region.edges().view(complex).T
    half = (end - start) / 2
    return np.column_stack([start + half, half, 1e-9j * half])[half != 0]


def _near(scene: np.ndarray, rows: np.ndarray, travel: np.ndarray, rivals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs, in order, of a position in `rows` and a rival that it could meet if each of `rows` moved that far."""
    margin = np.zeros(len(scene))
    margin[rows] = travel
    east, north = (np.abs(part[:, 1:]).sum(axis=1) + margin for part in (scene.real, scene.imag))
    x, y = scene[:, 0].real, scene[:, 0].imag
    bounds = np.column_stack([x - east, y - north, x + east, y + north])
    mover, rival = shapely.STRtree(shapely.box(*bounds[rivals].T)).query(shapely.box(*bounds[rows].T))
    order = np.argsort(mover * len(scene) + rivals[rival])
    return mover[order], rivals[rival[order]]


@inlined
def _cross(a: complex, b: complex) -> float:
    return a.real * b.imag - a.imag * b.real


@inlined
def _way_out(scene: np.ndarray, i: int, middle: complex, j: int) -> complex:
    """The shortest move that takes box i, put at `middle`, out of box j; zero if they do not overlap."""
    apart, sides = middle - scene[j, 0], (scene[i, 1], scene[i, 2], scene[j, 1], scene[j, 2])
    best, least = 0j, np.inf
    for side in sides:
        offset = _cross(side, apart)
        depth = -abs(offset)
        for other in sides:
            depth += abs(_cross(side, other))
        if depth <= 0:
            return 0j
        share = depth / (side.real**2 + side.imag**2)
        if depth * share < least:
            best, least = 1j * side * np.copysign(share, offset), depth * share
    return best


@kernel
def _nudge(scene: np.ndarray, movable: int, first: np.ndarray, second: np.ndarray) -> bool:
    """Whether any boxes still touched in the last pass."""
    touched = False
    for _ in range(NUDGES):
        touched = False
        for pair in range(len(first)):
            i, j = first[pair], second[pair]
            move = _way_out(scene, i, scene[i, 0], j)
            if move == 0:
                continue
            own, other = abs(_cross(scene[i, 1], scene[i, 2])), abs(_cross(scene[j, 1], scene[j, 2]))
            share = other / (own + other) if j < movable else 1.0
            scene[i, 0] += move * share
            scene[j, 0] -= move * (1 - share)
            touched = True
        if not touched:
            break
    return touched


@kernel
def _settle(
    scene: np.ndarray, fixed: np.ndarray, rows: np.ndarray, spots: np.ndarray, starts: np.ndarray, others: np.ndarray
) -> None:
    for position, i in enumerate(rows):
        near = others[starts[position] : starts[position + 1]]
        near = near[fixed[near]]
        for spot in spots[position]:
            if np.isnan(spot.real):
                continue
            for k in range(len(near)):
                if _way_out(scene, i, spot, near[k]) != 0:
                    near[0], near[k] = near[k], near[0]  # what blocked one spot is likely to block the next
                    break
            else:
                scene[i, 0], fixed[i] = spot, True
                break
