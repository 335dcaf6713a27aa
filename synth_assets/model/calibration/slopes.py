"""Slopes that restore a body's correlations with earlier measures, which shrinkage and drawn predictors weaken."""

from dataclasses import replace

import numpy as np

from synth_assets.model.calibration.drift import Compared
from synth_assets.model.chain.guess import Guess, flat_guess

MIN_EVIDENCE = 2.5  # standard errors of a correlation
LEAST_ERROR = 0.01  # so that a large table gets no slope for a gap that nobody would notice
MAX_SLOPES = 6  # in one round
RIDGE = 0.05  # so that two near-equal predictors do not get large and opposite slopes


def correlations(values: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Of `values` with each row of normal `scores`: about Spearman's, at the cost of one sort."""
    _, tie, counts = np.unique(values, return_inverse=True, return_counts=True)
    own, shares = ((counts.cumsum() - counts / 2) / len(values) - 0.5).astype(np.float32)[tie], np.tanh(scores)
    return shares @ own / (len(own) * own.std() * shares.std(1) + 1e-9)


def find_slopes(compared: Compared, measures: list[int]) -> Guess | None:
    if not measures:
        return None
    training, real_rows, real, trial, trial_rows, drawn, _ = compared
    wanted = correlations(real, training.block.scores[measures].take(real_rows, axis=1))
    units, scores = len(np.unique(training.units[real_rows])), trial.scores[measures].take(trial_rows, axis=1)
    return fit_slopes(wanted, units, drawn, scores, np.array(measures, np.int32))


def fit_slopes(
    wanted: np.ndarray, units: int, drawn: np.ndarray, scores: np.ndarray, features: np.ndarray
) -> Guess | None:
    """What to add to a standard latent score so that `drawn` has the `wanted` correlations, measured on `units`.

    Predictors are taken in turn, each the one most clearly missed, and brought to within one standard error.
    """
    gaps = wanted - correlations(drawn, scores)
    error = np.maximum((1 - wanted**2) * np.sqrt(1 / units + 1 / len(drawn)), LEAST_ERROR)
    means, spreads = scores.mean(1), scores.std(1) + 1e-6
    standard = (scores - means[:, None]) / spreads[:, None]
    taken, links, slopes, left = list[int](), np.empty((0, len(gaps))), np.empty(0), gaps
    while len(taken) < MAX_SLOPES:
        evidence = np.abs(left) / error * (spreads > 1e-3)
        evidence[taken] = 0
        if evidence.max() < MIN_EVIDENCE:
            break
        taken.append(int(evidence.argmax()))
        links = np.vstack([links, standard @ standard[taken[-1]] / len(drawn)])
        aims = gaps - gaps.clip(-error, error)
        slopes = np.linalg.solve(links[:, taken] + RIDGE * np.eye(len(taken)), aims[taken])
        left = gaps - slopes @ links
    if not taken:
        return None
    slopes = (slopes / spreads[taken]).astype(np.float32)
    return replace(flat_guess(float(-slopes @ means[taken])), features=features[taken], slopes=slopes)
