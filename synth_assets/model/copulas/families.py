"""Copula families in any dimension: densities, tail coefficients and draws."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numba import njit
from scipy.special import chdtri, gammaln, logsumexp, ndtri, ndtri_exp, stdtr, stdtrit

from synth_assets.model.sampling.noise import white_noise

BLOCK = 1024  # rows that are mixed at once: a few dozen columns of them stay in cache
DROPPED_BITS = 17  # of a float32 in a table's index, leaving 64 entries per doubling and an error below 1e-4


@dataclass(frozen=True)
class Family:
    name: str = "gaussian"  # or student_t, clayton, gumbel
    survival: bool = False  # mirrored, so that the other tail is the dependent one
    parameter: float = 0.0  # Student-t's degrees of freedom, or an Archimedean θ

    @property
    def is_elliptical(self) -> bool:
        """Whether it takes a correlation matrix. The others give every pair the same dependence."""
        return self.name in ("gaussian", "student_t")

    def tail_coefficients(self, correlation: float = 0.0) -> tuple[float, float]:
        """The limits of P(both extreme | one extreme) in the lower and the upper tail of a pair."""
        theta = self.parameter
        if self.name == "gaussian":
            return 0.0, 0.0
        if self.name == "student_t":
            both = float(2 * stdtr(theta + 1, -np.sqrt((theta + 1) * (1 - correlation) / (1 + correlation))))
            return both, both
        lower, upper = (2 ** (-1 / theta), 0.0) if self.name == "clayton" else (0.0, 2 - 2 ** (1 / theta))
        return (upper, lower) if self.survival else (lower, upper)

    def calibrate(self, latent: np.ndarray) -> np.ndarray:
        """The correlations that give this family the Spearman matrix of a Gaussian copula with `latent`. Repair it."""
        if self.name != "student_t":
            return latent
        # Spearman's ρ of a normal variance mixture is 6/π·E[asin(r·V/√((V + V′)(V + V″)))], over independent V.
        variance = 1 / chdtri(self.parameter, (np.arange(48) + 0.5) / 48)
        share = np.sqrt(variance[:, None] / (variance[:, None] + variance))
        damping = (share[:, :, None] * share[:, None, :]).ravel()
        grid = np.sin(np.linspace(0, np.pi / 2, 33))
        angles = np.array([np.arcsin(r * damping).mean() for r in grid])
        return np.sign(latent) * np.interp(np.abs(latent), 2 * np.sin(angles / angles[-1] * np.pi / 6), grid)

    def log_density(self, u: np.ndarray, factor: np.ndarray) -> np.ndarray:
        """At each row of an (n, d) array strictly between 0 and 1. `factor` is as for `draw`."""
        if self.is_elliptical:
            return _elliptical_log_density(u, factor, self.parameter if self.name == "student_t" else None)
        log_u = np.log1p(-u) if self.survival else np.log(u)
        return (_clayton_log_density if self.name == "clayton" else _gumbel_log_density)(log_u, self.parameter)

    def draw(self, factor: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
        """A float32 (d, n) array with standard normal margins.

        `factor` is the lower Cholesky factor of the correlation matrix. Archimedean families use only its size.
        """
        if not self.is_elliptical:
            scores = _archimedean_exponentials(self, len(factor), n, rng)
            _to_normal_scores(scores, np.ones(n, np.float32), _normal_scores_of_exponentials())
            return -scores if self.survival else scores
        scores = np.stack([white_noise(n, rng) for _ in factor])
        correlate(scores, np.ascontiguousarray(factor, np.float32))
        if self.name == "student_t":
            half = self.parameter / 2
            scale = np.sqrt(np.float32(half) / rng.standard_gamma(half, n).astype(np.float32))
            _to_normal_scores(scores, scale, _normal_scores_of_t(self.parameter))
        return scores


def _elliptical_log_density(u: np.ndarray, factor: np.ndarray, freedom: float | None) -> np.ndarray:
    if freedom is None:
        x = ndtri(u)
    else:
        distinct, position = np.unique(u, return_inverse=True)  # columns of ranks share their values
        x = stdtrit(freedom, distinct)[position]
    distance = ((x @ np.linalg.inv(factor).T) ** 2).sum(axis=1)
    volume = np.log(factor.diagonal()).sum()
    if freedom is None:
        return ((x**2).sum(axis=1) - distance) / 2 - volume
    d = len(factor)
    constant = gammaln((freedom + d) / 2) + (d - 1) * gammaln(freedom / 2) - d * gammaln((freedom + 1) / 2) - volume
    margins = (freedom + 1) / 2 * np.log1p(x**2 / freedom).sum(axis=1)
    return constant + margins - (freedom + d) / 2 * np.log1p(distance / freedom)


def _clayton_log_density(log_u: np.ndarray, theta: float) -> np.ndarray:
    d = log_u.shape[1]
    log_sum = logsumexp(-theta * log_u, axis=1)
    log_sum += np.log1p((1 - d) * np.exp(-log_sum))
    return np.log1p(theta * np.arange(d)).sum() - (1 + theta) * log_u.sum(axis=1) - (d + 1 / theta) * log_sum


def _gumbel_log_density(log_u: np.ndarray, theta: float) -> np.ndarray:
    """The generator exp(−t^α) has the dth derivative ±exp(−t^α)·t⁻ᵈ·Σ aₖ·t^(αk), with positive aₖ by recurrence."""
    d, alpha = log_u.shape[1], 1 / theta
    log_a = np.array([np.log(alpha)])
    with np.errstate(divide="ignore"):
        for order in range(1, d):
            kept = log_a + np.log(order - alpha * np.arange(1, order + 1))
            log_a = np.logaddexp(np.r_[kept, -np.inf], np.r_[-np.inf, log_a + np.log(alpha)])
    log_x = np.log(-log_u)
    log_t = logsumexp(theta * log_x, axis=1)
    polynomial = logsumexp(log_a + alpha * np.outer(log_t, np.arange(1, d + 1)), axis=1)
    inverses = (np.log(theta) + (theta - 1) * log_x - log_u).sum(axis=1)
    return polynomial - np.exp(alpha * log_t) - d * log_t + inverses


def _archimedean_exponentials(family: Family, d: int, n: int, rng: np.random.Generator) -> np.ndarray:
    """-log u, after Marshall and Olkin (1988): from exponentials over one frailty per row. In logs, for large θ."""
    alpha = 1 / float(family.parameter)
    log_e, e = np.log(rng.standard_exponential((d, n), np.float32) + np.float32(1e-30)), rng.standard_exponential(n)
    if family.name == "clayton":
        log_frailty = np.log(rng.standard_gamma(alpha + 1, n)) - e / alpha
        log_e -= log_frailty.astype(np.float32)
        return alpha * (np.maximum(log_e, 0) + np.log1p(np.exp(-np.abs(log_e))))  # logaddexp, which has no SIMD loop
    angle = np.pi * (1 - rng.random(n))  # Kanter's (1975) positive stable variable, to the power α
    frailty = np.sin(alpha * angle) ** alpha * (np.sin((1 - alpha) * angle) / e) ** (1 - alpha) / np.sin(angle)
    return np.exp(alpha * log_e) / frailty.astype(np.float32)


@njit(cache=True, nogil=True)
def correlate(scores: np.ndarray, factor: np.ndarray) -> None:
    """factor @ scores in place, in a fixed order of operations that no BLAS thread count can change."""
    total = np.empty(BLOCK, np.float32)
    for start in range(0, scores.shape[1], BLOCK):
        for i in range(len(factor) - 1, -1, -1):
            total[:] = 0
            for j in range(i + 1):
                weight, column = factor[i, j], scores[j, start : start + BLOCK]
                for row in range(len(column)):
                    total[row] += weight * column[row]
            column = scores[i, start : start + BLOCK]
            for row in range(len(column)):
                column[row] = total[row]


def _table_points() -> np.ndarray:
    """Every positive float32 whose low bits are zero: even steps in log x, to suit heavy tails."""
    bits = np.arange((1 << 31 - DROPPED_BITS) + 1, dtype=np.uint32) << DROPPED_BITS
    return np.minimum(bits, np.finfo(np.float32).max.view(np.uint32)).view(np.float32).astype(float)


@lru_cache(maxsize=32)
def _normal_scores_of_t(freedom: float) -> np.ndarray:
    return -ndtri(stdtr(freedom, -_table_points()).clip(1e-300)).astype(np.float32)


@cache
def _normal_scores_of_exponentials() -> np.ndarray:
    return ndtri_exp(-_table_points().clip(1e-45, 700)).astype(np.float32)


@njit(cache=True, nogil=True)
def _to_normal_scores(scores: np.ndarray, scale: np.ndarray, table: np.ndarray) -> None:
    for column in scores:
        for row in range(len(column)):
            x = np.float32(column[row] * scale[row])
            bits = np.float32(abs(x)).view(np.uint32)
            entry = np.uint32(bits >> DROPPED_BITS)
            between = np.float32(bits & ((1 << DROPPED_BITS) - 1)) * np.float32(0.5**DROPPED_BITS)
            score = table[entry] + between * (table[entry + 1] - table[entry])
            column[row] = score * np.copysign(np.float32(1), x)
