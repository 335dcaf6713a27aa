"""The `conditional` gate: measures have the source's means in each class, and on each side of each other's medians."""

from dataclasses import replace

import numpy as np

from synth_assets.quality.comparison import Comparison
from synth_assets.quality.departures import Departures, Subject, each
from synth_assets.quality.samples import MIN_ROWS, Sample
from synth_assets.quality.statistics.means import Members, gap_error, group_means, members_by_level
from synth_assets.quality.statistics.noise import deviates

TOLERANCE = 0.1  # standard deviations of the measure
ADVICE = "Use `method: chain` with `predictors: all`, or name the class as `class_column`."


def measure(both: Comparison, risk: float, tolerance: float = TOLERANCE) -> list[Departures]:
    layout = both.layout
    if not both.related.any():
        return []
    real = np.where(both.related, both.real.values, 0)
    medians = np.nanmedian(real, axis=0)
    # Rows at the median join whichever side is smaller, so that a flag splits into its two values.
    upwards = (real > medians).sum(axis=0) < (real < medians).sum(axis=0)
    cuts = np.where(upwards, np.nextafter(medians, -np.inf), medians)

    def members(sample: Sample) -> list[Members]:
        return [(sample.values > cuts).T, (sample.values <= cuts).T, members_by_level(sample.labels, layout.levels)]

    groups = [(name, f"is {side} its median") for side in ("above", "below") for name in layout.measures]
    for name in layout.labels:
        groups += [(name, f"is {level}") for level in (*layout.schema[name].levels, "null")]
    wanted = np.vstack([both.pairs, both.pairs, np.tile(both.related, (sum(layout.levels), 1))])

    def subject(group: int, j: int) -> Subject:
        column, condition = groups[group]
        return (layout.measures[j], column), f"{layout.measures[j]} where {column} {condition}"

    gaps = mean_gaps(both, [members(both.real), members(both.synthetic)], wanted, risk, tolerance)
    return [replace(gaps, subject=subject)]


def mean_gaps(
    both: Comparison, members: list[list[Members]], wanted: np.ndarray, risk: float, tolerance: float
) -> Departures:
    """For each group and measure that is `wanted`, the gap between the means, in the source's standard deviations."""
    centre, spread = np.zeros(len(both.varied)), np.ones(len(both.varied))
    known = both.real.values[:, both.varied]
    centre[both.varied], spread[both.varied] = np.nanmean(known, axis=0), np.nanstd(known, axis=0)
    real, synthetic = (
        group_means(groups, (sample.values - centre) / spread, sample.units, sample.likeness)
        for sample, groups in zip((both.real, both.synthetic), members, strict=True)
    )
    compared = wanted & (real.units >= both.least) & (synthetic.rows >= MIN_ROWS)
    return Departures(
        "conditional_mean",
        "Gap in a conditional mean, in standard deviations",
        np.where(compared, np.abs(real.mean - synthetic.mean), np.nan),
        tolerance,
        deviates(each(risk, compared)) * gap_error(real, synthetic),
        ADVICE,
        real=real.mean,
        synthetic=synthetic.mean,
    )
