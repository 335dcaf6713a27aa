"""Fits a copula family's parameter, and chooses among the families by held-out likelihood."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from synth_assets.model.copulas.families import Family
from synth_assets.model.copulas.repair import nearest_correlation

MAX_VALUES = 60_000  # in the sample: enough to fix one parameter well
MIN_ROWS = 50  # below this, halves of the sample cannot tell families apart
ROWS_PER_COLUMN = 10  # the least that a wide table is sampled at, to estimate its matrix
PARTNERS = 20  # rows that each row is compared with for Kendall's τ, which adds a ninth to its variance
FREEDOM = (2.0, 60.0)
TAU = (0.001, 0.98)
TAU_TOLERANCE = 0.05  # how far a pair's τ may lie from the single τ of an Archimedean family
CLEAR_GAIN = 0.002  # over the Gaussian, in log-likelihood per value, and at least...
CLEAR_ERRORS = 2.5  # ...this many standard errors: about 3% false alarms over five rivals


def fit_family(u: np.ndarray, name: str, rng: np.random.Generator) -> Family:
    """The family `name`, or for "auto" the best one, for an (n, d) array of which only each column's order counts.

    Clayton and Gumbel come in whichever form, plain or survival, fits better.
    """
    if name == "gaussian" or u.shape[1] < 2:
        return Family()
    sample = _sample(u, rng)
    rivals = [("student_t", False), *((each, survival) for each in ("clayton", "gumbel") for survival in (False, True))]
    if name != "auto":
        fits = [_fit(sample, *rival) for rival in rivals if rival[0] == name]
        return max(fits, key=lambda fit: fit[0].log_density(sample, fit[1]).sum())[0]
    if len(sample) < MIN_ROWS:
        return Family()

    pairs = kendall(sample)[np.triu_indices(u.shape[1], 1)]
    tolerance = TAU_TOLERANCE + 2 / np.sqrt(len(sample))  # three standard errors of τ
    if np.ptp(pairs) > 2 * tolerance:
        rivals = rivals[:1]
    train, held_out = (_pseudo_observations(half) for half in np.array_split(sample, 2))
    gaussian = Family().log_density(held_out, _factor(np.corrcoef(ndtri(train).T)))
    gains = {}
    for rival in rivals:
        family, factor = _fit(train, *rival)
        gain = family.log_density(held_out, factor) - gaussian
        if gain.mean() > max(CLEAR_GAIN * u.shape[1], CLEAR_ERRORS * gain.std() / np.sqrt(len(gain))):
            gains[rival] = gain.mean()
    for rival in sorted(gains, key=gains.__getitem__, reverse=True):
        family = _fit(sample, *rival)[0]
        if family.is_elliptical or np.abs(pairs - _tau(family)).max() <= tolerance:
            return family
    return Family()


def kendall(u: np.ndarray) -> np.ndarray:
    """Kendall's τ matrix of untied rows in random order, as an incomplete U-statistic (Blom 1976)."""
    shifts = range(1, min(PARTNERS, len(u) - 1) + 1)
    signs = (np.sign(u - np.roll(u, shift, axis=0)) for shift in shifts)
    return sum((sign.T @ sign for sign in signs), np.zeros((u.shape[1],) * 2)) / max(len(shifts) * len(u), 1)


def _sample(u: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Pseudo-observations of a bounded sample, with ties broken at random."""
    complete = ~np.isnan(u).any(axis=1)
    rows = np.flatnonzero(complete) if complete.sum() >= ROWS_PER_COLUMN * u.shape[1] else np.arange(len(u))
    sample = u[rng.permutation(rows)[: max(MAX_VALUES // u.shape[1], ROWS_PER_COLUMN * u.shape[1])]].astype(float)
    for column in sample.T:
        null = np.isnan(column)
        column[null] = 0 if null.all() else rng.choice(column[~null], null.sum())
        column[:] = np.unique(column, return_inverse=True)[1] + rng.random(len(column))
    return _pseudo_observations(sample)


def _pseudo_observations(values: np.ndarray) -> np.ndarray:
    return (values.argsort(axis=0).argsort(axis=0) + 1) / (len(values) + 1)


def _factor(correlation: np.ndarray) -> np.ndarray:
    return np.linalg.cholesky(nearest_correlation(correlation))


def _tau(family: Family) -> float:
    theta = family.parameter
    return theta / (theta + 2) if family.name == "clayton" else 1 - 1 / theta


def _fit(u: np.ndarray, name: str, survival: bool) -> tuple[Family, np.ndarray]:
    """The most likely parameter, and the Cholesky factor that goes with it."""
    if name == "student_t":
        factor = _factor(np.sin(np.pi / 2 * kendall(u)))  # true of every elliptical copula, unlike Spearman's formula
        return _most_likely(lambda x: Family(name, False, 1 / x), (1 / FREEDOM[1], 1 / FREEDOM[0]), u, factor), factor
    factor = np.eye(u.shape[1])

    def with_tau(tau: float) -> Family:
        return Family(name, survival, (2 * tau if name == "clayton" else 1) / (1 - tau))

    return _most_likely(with_tau, TAU, u, factor), factor


def _most_likely(
    family: Callable[[float], Family], bounds: tuple[float, float], u: np.ndarray, factor: np.ndarray
) -> Family:
    from scipy.optimize import minimize_scalar

    best = minimize_scalar(lambda x: -family(x).log_density(u, factor).sum(), bounds=bounds, options={"xatol": 2e-3})
    return family(round(float(best.x), 4))
