"""Gradient boosting (Friedman 2001) of oblivious trees, for a mean or for the log-odds of several states.

Trees are grown on four fifths of the units until the other fifth gains too little. Their leaves are then fitted
again on all rows.
"""

from bisect import bisect
from dataclasses import dataclass

import numpy as np

from synth_assets.model.trees.descent import Descent
from synth_assets.model.trees.forest import Forest
from synth_assets.model.trees.splits import LANES, Binned, best_split, goes_right
from synth_assets.space.compiled import kernel

MAX_TREES = 150
PATIENCE = 6
TREE_COST = 0.0005  # nats a row that a tree must gain, since each slows the sampler
SEARCH_ROWS = 10_000  # each tree's splits are chosen on this many rows, in rotation
LEAST_ROWS = 10
DEPTH_ROWS = (2000, 3000, 5000, 8000)  # for each level past two. Deeper trees pull a small table's rows to real ones
HELD_OUT_EVERY = 5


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
    depth = 2 + bisect(DEPTH_ROWS, len(target))

    trial = Descent(data, target, start, ramps, grown_on, min_group)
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

    final = Descent(data, target, start, ramps, np.arange(len(target), dtype=np.uint32), min_group)
    splits = np.array(trees[:best_size], np.int32).reshape(best_size, depth, 3)
    leaves = np.array([final.add(tree) for tree in splits], np.float32).reshape(best_size, outputs, 2**depth)
    splits[:, :, 0] = data.features[splits[:, :, 0]]
    return Boosted(Forest(splits, leaves), final.weights, final.sums)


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
