"""The `tail` gate: pairs of measures are extreme together as often as in the source."""

import numpy as np

from synth_assets.quality.comparison import Comparison
from synth_assets.quality.departures import Departures, each, of_pairs
from synth_assets.quality.statistics.coexceedance import coexceedance, coexceedance_noise
from synth_assets.quality.statistics.noise import pooled

TOLERANCE = 0.1
ADVICE = "Use `method: chain`, or `family: auto` with the copula: a Gaussian copula has no joint extremes."


def measure(both: Comparison, risk: float, tolerance: float = TOLERANCE) -> list[Departures]:
    return [_tail(both, side, sign, risk / 2, tolerance) for side, sign in (("upper", 1), ("lower", -1))]


def _tail(both: Comparison, side: str, sign: int, risk: float, tolerance: float) -> Departures:
    (real, real_rows), (synthetic, synthetic_rows) = (
        coexceedance(sign * s.values) for s in (both.real, both.synthetic)
    )
    compared = np.triu(both.pairs) & (real_rows >= both.layout.min_group) & (synthetic_rows >= 1)
    n, m = both.real.per_pair(real_rows), both.synthetic.per_pair(synthetic_rows)
    return Departures(
        f"{side}_tail",
        f"Gap in {side} co-exceedance",
        np.where(compared, np.abs(real - synthetic), np.nan),
        tolerance,
        coexceedance_noise(pooled(real, synthetic, n, m), n, m, each(risk, compared)),
        ADVICE,
        of_pairs(both.layout.measures),
        real,
        synthetic,
    )
