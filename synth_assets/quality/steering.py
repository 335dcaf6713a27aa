"""The real rows that a steered sample should resemble, so that gates compare like with like."""

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import rankdata

from synth_assets.config import Config
from synth_assets.model.steering.where import parse_where
from synth_assets.quality.derived import positions
from synth_assets.space.moran import TIE_BREAK
from synth_assets.tables.encoding import encode
from synth_assets.tables.geometry import coordinates
from synth_assets.tables.ingest import conform_batches
from synth_assets.tables.schema import Table

DISTINCT = 0.85  # of the matches to `at` features: with more repeats, dropping them would thin the crowded places
GAP = 100  # between two levels, or a value and null: far more than across the map, so that matches are of one class


def is_steered(config: Config) -> bool:
    return bool(config.where or config.mix or config.at)


def reference_rows(real: Table, sample: Table, config: Config) -> np.ndarray:
    """Row numbers of `real`, each at most once. `sample` is of the synthetic rows, in random order."""
    rows = np.arange(len(real))
    if config.within and real.schema.location:
        from synth_assets.space.boundary import load_boundary

        x, y = coordinates(real.rows, real.schema)
        rows = rows[np.isnan(x) | load_boundary(config.within, real.schema.location.crs).contains(x, y)]
    if not is_steered(config):
        return rows
    known, drawn = encode(real.rows, real.schema), encode(sample.rows, real.schema)
    if config.where:
        where = parse_where(config.where, real.schema)
        rows = rows[where.holds(known | where.places_of(real.rows, real.schema))[rows]]
    if config.mix:
        held, wanted = (np.column_stack([columns[name] for name in config.mix]) for columns in (known, drawn))
        rows = rows[_thinned(held[rows], wanted)]
    if config.at and len(rows):
        given = next(conform_batches(config.at, real.schema, partial=True)).column_names
        features = _features([real, sample], [known, drawn], given)
        rows = rows[_matched(features[rows], features[len(real) :])]
    return rows


def _thinned(known: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """Marks as many known rows as can have the synthetic shares of each combination of levels."""
    combination = np.unique(np.nan_to_num(np.vstack([known, drawn]), nan=-1), axis=0, return_inverse=True)[1]
    held, wanted = (np.bincount(part, minlength=combination.max() + 1) for part in np.split(combination, [len(known)]))
    ratio = np.where(held > 0, wanted / np.maximum(held, 1), 0)
    return np.random.default_rng(0).random(len(known)) * ratio.max() < ratio[combination[: len(known)]]


def _features(tables: list[Table], encoded: list[dict[str, np.ndarray]], given: list[str]) -> np.ndarray:
    """The place and the given columns, for the rows of each table in turn, on one scale."""
    schema = tables[0].schema
    parts = [np.vstack([positions(table, schema.location) for table in tables])] if schema.location else []
    parts = [part / (np.nanstd(part, axis=0).max() or 1) for part in parts]
    for column in schema.columns:
        if column.is_modelled and column.name in given:
            values = np.concatenate([columns[column.name] for columns in encoded])
            scaled = values * GAP if column.is_label else rankdata(values, nan_policy="omit") / len(values)
            parts.append(scaled)
    features = np.nan_to_num(np.column_stack(parts), nan=-GAP)
    return features + np.random.default_rng(0).normal(0, TIE_BREAK, features.shape)  # rows at one site take turns


def _matched(known: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """The real rows nearest to the first so many synthetic ones."""
    drawn = drawn[: len(known)]
    nearest = KDTree(known).query(drawn)[1]
    first = np.zeros(len(nearest), bool)
    first[np.unique(nearest, return_index=True)[1]] = True
    enough = np.flatnonzero(first.cumsum() >= DISTINCT * np.arange(1, len(first) + 1))[-1] + 1
    return np.unique(nearest[:enough])
