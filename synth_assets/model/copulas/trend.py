"""What place, covariates and class say of each variable's normal score."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from synth_assets.model.chain.guess import Guess, fit_guess
from synth_assets.model.chain.training import Training
from synth_assets.model.copulas.copula import VARIANCE_RATIOS, CopulaLatent
from synth_assets.model.marginals.variables import title
from synth_assets.model.sampling.setting import Setting

MAX_EXPLAINED = 0.995


@dataclass(frozen=True)
class Trend:
    """Private."""

    training: Training
    setting: Setting | None
    guesses: dict[str, Guess]  # for every variable that is drawn
    seen: dict[str, np.ndarray]  # the guesses for the real rows, each without its own unit
    joint: dict[str, CopulaLatent]  # the measures that a copula draws together
    means: np.ndarray  # (joint, rows)
    residuals: np.ndarray  # (rows, joint), in deviations, with ties broken; NaN outside a measure's body

    def summary(self) -> dict[str, Any]:
        explained = [
            {"variable": title(name), "variance explained": round(1 - latent.deviation**2, 3)}
            for name, latent in self.joint.items()
        ]
        return {"measures": len(explained), "trend": explained}


def fit_copula_latent(
    training: Training, index: int, rows: np.ndarray, scores: np.ndarray, untied: np.ndarray, predictors: list[str]
) -> tuple[CopulaLatent, np.ndarray]:
    """A measure's mean and scale, and the residuals of its `rows`."""
    lesson = training.lesson(rows, scores, predictors)
    guess, fitted, _ = fit_guess(lesson)
    # Ties shrink a score's variance, and every slope on it by about as much.
    gain = min(1 / max(scores.var(), 0.05), np.sqrt(MAX_EXPLAINED / (fitted.var() + 1e-12)))
    residual = untied - fitted
    ratio, ratios, _ = fit_guess(lesson, np.minimum(residual**2 / np.mean(residual**2), 9.0))
    ratio = ratio.times(1 / ratios.mean())
    latent = CopulaLatent(index, guess.times(gain), float(np.sqrt(1 - gain**2 * fitted.var())), ratio)
    return latent, residual / np.sqrt((ratios / ratios.mean()).clip(*VARIANCE_RATIOS))
