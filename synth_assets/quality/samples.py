"""Rows as the gates see them: arrays, treated alike whether real or synthetic, that know how much they can tell."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from synth_assets.model.copulas.correlation import spearman
from synth_assets.model.groups import count_units, has_group
from synth_assets.model.marginals.marginal import protected_ends
from synth_assets.quality.derived import derived_measures, positions
from synth_assets.quality.statistics.noise import crowding, independent_rows, likeness
from synth_assets.quality.statistics.ranks import shared_rows
from synth_assets.tables.encoding import encode, units
from synth_assets.tables.geometry import coordinates
from synth_assets.tables.pooling import pool_unknown
from synth_assets.tables.schema import OTHER, Schema, Table

MIN_ROWS = 10  # no mean or correlation of fewer rows is compared: its noise has no usable law
MOST_SPREAD = 0.9


@dataclass(frozen=True)
class Sample:
    """Rows in random order, so that any head is a uniform sample."""

    values: np.ndarray  # (rows, measures), within the source's protected ends; NaN is null
    labels: np.ndarray  # (rows, labels) of level numbers; null is one past the last level
    axes: np.ndarray  # (rows, 0, 2 or 4): x and y of the location, then of the destination, in the source's CRS
    points: np.ndarray  # (rows, 0, 2 or 3) in metres; NaN for a row with no location
    units: np.ndarray  # numbered from 0, without gaps
    rows: np.ndarray  # each row's number in its table

    def __len__(self) -> int:
        return len(self.units)

    def take(self, rows: np.ndarray | slice) -> Sample:
        renumbered = np.unique(self.units[rows], return_inverse=True)[1]
        return Sample(
            self.values[rows], self.labels[rows], self.axes[rows], self.points[rows], renumbered, self.rows[rows]
        )

    def head(self, rows: int) -> Sample:
        return self if rows >= len(self) else self.take(slice(rows))

    @property
    def numbers(self) -> np.ndarray:
        return np.hstack([self.values, self.axes])

    @property
    def columns(self) -> np.ndarray:
        return np.hstack([self.values, self.axes, self.labels])

    @property
    def independent_labels(self) -> np.ndarray:
        return np.random.default_rng(0).permuted(self.labels, axis=0)

    @cached_property
    def located(self) -> Sample:
        placed = np.isfinite(self.points).all(axis=1) & bool(self.points.shape[1])
        return self if placed.all() else self.take(placed)

    @cached_property
    def crowding(self) -> float:
        return crowding(self.units)

    @cached_property
    def likeness(self) -> np.ndarray:
        return likeness(self.values, self.units, ordered=True)

    @cached_property
    def design_effects(self) -> np.ndarray:
        """For each measure, how many rows tell as much as one independent row would."""
        return 1 + (self.crowding - 1) * self.likeness

    def independent_rows(self, columns: np.ndarray, *, ordered: bool = False) -> np.ndarray:
        return independent_rows(columns, self.units, ordered=ordered)

    def per_pair(self, rows: np.ndarray) -> np.ndarray:
        """Counts of rows for each pair of measures, as counts of independent rows."""
        return np.maximum(rows / np.maximum.outer(self.design_effects, self.design_effects), 1)

    @cached_property
    def shared_rows(self) -> np.ndarray:
        return shared_rows(self.values)

    @cached_property
    def correlation(self) -> np.ndarray:
        return spearman(self.values)


@dataclass(frozen=True)
class Layout:
    """What the columns of a sample are."""

    schema: Schema
    measures: tuple[str, ...]
    low: np.ndarray  # the measures' protected ends; NaN for one that too few units hold
    high: np.ndarray
    min_group: int
    spread: np.ndarray  # for each label, about what share of the source was dealt from rare levels to common ones
    borderline: np.ndarray  # for each label, the share of the source in levels that only just escaped pooling

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.schema.columns if column.is_label)

    @cached_property
    def levels(self) -> list[int]:
        """How many each label has, null included."""
        return [len(self.schema[name].levels) + 1 for name in self.labels]

    def sample(self, table: Table) -> Sample:
        table = pool_unknown(table)
        columns = encode(table.rows, self.schema) | derived_measures(table)
        labels = [np.nan_to_num(columns[name], nan=k - 1) for name, k in zip(self.labels, self.levels, strict=True)]
        places = [place for place in (self.schema.location, self.schema.destination) if place]
        keys = units(table)
        sample = Sample(
            _matrix([columns[name] for name in self.measures], len(table)).clip(self.low, self.high),
            _matrix(labels, len(table)).astype(np.int64),
            _matrix([axis for place in places for axis in coordinates(table.rows, self.schema, place)], len(table)),
            positions(table, places[0]) if places else np.empty((len(table), 0)),
            keys if keys.any() else np.arange(len(table)),  # one placeholder in every row names no unit
            np.arange(len(table)),
        )
        return sample.take(np.random.default_rng(0).permutation(len(table)))


def fit_layout(real: Table, min_group: int, *, shapes: bool = True) -> Layout:
    """Without `shapes`, which under `at` are the user's own, their measures are left out."""
    encoded, keys = encode(real.rows, real.schema), units(real)
    columns = {name: values for name, values in encoded.items() if real.schema[name].role == "measure"}
    columns |= derived_measures(real, shapes=shapes)
    low, high = np.full((2, len(columns)), np.nan)
    for j, values in enumerate(columns.values()):
        if has_group(keys[np.isfinite(values)], min_group):
            low[j], high[j] = protected_ends(values, keys, min_group)
    labels = [column for column in real.schema.columns if column.is_label]
    rare = np.array([0 if OTHER in c.levels else len(real.rare_levels.get(c.name, ())) for c in labels])
    spread = np.minimum(rare * min_group / 2 / (keys.max() + 1), MOST_SPREAD)
    borderline = np.array(
        [_borderline(encoded[c.name], keys, min_group) * bool(real.rare_levels.get(c.name)) for c in labels]
    )
    return Layout(real.schema, tuple(columns), low, high, min_group, spread, borderline)


def _borderline(codes: np.ndarray, keys: np.ndarray, min_group: int) -> float:
    """Levels are kept for being common in this very sample, so any other has fewer rows in them: by this share.

    That is Good's (1953) estimate, summed over all counts from `min_group` up.
    """
    held = codes >= 0
    levels = codes[held].astype(np.int64)
    return float((count_units(levels, keys[held], 0)[levels] == min_group).sum() / len(codes))


def first_half(keys: np.ndarray) -> np.ndarray:
    """Marks half of the units, chosen at random, with all their rows."""
    return np.random.default_rng(0).permutation(keys.max() + 1)[keys] % 2 == 0


def _matrix(columns: list[np.ndarray], rows: int) -> np.ndarray:
    return np.reshape(columns, (len(columns), rows)).T
