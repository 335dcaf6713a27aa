"""Slopes of single states' log-odds on single predictors, for what trees stop short of: mostly, the rare states."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from synth_assets.model.sampling.block import Block
from synth_assets.model.trees.softmax import softmax
from synth_assets.space.compiled import kernel

MIN_EVIDENCE = 2.5  # standard errors of a state's real mean
MAX_ROUNDS = 20
LEAST_UNITS = 20  # of a state or a level. To match the means of fewer would be to describe them
MAX_LEVELS = 10
STEP = np.float32(4)  # so that a step at a twentieth of the rows varies about as a score does
MAX_STEP, MAX_SLOPE = 1.0, 2.0  # a mean that no slope can reach must not make a state certain


@dataclass(frozen=True)
class Leanings:
    intercepts: np.ndarray
    pairs: np.ndarray  # (any, 4): a state, and a term as for `term_values`
    slopes: np.ndarray

    def add_to(self, log_odds: np.ndarray, block: Block) -> None:
        _add(log_odds, block.scores, block.bins, self.intercepts, self.pairs, self.slopes)


def term_values(terms: np.ndarray, block: Block, rows: np.ndarray) -> np.ndarray:
    """A term is a feature and a range of its bins, in which it is STEP. With an empty range, it is the score."""

    def values(feature: int, low: int, high: int) -> np.ndarray:
        bins = block.bins[feature]
        return ((bins >= low) & (bins <= high)) * STEP if low <= high else block.scores[feature]

    table = np.array([values(*term) for term in terms.tolist()], np.float32)
    return table if len(rows) == len(block) else table.take(rows, axis=1)


def telling_levels(
    labels: np.ndarray, real: np.ndarray, state: np.ndarray, drawn: np.ndarray, log_odds: np.ndarray
) -> list[tuple[int, int, int]]:
    """Terms for the levels in which a state's real share is furthest from its drawn one, or from its share overall.

    Slopes on other terms would dilute the latter. `real` and `drawn` are the labels' bins.
    """
    if not len(labels):
        return []

    def by_level(bins: np.ndarray, weights: np.ndarray) -> np.ndarray:
        levels = (bins.T + 256 * np.arange(len(labels), dtype=np.int32)).ravel()
        starts = np.arange(0, len(levels) + 1, len(labels))
        members = sparse.csc_array((np.ones(len(levels), np.float32), levels, starts), (256 * len(labels), len(bins.T)))
        return members @ weights

    chances = np.empty_like(log_odds)
    softmax(log_odds, chances)
    counts, expected = by_level(real, np.eye(len(log_odds), dtype=np.float32)[state]), by_level(drawn, chances.T)
    sizes, levels = counts.sum(1, keepdims=True), set[int]()
    for shares in (expected / (expected.sum(1, keepdims=True) + 1e-9), counts.sum(0) / counts.sum()):
        evidence = (np.abs(counts - sizes * shares) / np.sqrt(sizes * shares * (1 - shares) + 1)).max(1)
        clear = np.flatnonzero((evidence > MIN_EVIDENCE + 0.5) & (sizes[:, 0] >= LEAST_UNITS))
        levels.update(clear[np.argsort(-evidence[clear], kind="stable")[:MAX_LEVELS]].tolist())
    return [(labels[k // 256], k % 256, k % 256) for k in sorted(levels)]


def fit_leanings(
    log_odds: np.ndarray, scores: np.ndarray, terms: np.ndarray, real: np.ndarray, state: np.ndarray, sizes: np.ndarray
) -> Leanings | None:
    """What brings the mean `scores` of each state, in drawn rows, to its mean `real` ones, which rest on `sizes` units.

    In each round every state takes a Newton step on the one predictor whose mean it misses most clearly.
    """
    states, chances = np.arange(len(log_odds)), np.empty_like(log_odds)
    intercepts, slopes = np.zeros(len(states), np.float32), np.zeros((len(states), len(terms)), np.float32)
    # A term's mean over all rows is not this step's to mend. The gap in it is taken out, and counts as error too.
    offset = scores.mean(1) - real.mean(1)
    real_means = np.column_stack([np.bincount(state, row) for row in real]) / np.bincount(state)[:, None] + offset
    softmax(log_odds, chances)
    count = chances.sum(1, keepdims=True) + 1
    variances = chances @ (scores**2).T / count - (chances @ scores.T / count) ** 2
    error = np.sqrt((variances.clip(0) + 0.05) * (1 / sizes[:, None] + 1 / count) + offset**2)
    for _ in range(MAX_ROUNDS):
        softmax(log_odds, chances)
        count, weight = chances.sum(1, keepdims=True) + 1, chances * (1 - chances)
        means = chances @ scores.T / count
        evidence = np.abs(real_means - means) / error
        evidence /= np.where(slopes, 1, MIN_EVIDENCE)  # a slope that is paid for goes on to within one standard error
        evidence[np.abs(slopes) >= MAX_SLOPE] = 0
        best = evidence.argmax(1)
        clear = (evidence[states, best] > 1) & (sizes >= LEAST_UNITS)
        if not clear.any():
            break
        for k in np.flatnonzero(clear) if len(states) > 2 else [(evidence.max(1) * clear).argmax()]:
            column, total = scores[best[k]], weight[k].sum() + 1
            centre = weight[k] @ column / total
            bend = weight[k] @ (column - centre) ** 2 + 1
            step = np.clip(0.6 * count[k, 0] * (real_means - means)[k, best[k]] / bend, -MAX_STEP, MAX_STEP)
            log_odds[k] += step * (column - centre)
            slopes[k, best[k]] += step
            intercepts[k] -= step * centre
    state, predictor = np.nonzero(slopes)
    pairs = np.column_stack([state, terms[predictor]]).astype(np.int32)
    return Leanings(intercepts, pairs, slopes[state, predictor]) if len(pairs) else None


@kernel
def _add(
    sums: np.ndarray,
    scores: np.ndarray,
    bins: np.ndarray,
    intercepts: np.ndarray,
    pairs: np.ndarray,
    slopes: np.ndarray,
) -> None:
    for k in range(len(slopes)):
        own, slope, low, high = sums[pairs[k, 0]], slopes[k], pairs[k, 2], pairs[k, 3]
        score, level = scores[pairs[k, 1]], bins[pairs[k, 1]]
        intercept = intercepts[pairs[k, 0]] if k == 0 or pairs[k, 0] != pairs[k - 1, 0] else np.float32(0)
        for i in range(len(own)):
            own[i] += intercept + slope * (
                STEP * np.float32((level[i] >= low) & (level[i] <= high)) if low <= high else score[i]
            )
