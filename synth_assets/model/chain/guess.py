"""The linear part of a prediction: slopes on normal scores, effects of labels, and an offset for each patch."""

from dataclasses import dataclass

import numpy as np

from synth_assets.model.chain.training import Lesson
from synth_assets.model.groups import count_units
from synth_assets.model.sampling.block import Block
from synth_assets.space.compiled import kernel

RIDGES = (0.1, 3.0, 10.0, 30.0, 100.0, 300.0, 3000.0)  # in rows
RIDGE_SEARCH_ROWS = 4000  # beyond this the choice hardly matters
CHUNK = 2048  # rows whose sums stay in the first-level cache
MIN_F = 2.5  # a label gets effects if its levels' means differ this much more than by chance


@dataclass(frozen=True)
class Guess:
    by_patch: np.ndarray  # with the intercept; one entry if no patch differs
    features: np.ndarray
    slopes: np.ndarray
    labels: np.ndarray  # features too
    effects: np.ndarray  # (labels, 256), by bin

    @property
    def inputs(self) -> set[int]:
        return {*self.features.tolist(), *self.labels.tolist()}

    def apply(self, block: Block) -> np.ndarray:
        return _apply(
            block.patch, block.bins, block.scores, self.by_patch, self.features, self.slopes, self.labels, self.effects
        )

    def plus(self, other: Guess) -> Guess:
        parts = zip(
            (self.features, self.slopes, self.labels, self.effects),
            (other.features, other.slopes, other.labels, other.effects),
            strict=True,
        )
        return Guess(self.by_patch + other.by_patch, *map(np.concatenate, parts))

    def times(self, factor: float) -> Guess:
        factor = np.float32(factor)  # type: ignore[assignment]
        return Guess(self.by_patch * factor, self.features, self.slopes * factor, self.labels, self.effects * factor)


def flat_guess(value: float) -> Guess:
    none = np.empty(0, np.int32)
    return Guess(np.float32([value]), none, np.empty(0, np.float32), none, np.empty((0, 256), np.float32))  # type: ignore[arg-type]


def fit_guess(lesson: Lesson, target: np.ndarray | None = None) -> tuple[Guess, np.ndarray, np.ndarray]:
    """The guess; its value for the lesson's rows, whose local means leave out their own unit; and their leverage."""
    target = lesson.target if target is None else target
    design, around = lesson.scores.astype(np.float64), lesson.surroundings
    ridge = _Ridge(design, target)
    labels, effects, shift = _fit_effects(lesson, target - ridge.fitted)
    by_patch = np.zeros((0, 1))
    if around:
        # Local means of the target, and of what the other columns leave of it.
        local = [around.means(values) for values in (target - target.mean(), target - ridge.fitted - shift)]
        by_patch, design = np.vstack([cells for cells, _ in local]), np.vstack([design, *(rows for _, rows in local)])
    if around or len(labels):
        ridge = _Ridge(design, target - shift)
    # A ring that leaves out the row's own value can give it away beside other signs of place, by a negative weight.
    while around and (against := ridge.weights[len(lesson.features) :].reshape(2, -1).sum(0) < -1e-9).any():
        design[len(lesson.features) :][np.tile(against, 2)] = 0
        ridge = _Ridge(design, target - shift)
    if len(labels):
        labels, effects, shift = _fit_effects(lesson, target - ridge.fitted)
    slopes, ring_weights = np.split(ridge.weights, [len(lesson.features)])
    offsets = (ridge.intercept + ring_weights @ by_patch).astype(np.float32)
    return (
        Guess(offsets, lesson.features, slopes.astype(np.float32), labels, effects),
        ridge.fitted + shift,
        ridge.leverage,
    )


class _Ridge:
    """Ridge regression on `design`, (predictors, rows), with the penalty that predicts left-out rows best."""

    def __init__(self, design: np.ndarray, target: np.ndarray) -> None:
        means = design.mean(1)
        centred, y = design - means[:, None], target - target.mean()
        variances, axes = np.linalg.eigh(centred @ centred.T)
        pull = axes.T @ (centred @ y)
        penalty, self.leverage = RIDGES[1], np.zeros(len(y))
        if len(y) <= RIDGE_SEARCH_ROWS:
            turned, shrink = axes.T @ centred, 1 / (variances + np.array(RIDGES)[:, None])
            leverage = (shrink @ turned**2).clip(0, 0.9)
            best = (((y - (shrink * pull) @ turned) / (1 - leverage - 1 / len(y)).clip(0.05)) ** 2).sum(1).argmin()
            penalty, self.leverage = RIDGES[best], leverage[best]
        self.weights = axes @ (pull / (variances + penalty))
        self.intercept = target.mean() - self.weights @ means
        self.fitted = self.intercept + self.weights @ design


def _fit_effects(lesson: Lesson, residual: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each label's shrunken mean residual by level, in turn; and their sum for each row."""
    labels, effects, shift = [], [], np.zeros(len(residual))
    for variable, feature, bins in zip(lesson.predictors, lesson.features, lesson.bins, strict=True):
        if not variable.levels:
            continue
        left = residual - shift
        counts, sums = np.bincount(bins, minlength=256), np.bincount(bins, left, 256)
        levels, between = np.count_nonzero(counts), (sums**2 / np.maximum(counts, 1)).sum()
        within = max(float(left @ left - between), 1e-9) / max(len(left) - int(levels), 1)
        f = between / levels / within
        if levels > 1 and f > MIN_F * lesson.rows_per_unit:
            effect = sums / (counts + len(left) / levels / (f - 1))
            effect *= count_units(bins, lesson.units, 256) >= lesson.min_group
            labels.append(feature)
            effects.append(effect)
            shift += effect[bins]
    return np.array(labels, np.int32), np.array(effects, np.float32).reshape(-1, 256), shift


@kernel
def _apply(
    patch: np.ndarray,
    bins: np.ndarray,
    scores: np.ndarray,
    by_patch: np.ndarray,
    features: np.ndarray,
    slopes: np.ndarray,
    labels: np.ndarray,
    effects: np.ndarray,
) -> np.ndarray:
    out = np.empty(len(patch), np.float32)
    for start in range(0, len(out), CHUNK):
        own, end = out[start : start + CHUNK], start + CHUNK
        if len(by_patch) > 1:
            near = patch[start:end]
            for i in range(len(own)):
                own[i] = by_patch[near[i]]
        else:
            own[:] = by_patch[0]
        for k in range(len(features)):
            slope, column = slopes[k], scores[features[k], start:end]
            for i in range(len(own)):
                own[i] += slope * column[i]
        for k in range(len(labels)):
            effect, levels = effects[k], bins[labels[k], start:end]
            for i in range(len(own)):
                own[i] += effect[levels[i]]
    return out
