"""The `ks` gate: each column, taken alone, is distributed as in the source."""

import numpy as np

from synth_assets.quality.comparison import Comparison
from synth_assets.quality.departures import Departures, each, of_columns
from synth_assets.quality.statistics.kolmogorov import ks_distance, ks_noise
from synth_assets.quality.statistics.noise import pooled, share_noise
from synth_assets.quality.statistics.variation import level_shares, total_variation

TOLERANCE = 0.05
ADVICE = "Check the column's role with `synth-assets init`, and whether a rule derives it from others."


def measure(both: Comparison, risk: float, tolerance: float = TOLERANCE) -> list[Departures]:
    return [part(both, risk / 3, tolerance) for part in (_distances, _variations, _null_shares)]


def _number_names(both: Comparison) -> list[str]:
    schema = both.layout.schema
    places = [place for place in (schema.location, schema.destination) if place]
    return [*both.layout.measures, *(name for place in places for name in (place.x or "(x)", place.y or "(y)"))]


def _distances(both: Comparison, risk: float, tolerance: float) -> Departures:
    samples = both.real, both.synthetic
    real, synthetic = columns = [sample.numbers for sample in samples]
    distances = np.array([ks_distance(a, b) for a, b in zip(real.T, synthetic.T, strict=True)])
    if both.config.at and both.layout.schema.location:  # the points are the user's own
        distances[len(both.layout.measures) :][:2] = np.nan
    n, m = (
        np.maximum(sample.independent_rows(values, ordered=True) * (~np.isnan(values)).mean(axis=0), 1)
        for sample, values in zip(samples, columns, strict=True)
    )
    noise = ks_noise(n, m, each(risk, ~np.isnan(distances)))
    return Departures("ks", "KS distance", distances, tolerance, noise, ADVICE, of_columns(_number_names(both)))


def _variations(both: Comparison, risk: float, tolerance: float) -> Departures:
    samples, levels = (both.real, both.synthetic), both.layout.levels
    n, m = both.label_rows
    distances, noise = np.empty((2, len(levels)))
    for j, count in enumerate(levels):
        real, synthetic = (level_shares(sample.labels[:, j], count) for sample in samples)
        distances[j], noise[j] = total_variation(real, synthetic, n[j], m[j], risk / len(levels))
    noise += both.layout.borderline
    names = of_columns(both.layout.labels)
    return Departures("total_variation", "Total variation of levels", distances, tolerance, noise, ADVICE, names)


def _null_shares(both: Comparison, risk: float, tolerance: float) -> Departures:
    samples, null_level = (both.real, both.synthetic), np.subtract(both.layout.levels, 1)
    nulls = [np.hstack([np.isnan(sample.numbers), sample.labels == null_level]) for sample in samples]
    n, m = (sample.independent_rows(null) for sample, null in zip(samples, nulls, strict=True))
    real, synthetic = (null.mean(axis=0) for null in nulls)
    compared = real + synthetic > 0
    return Departures(
        "null_share",
        "Gap in the share of nulls",
        np.where(compared, np.abs(real - synthetic), np.nan),
        tolerance,
        share_noise(pooled(real, synthetic, n, m), n, m, each(risk, compared)),
        "Check that both tables spell missing values alike.",
        of_columns([*_number_names(both), *both.layout.labels]),
        real,
        synthetic,
    )
