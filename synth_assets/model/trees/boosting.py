"""Gradient boosting (Friedman 2001) of oblivious trees, for a mean or for the log-odds of several states.

Trees are grown on four fifths of the units until the other fifth gains too little. Their leaves are then fitted
again on all rows.
"""

from dataclasses import dataclass

import numpy as np

from synth_assets.model.trees.forest import Forest, find_leaves
from synth_assets.model.trees.splits import LANES, Binned, best_split, goes_right
from synth_assets.space.compiled import inlined, kernel

MAX_TREES = 150
PATIENCE = 6
TREE_COST = 0.0005  # nats a row that a tree must gain, since each slows the sampler
RATE = 0.25
SEARCH_ROWS = 10_000  # each tree's splits are chosen on this many rows, in rotation
LEAST_ROWS = 10
ROWS_PER_LEAF = 100  # on average, which sets the depth
HELD_OUT_EVERY = 5
MEAN_RIDGE, ODDS_RIDGE = 10.0, 1.0
MAX_ODDS_STEP = 4.0


@dataclass(frozen=True)
class Boosted:
    forest: Forest
    weights: np.ndarray  # of the ramps
    fitted: np.ndarray  # (outputs, rows), for the training rows


def boost(
    data: Binned, target: np.ndarray, start: np.ndarray, ramps: np.ndarray, rng: np.random.Generator, *, min_group: int
) -> Boosted:
    """Improve on `start`, (outputs, rows). With one output `target` is a number; with more, the row's state.

    `ramps`, (any, outputs, rows), are terms of the log-odds that get one weight each, fitted along with the trees.
    """
    unit = np.unique(data.units, return_inverse=True)[1]
    held = rng.permutation(unit.max() + 1)[unit] % HELD_OUT_EVERY == 0
    grown_on, held_out = (
        rng.permutation(np.flatnonzero(~held)).astype(np.uint32),
        np.flatnonzero(held).astype(np.uint32),
    )
    target, outputs = target.astype(np.float32), len(start)
    depth = int(np.clip(np.log2(len(target) / ROWS_PER_LEAF), 2, 6))

    trial = _Descent(data, target, start, ramps, grown_on, min_group)
    trees: list[np.ndarray] = []
    best_size, best_loss = 0, np.inf
    while len(grown_on) >= 4 * LEAST_ROWS and len(trees) <= min(MAX_TREES, best_size + PATIENCE):
        loss = trial.loss(held_out) + TREE_COST * len(trees)
        if loss < best_loss:
            best_size, best_loss = len(trees), loss
        first = len(trees) * SEARCH_ROWS % len(grown_on)
        rows = (
            grown_on
            if len(grown_on) <= SEARCH_ROWS
            else np.sort(grown_on.take(np.arange(first, first + SEARCH_ROWS), mode="wrap"))
        )
        # Many outputs are searched through a few random mixtures of them (SketchBoost: Iosipoi and Vakhrushev 2022).
        mixture = np.eye(outputs)[:, -1:] if outputs <= 2 else np.linalg.qr(rng.normal(size=(outputs, LANES)))[0]
        trees.append(
            _grow(
                data.bins,
                data.widths,
                data.nominal,
                rows,
                trial.gradient,
                mixture.astype(np.float32),
                depth,
                LEAST_ROWS,
            )
        )
        trial.add(trees[-1])

    final = _Descent(data, target, start, ramps, np.arange(len(target), dtype=np.uint32), min_group)
    splits = np.array(trees[:best_size], np.int32).reshape(best_size, depth, 3)
    leaves = np.array([final.add(tree) for tree in splits], np.float32).reshape(best_size, outputs, 2**depth)
    splits[:, :, 0] = data.features[splits[:, :, 0]]
    return Boosted(Forest(splits, leaves), final.weights, final.sums)


class _Descent:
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


@inlined
def rough_exp(x: np.float32) -> np.float32:
    """exp(x) for x ≤ 0, within 0.5% down to -5, in arithmetic that vectorises."""
    t = max(x, np.float32(-40)) * np.float32(1 / 64)
    y = np.float32(1) + t + np.float32(0.5) * t * t
    for _ in range(6):
        y *= y
    return y


@kernel
def softmax(sums: np.ndarray, out: np.ndarray) -> None:
    """Each column of log-odds as chances. `out` may be `sums`."""
    top, total = sums[0].copy(), np.zeros(sums.shape[1], np.float32)
    for k in range(1, len(sums)):
        for i in range(len(top)):
            top[i] = max(top[i], sums[k, i])
    weight = np.empty_like(top)
    for k in range(len(sums)):
        for i in range(len(top)):
            weight[i] = rough_exp(sums[k, i] - top[i])
            total[i] += weight[i]
        for i in range(len(top)):
            out[k, i] = weight[i]
    for k in range(len(sums)):
        for i in range(len(top)):
            out[k, i] /= total[i]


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
def _grow(
    bins: np.ndarray,
    widths: np.ndarray,
    nominal: np.ndarray,
    rows: np.ndarray,
    gradient: np.ndarray,
    mixture: np.ndarray,
    depth: int,
    least: int,
) -> np.ndarray:
    targets = np.zeros((len(rows), mixture.shape[1]), np.float32)
    for k in range(len(gradient)):
        for i in range(len(rows)):
            for lane in range(mixture.shape[1]):
                targets[i, lane] += gradient[k, rows[i]] * mixture[k, lane]
    splits, node = np.empty((depth, 3), np.int32), np.zeros(len(rows), np.uint8)
    for level in range(depth):
        predictor, low, span, _ = best_split(bins, widths, nominal, rows, node, 1 << level, targets, least)
        splits[level, 0], splits[level, 1], splits[level, 2] = predictor, low, span
        for i in range(len(rows)):
            node[i] |= goes_right(bins[predictor, rows[i]], np.uint8(low), np.uint8(span)) << level
    return splits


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
