"""Slopes of single states' log-odds on single predictors, for what trees stop short of: mostly, the rare states."""

from dataclasses import dataclass

import numpy as np

from synth_assets.model.trees.softmax import softmax
from synth_assets.space.compiled import kernel

MIN_EVIDENCE = 2.5  # standard errors of a state's real mean
MAX_ROUNDS = 12
MAX_STEP = 1.0


@dataclass(frozen=True)
class Leanings:
    intercepts: np.ndarray
    pairs: np.ndarray  # (any, 2): a state and a feature
    slopes: np.ndarray

    def add_to(self, log_odds: np.ndarray, scores: np.ndarray) -> None:
        _add(log_odds, scores, self.intercepts, self.pairs, self.slopes)


def fit_leanings(
    log_odds: np.ndarray, scores: np.ndarray, features: np.ndarray, real_means: np.ndarray, sizes: np.ndarray
) -> Leanings | None:
    """What brings the mean `scores` of each state, in drawn rows, to those of its `sizes` real units.

    In each round every state takes a Newton step on the one predictor whose mean it misses most clearly.
    """
    states, squares, chances = np.arange(len(log_odds)), scores**2, np.empty_like(log_odds)
    intercepts, slopes = np.zeros(len(states), np.float32), np.zeros(real_means.shape, np.float32)
    real_means = real_means - sizes @ real_means / sizes.sum() + scores.mean(1)
    for _ in range(MAX_ROUNDS):
        softmax(log_odds, chances)
        count, weight = chances.sum(1, keepdims=True) + 1, chances * (1 - chances)
        means = chances @ scores.T / count
        error = np.sqrt(
            (np.maximum(chances @ squares.T / count - means**2, 0) + 0.05) * (1 / sizes[:, None] + 1 / count)
        )
        evidence = np.abs(real_means - means) / error
        best = evidence.argmax(1)
        clear = evidence[states, best] > MIN_EVIDENCE
        if not clear.any():
            break
        for k in np.flatnonzero(clear) if len(states) > 2 else [evidence.max(1).argmax()]:
            column, total = scores[best[k]], weight[k].sum() + 1
            centre = weight[k] @ column / total
            bend = weight[k] @ (column - centre) ** 2 + 1
            step = np.clip(0.6 * count[k, 0] * (real_means - means)[k, best[k]] / bend, -MAX_STEP, MAX_STEP)
            log_odds[k] += step * (column - centre)
            slopes[k, best[k]] += step
            intercepts[k] -= step * centre
    state, predictor = np.nonzero(slopes)
    pairs = np.column_stack([state, features[predictor]]).astype(np.int32)
    return Leanings(intercepts, pairs, slopes[state, predictor]) if len(pairs) else None


@kernel
def _add(sums: np.ndarray, scores: np.ndarray, intercepts: np.ndarray, pairs: np.ndarray, slopes: np.ndarray) -> None:
    for k in range(len(slopes)):
        own, column, slope = sums[pairs[k, 0]], scores[pairs[k, 1]], slopes[k]
        intercept = intercepts[pairs[k, 0]] if k == 0 or pairs[k, 0] != pairs[k - 1, 0] else np.float32(0)
        for i in range(len(own)):
            own[i] += slope * column[i] + intercept
