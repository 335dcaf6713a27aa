"""Whole rows as points, so that "the closest record" has a meaning."""

from dataclasses import dataclass

import numpy as np

from synth_assets.quality.samples import Sample

# Few enough knots that real values do not land evenly spaced, which no other sample would.
KNOTS = np.linspace(0, 1, 21)
NULL = -0.5  # half a range from the lowest value
QUERIES = 2000  # rows whose closest records are sought
SEARCHED_ROWS = 100_000  # real rows among which they are sought
LABEL_STEP = 0.35  # two levels are then, on average, about as far apart as two random values of a measure


@dataclass(frozen=True)
class RecordSpace:
    """Measures and coordinates run from 0 to 1 by their real quantiles. A label is the binary digits of its level."""

    knots: list[np.ndarray]
    levels: list[int]

    def embed(self, sample: Sample) -> np.ndarray:
        parts = []
        for column, knots in zip(sample.numbers.T, self.knots, strict=True):
            distinct, which = np.unique(knots, return_inverse=True)
            shares = np.bincount(which, KNOTS) / np.bincount(which)
            parts.append(np.where(np.isnan(column), NULL, np.interp(column, distinct, shares)))
        for column, levels in zip(sample.labels.T, self.levels, strict=True):
            parts += [LABEL_STEP * (column >> digit & 1) for digit in range((levels - 1).bit_length())]
        return np.column_stack(parts or [np.zeros(len(sample))])


def fit_record_space(real: Sample, levels: list[int]) -> RecordSpace:
    held = (column[~np.isnan(column)] for column in real.numbers.T)
    return RecordSpace([np.quantile(values if len(values) else 0.0, KNOTS) for values in held], levels)
