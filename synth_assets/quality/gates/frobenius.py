"""The `frobenius` gate: pairs of columns go together as in the source, or as the config imposes."""

import numpy as np

from synth_assets.quality.comparison import Comparison
from synth_assets.quality.departures import Departures, each, of_pairs
from synth_assets.quality.samples import MIN_ROWS
from synth_assets.quality.statistics.noise import deviates
from synth_assets.quality.statistics.ranks import frobenius_noise, spearman_variance
from synth_assets.quality.statistics.variation import binned, joint_shares, total_variation

TOLERANCE = 0.05  # per column, for the norm
PAIR_FACTOR = 2  # one pair may be this many tolerances out: the norm alone lets a wide table lose a whole correlation
ADVICE = "Use `method: chain` with `predictors: all`, or declare the rule that ties the columns."


def measure(both: Comparison, risk: float, tolerance: float = TOLERANCE) -> list[Departures]:
    return [*_correlations(both, risk / 4, tolerance), _label_pairs(both, risk / 4, PAIR_FACTOR * tolerance)]


def _correlations(both: Comparison, risk: float, tolerance: float) -> list[Departures]:
    if len(both.layout.measures) < 2:
        return []
    real, synthetic, names = both.real, both.synthetic, of_pairs(both.layout.measures)
    real_rows, synthetic_rows = real.shared_rows, synthetic.shared_rows
    compared = both.pairs & (real_rows >= both.least) & (synthetic_rows >= MIN_ROWS)
    n, m = real.per_pair(real_rows), synthetic.per_pair(synthetic_rows)
    # As for means: the variance of both samples together, or a side's own if that is larger.
    size = min(len(real), len(synthetic))
    joint = spearman_variance(np.vstack([real.values[:size], synthetic.values[:size]]))
    own = spearman_variance(synthetic.values[:size])
    variances = np.maximum(joint, spearman_variance(real.values)) / n + np.maximum(joint, own) / m
    gaps = np.where(compared, np.abs(real.correlation - synthetic.correlation), np.nan)
    above = np.triu(np.ones_like(compared), 1)
    return [
        Departures(
            "frobenius",
            "Distance between the Spearman matrices",
            np.sqrt(np.nansum(gaps**2)) if compared.any() else np.nan,
            tolerance * compared.any(axis=0).sum(),
            frobenius_noise(np.where(compared, variances, np.nan), real.correlation, risk),
            ADVICE,
        ),
        Departures(
            "worst_pair",
            "Gap in Spearman correlation",
            np.where(above, gaps, np.nan),
            PAIR_FACTOR * tolerance,
            deviates(each(risk, compared & above)) * np.sqrt(variances),
            ADVICE,
            names,
            real.correlation,
            synthetic.correlation,
        ),
        Departures(
            "imposed",
            "Gap from the imposed correlation",
            np.where(above, np.abs(both.imposed - synthetic.correlation), np.nan),
            tolerance,
            deviates(each(risk, ~np.isnan(both.imposed) & above)) * np.sqrt(np.maximum(joint, own) / m),
            "Ties, or the columns' other correlations, do not allow it: ask for less under `correlations`.",
            names,
            both.imposed,
            synthetic.correlation,
        ),
    ]


def _label_pairs(both: Comparison, risk: float, tolerance: float) -> Departures:
    """Labels have no ranks, so their joint tables are compared."""
    labels = binned(both.real.labels, both.synthetic.labels)
    n, m = both.label_rows
    count = len(both.layout.labels)
    distances, noise = np.full((2, count, count), np.nan)
    for j in range(1, count):
        real, synthetic = (joint_shares(codes[:, j], codes[:, :j]) for codes in labels)
        sizes = np.minimum(n[:j], n[j]), np.minimum(m[:j], m[j])
        distances[:j, j], noise[:j, j] = total_variation(real, synthetic, *sizes, 2 * risk / (count * (count - 1)))
    noise += np.add.outer(both.layout.borderline, both.layout.borderline)
    title = "Total variation of pairs of levels"
    return Departures("label_pairs", title, distances, tolerance, noise, ADVICE, of_pairs(both.layout.labels))
