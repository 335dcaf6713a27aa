"""Newton steps on a squared or a softmax loss: along a tree's leaves, and along ramps."""

import numpy as np

from synth_assets.model.trees.forest import find_leaves
from synth_assets.model.trees.softmax import softmax
from synth_assets.model.trees.splits import Binned
from synth_assets.space.compiled import inlined, kernel

RATE = 0.25
MEAN_RIDGE, ODDS_RIDGE = 10.0, 1.0
MAX_ODDS_STEP = 4.0


class Descent:
    """Predictions for all rows, as they are improved on some of them."""

    def __init__(
        self, data: Binned, target: np.ndarray, start: np.ndarray, ramps: np.ndarray, rows: np.ndarray, min_group: int
    ) -> None:
        self.data, self.target, self.ramps, self.rows, self.min_group = data, target, ramps, np.sort(rows), min_group
        self.sums, self.weights = start.astype(np.float32, order="C"), np.zeros(len(ramps))
        self.gradient = np.empty_like(self.sums)
        _gradient(self.sums, target, self.gradient)
        for _ in range(4):
            self._climb_ramps()

    def loss(self, rows: np.ndarray) -> float:
        if len(self.sums) == 1:
            return float(np.log(np.mean(self.gradient[0, rows] ** 2) + 1e-12) / 2)
        return float(-np.log(1.0001 - self.gradient[self.target[rows].astype(np.intp), rows]).mean())

    def add(self, splits: np.ndarray) -> np.ndarray:
        leaves = _add_tree(
            self.sums, self.gradient, self.target, self.data.bins, splits, self.rows, self.data.units, self.min_group
        )
        self._climb_ramps()
        return leaves

    def _climb_ramps(self) -> None:
        for k, ramp in enumerate(self.ramps):
            self.weights[k] += _climb(self.sums, self.gradient, self.target, ramp, self.rows, self.weights[k])


@kernel
def _gradient(sums: np.ndarray, target: np.ndarray, gradient: np.ndarray) -> None:
    """What is observed less what is predicted."""
    if len(sums) == 1:
        for i in range(len(target)):
            gradient[0, i] = target[i] - sums[0, i]
        return
    softmax(sums, gradient)
    for k in range(len(sums)):
        for i in range(len(target)):
            gradient[k, i] = np.float32(target[i] == k) - gradient[k, i]


@kernel
def _climb(
    sums: np.ndarray, gradient: np.ndarray, target: np.ndarray, ramp: np.ndarray, rows: np.ndarray, weight: float
) -> float:
    """Take a damped Newton step along one ramp, never to a negative weight, and return it."""
    size = len(target)
    slope, mean, square = np.zeros(size, np.float32), np.zeros(size, np.float32), np.zeros(size, np.float32)
    for k in range(len(sums)):
        for i in range(size):
            pull = (np.float32(target[i] == k) - gradient[k, i]) * ramp[k, i]
            slope[i] += gradient[k, i] * ramp[k, i]
            mean[i] += pull
            square[i] += pull * ramp[k, i]
    rise, bend = 0.0, 1.0
    for i in rows:
        rise += float(slope[i])
        bend += float(square[i] - mean[i] * mean[i])
    step = np.float32(min(max(0.7 * rise / bend, -min(weight, 1.0)), 1.0))
    for k in range(len(sums)):
        for i in range(size):
            sums[k, i] += step * ramp[k, i]
    _gradient(sums, target, gradient)
    return float(step)


@kernel
def _add_tree(
    sums: np.ndarray,
    gradient: np.ndarray,
    target: np.ndarray,
    bins: np.ndarray,
    splits: np.ndarray,
    rows: np.ndarray,
    units: np.ndarray,
    min_group: int,
) -> np.ndarray:
    """Fit a tree's leaves to `rows` by a Newton step, add them to all rows' sums, and return them."""
    leaf = np.empty(len(target), np.uint8)
    find_leaves(leaf, bins, 0, splits)
    shared = _share_leaves(leaf, rows, units, len(splits), min_group)
    leaves = np.empty((len(sums), len(shared)), np.float32)
    for k in range(len(sums)):
        rise, bend = np.zeros(len(shared)), np.full(len(shared), MEAN_RIDGE if len(sums) == 1 else ODDS_RIDGE)
        for i in rows:
            miss = abs(gradient[k, i])
            rise[shared[leaf[i]]] += gradient[k, i]
            bend[shared[leaf[i]]] += 1.0 if len(sums) == 1 else miss * (1 - miss)
        for j in range(len(shared)):
            leaves[k, j] = RATE * min(max(rise[shared[j]] / bend[shared[j]], -MAX_ODDS_STEP), MAX_ODDS_STEP)
        for i in range(len(leaf)):
            sums[k, i] += leaves[k, leaf[i]]
    _gradient(sums, target, gradient)
    return leaves


@kernel
def _share_leaves(leaf: np.ndarray, rows: np.ndarray, units: np.ndarray, depth: int, min_group: int) -> np.ndarray:
    """For each leaf, the one whose value it takes: a node skips any split that leaves a side with too few units."""
    size = 1 << depth
    seen, count = np.empty((size, min_group), np.int64), np.zeros(size, np.int64)
    for i in rows:
        _note(seen, count, leaf[i], units[i])
    shared, side_seen = np.zeros(size, np.int64), np.empty((size, min_group), np.int64)
    for level in range(depth):
        bit, side_count = 1 << level, np.zeros(size, np.int64)
        for j in range(size):
            for k in range(count[j]):
                _note(side_seen, side_count, shared[j] | (j & bit), seen[j, k])
        for j in range(size):
            if side_count[shared[j]] == min_group and side_count[shared[j] | bit] == min_group:
                shared[j] |= j & bit
    return shared


@inlined
def _note(seen: np.ndarray, count: np.ndarray, group: int, unit: int) -> None:
    """Keep each group's first few distinct units."""
    if count[group] < seen.shape[1]:
        known = False
        for k in range(count[group]):
            known |= seen[group, k] == unit
        if not known:
            seen[group, count[group]] = unit
            count[group] += 1
