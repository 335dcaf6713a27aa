"""Rank correlations: observed, imposed and of the trend's residuals; and their repair to a valid matrix."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from synth_assets.config import Config
from synth_assets.errors import InputError, suggestion
from synth_assets.model.copulas.copula import CopulaLatent
from synth_assets.model.copulas.correlation import latent_correlation, realised_spearman, spearman
from synth_assets.model.copulas.families import Family
from synth_assets.model.copulas.family_choice import fit_family
from synth_assets.model.copulas.repair import nearest_correlation
from synth_assets.model.copulas.trend import Trend
from synth_assets.model.marginals.variables import title

MAX_RESIDUAL = 0.97  # an imposed correlation that needs more of the residuals is given room by weakening the trend
MAX_TIED_SHARE = 0.25  # past this, broken ties say too little about tails to choose a family by
IMPOSING_ROUNDS = 20


@dataclass(frozen=True)
class Matrix:
    names: tuple[str, ...]
    values: np.ndarray


@dataclass(frozen=True)
class RankCorrelation:
    joint: dict[str, CopulaLatent]
    shares: list[np.ndarray]  # of each measure's distinct values
    observed: np.ndarray
    target: np.ndarray  # the observed Spearman matrix, with what is imposed
    imposed: np.ndarray  # which entries are
    explained: np.ndarray  # the covariance of the trend's means
    residual: np.ndarray  # the latent correlation that the residuals need for the target; maybe not a valid matrix
    family: Family

    @property
    def deviations(self) -> np.ndarray:
        """The outer product of the residuals' deviations."""
        deviation = np.array([latent.deviation for latent in self.joint.values()])
        return np.outer(deviation, deviation)

    def matrix(self, values: np.ndarray) -> Matrix:
        return Matrix(tuple(map(title, self.joint)), values)

    def summary(self) -> dict[str, Any]:
        return {
            "measures": len(self.joint),
            "family": ("survival " if self.family.survival else "") + self.family.name,
            "observed": self.matrix(self.observed),
            "of the residuals": self.matrix(self.residual),
        }


@dataclass(frozen=True)
class Repaired:
    ranks: RankCorrelation
    correlation: np.ndarray

    def moves(self) -> list[dict[str, Any]]:
        """For each imposed pair, the Spearman correlation that the repaired matrix allows."""
        ranks, names = self.ranks, list(self.ranks.joint)
        latent = (self.correlation * ranks.deviations + ranks.explained).clip(-1, 1)
        reached = realised_spearman(latent, ranks.shares) if ranks.imposed.any() else latent
        return [
            {
                "pair": f"{names[i]}, {names[j]}",
                "asked": float(ranks.target[i, j]),
                "reached": round(float(reached[i, j]), 3),
            }
            for i, j in np.argwhere(np.triu(ranks.imposed))
        ]

    def summary(self) -> dict[str, Any]:
        moved = self.correlation - self.ranks.residual
        return {
            "distance moved": float(np.linalg.norm(moved)),
            "largest move": float(np.abs(moved).max(initial=0)),
            "repaired": self.ranks.matrix(self.correlation),
            **({"imposed": self.moves()} if self.ranks.imposed.any() else {}),
        }


def fit_rank_correlation(trend: Trend, config: Config) -> RankCorrelation:
    joint, names = dict(trend.joint), list(trend.joint)
    values = (
        np.array([trend.training.block.values[name] for name in names]).reshape(len(names), len(trend.training.units)).T
    )
    shares = [
        np.unique(column[~np.isnan(column)], return_counts=True)[1] / np.sum(~np.isnan(column)) for column in values.T
    ]
    observed = spearman(values) if names else np.eye(0)
    target, imposed = observed.copy(), np.zeros(observed.shape, bool)
    for *pair, value in config.correlations:
        for name in pair:
            if name not in joint or pair[0] == pair[1]:
                raise InputError(
                    f'correlations: "{name}" is not one of two different measures that vary.{suggestion(name, names)}'
                )
        i, j = map(names.index, pair)
        target[[i, j], [j, i]], imposed[[i, j], [j, i]] = value, True
    latent = latent_correlation(target, shares) if names else target
    centred = trend.means - trend.means.mean(1, keepdims=True)
    covariance, strength = centred @ centred.T / centred.shape[1], np.ones(len(names))
    deviation = np.array([latent.deviation for latent in joint.values()])
    for _ in range(40):
        explained, left = covariance * np.outer(strength, strength), np.sqrt(1 - strength**2 * (1 - deviation**2))
        residual = (latent - explained) / np.outer(left, left)
        cramped = (imposed & (np.abs(residual) > np.maximum(MAX_RESIDUAL, np.abs(latent)))).any(0)
        if not cramped.any():
            break
        strength[cramped] *= 0.9
    for j in np.flatnonzero(strength < 1).tolist():
        joint[names[j]] = replace(
            joint[names[j]], mean=joint[names[j]].mean.times(strength[j]), deviation=float(left[j])
        )
    np.fill_diagonal(residual, 1)
    family = Family()
    if config.method == "copula" and len(names) > 1:
        plain = config.family == "auto" and (imposed.any() or max(share.max() for share in shares) > MAX_TIED_SHARE)
        family = fit_family(
            _uniforms(trend.residuals), "gaussian" if plain else config.family, np.random.default_rng(0)
        )
    if imposed.any() and not family.is_elliptical:
        raise InputError(
            f"correlations: family {family.name} has one parameter for all pairs. Use gaussian or student_t."
        )
    return RankCorrelation(joint, shares, observed, target, imposed, explained, residual.clip(-1, 1), family)


def repair(ranks: RankCorrelation) -> Repaired:
    return Repaired(ranks, repair_keeping(ranks.residual, ranks.imposed))


def repair_keeping(matrix: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """A near correlation matrix in which the other entries give way before those marked `kept` do."""
    repaired = nearest_correlation(matrix) if len(matrix) else matrix
    for _ in range(IMPOSING_ROUNDS if kept.any() else 0):
        repaired = nearest_correlation(np.where(kept, matrix, repaired))
    return repaired


def _uniforms(residuals: np.ndarray) -> np.ndarray:
    """Ranks of the rows that have every measure; if those are few, of all rows with noise for what they lack."""
    complete = ~np.isnan(residuals).any(1)
    noise = np.random.default_rng(0).normal(size=residuals.shape)
    rows = residuals[complete] if complete.mean() > 0.2 else np.where(np.isnan(residuals), noise, residuals)
    return (rows.argsort(0).argsort(0) + 0.5) / len(rows)
