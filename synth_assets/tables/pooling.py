"""Levels that too few units hold are pooled as "(other)" or, failing that, spread over the common levels."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth_assets.tables.encoding import decode_column, encode_column
from synth_assets.tables.schema import OTHER, Column, Level, Table, is_text, plain


def pool(
    array: pa.Array, column: Column, units: np.ndarray, min_group: int
) -> tuple[pa.Array, Column, tuple[Level, ...]]:
    """A label's values and column with no level of fewer than `min_group` units, and the levels that went.

    `column.levels` holds every level on entry.
    """
    codes = encode_column(array, column)
    held = ~np.isnan(codes)
    found = codes[held].astype(np.int64)
    common = units_per_level(found, units[held], len(column.levels)) >= min_group
    kept = [level for level, keep in zip(column.levels, common, strict=True) if keep]
    rare = tuple(level for level, keep in zip(column.levels, common, strict=True) if not keep)
    target = np.cumsum(common) - 1.0
    if is_text(plain(array[:0]).type) and (OTHER in kept or len(np.unique(units[held][~common[found]])) >= min_group):
        kept += [] if OTHER in kept else [OTHER]
        target[~common] = kept.index(OTHER)
    else:
        target[~common] = _spread(target[found[common[found]]], len(rare))
    codes[held] = target[found]
    column = replace(column, levels=tuple(kept))
    return decode_column(codes, column), column, rare


def pool_unknown(table: Table) -> Table:
    """A conformed table, such as a holdout, with the levels that its schema lacks treated as rare ones were."""
    rows = table.rows
    for column in table.schema.columns:
        if column.is_label and column.name in rows.column_names:
            codes = encode_column(rows[column.name], column)
            unknown = codes < 0
            if unknown.any():
                pooled = OTHER in column.levels
                codes[unknown] = (
                    column.levels.index(OTHER) if pooled else _spread(codes[codes >= 0], int(unknown.sum()))
                )
                rows = rows.set_column(rows.column_names.index(column.name), column.name, decode_column(codes, column))
    return replace(table, rows=rows)


def levels_of(array: pa.Array) -> tuple[Level, ...]:
    """The values that occur: in a categorical's own order if it has one, else sorted."""
    if pa.types.is_dictionary(array.type) and array.type.ordered:
        return tuple(array.dictionary.take(pc.unique(array.indices).drop_null().sort()).to_pylist())
    return tuple(pc.unique(plain(array)).drop_null().sort().to_pylist())


def units_per_level(codes: np.ndarray, units: np.ndarray, levels: int) -> np.ndarray:
    if (np.diff(units) > 0).all():  # every row is its own unit
        return np.bincount(codes, minlength=levels)
    return np.bincount(np.unique(units * levels + codes) % levels, minlength=levels)


def _spread(common: np.ndarray, count: int) -> np.ndarray:
    """Common levels in proportion to their rows; null if there are none. Fitting ignores the user's seed."""
    return np.random.default_rng(0).choice(common, count) if len(common) else np.full(count, np.nan)
