"""Fitting a copula's matrices: correcting the repaired one by trial, and one for each class."""

from dataclasses import replace

import numpy as np

from synth_assets.model.copula import Copula
from synth_assets.model.correlation import latent_correlation, spearman
from synth_assets.model.dependence import Repaired, repair_keeping
from synth_assets.model.repair import nearest_correlation
from synth_assets.model.rules.rule import class_numbers
from synth_assets.model.sampler import Sampler
from synth_assets.model.trend import Trend
from synth_assets.space.compiled import new_key
from synth_assets.space.tiling import share_rows

TRIAL_ROWS = 50_000  # Spearman's ρ to about 0.004
TRIAL_VALUES = 2_000_000
ROUNDS = 2
CLASS_PRIOR_ROWS = 30  # a class of this many rows lies half-way between its own correlations and the pooled ones


def fit_copula(repaired: Repaired, trend: Trend, class_column: str | None) -> Copula:
    family, training = repaired.ranks.family, trend.training
    pooled = nearest_correlation(family.calibrate(repaired.correlation))
    if class_column is None or repaired.ranks.imposed.any():
        return Copula(family, pooled[None])
    classes = training.variable(class_column).levels + 1
    number = class_numbers(training.block.values[class_column], classes)
    overall, matrices = spearman(trend.residuals), []
    for k in range(classes):
        size = len(np.unique(training.units[number == k]))
        if size < training.min_group:
            matrices.append(pooled)
            continue
        departure = 2 * (np.sin(np.pi / 6 * spearman(trend.residuals[number == k])) - np.sin(np.pi / 6 * overall))
        matrices.append(nearest_correlation((pooled + size / (size + CLASS_PRIOR_ROWS) * departure).clip(-1, 1)))
    return Copula(family, np.array(matrices), class_column)


def refine(sampler: Sampler, repaired: Repaired) -> Sampler:
    """Correct the matrices by trial, since a trend's means are not normal and rules reject rows."""
    ranks, rng = repaired.ranks, np.random.default_rng(0)
    if sampler.copula is None or len(ranks.joint) < 2 or not ranks.family.is_elliptical:
        return sampler
    size = max(min(TRIAL_ROWS, TRIAL_VALUES // len(ranks.joint)), 10_000)
    weights = sampler.setting.cells.weights if sampler.setting else np.ones(1)
    wanted, copula = latent_correlation(ranks.target, ranks.shares), sampler.copula
    for _ in range(ROUNDS):
        drawn = sampler.draw(share_rows(weights.cumsum(), size, 0.5, 0, size), rng, new_key(rng))
        reached = spearman(np.column_stack([drawn[name] for name in ranks.joint]))
        miss = (wanted - latent_correlation(reached, ranks.shares)) / np.maximum(ranks.deviations, 0.2)
        matrices = [repair_keeping((matrix + miss).clip(-1, 1), ranks.imposed) for matrix in copula.correlations]
        copula = replace(copula, correlations=np.array(matrices))
        sampler = replace(sampler, copula=copula)
    return sampler
