"""The real table as SQL sees it: aggregates that may be published, and nothing else."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from synth_assets.config import Config
from synth_assets.errors import InputError
from synth_assets.model.groups import has_group
from synth_assets.quality.groups import publishable, round_step, round_to, rounded_counts, rounded_means, within_ends
from synth_assets.quality.sql.grid import Grid
from synth_assets.tables.encoding import encode_column, units
from synth_assets.tables.geometry import coordinates
from synth_assets.tables.schema import Column, Schema, Table

ALL_PAIRS = 45  # those of ten measures. A wider table gets its strongest, so that the scan's cost is linear in width
MAX_CLASSES = 32  # of a class column that the config does not name
UNITS = {"date": "days since 1970", "timestamp": "seconds since 1970", "time": "seconds since midnight"}


def class_column(schema: Schema, config: Config) -> Column | None:
    """The config's class column or, failing that, the first category with a few levels."""
    if config.class_column is not None and schema[config.class_column].is_label:
        return schema[config.class_column]
    return next((c for c in schema.columns if c.role == "category" and 1 < len(c.levels) <= MAX_CLASSES), None)


@dataclass(frozen=True)
class RealSide:
    """Private. Each method gives one source of the SQL models, in which a column goes by its position, from 1."""

    table: Table
    units: np.ndarray
    min_group: int
    measures: dict[int, np.ndarray]  # within their protected ends
    labels: dict[int, np.ndarray]
    level_names: dict[int, list[str]]

    def columns(self) -> pa.Table:
        positions = sorted(self.measures | self.labels)
        columns = [self.table.schema.columns[position - 1] for position in positions]
        moments = [self._moments(self.measures[p]) if p in self.measures else (np.nan, np.nan) for p in positions]
        means, sds = np.reshape(moments, (-1, 2)).T
        return _table(
            position=np.array(positions, np.int32),
            column_name=pa.array([column.name for column in columns], pa.string()),
            role=pa.array([column.role for column in columns], pa.string()),
            unit=pa.array([_unit(column) for column in columns], pa.string()),
            row_count=np.full(len(positions), len(self.table)),
            missing_share=np.array([self._missing_share((self.measures | self.labels)[p]) for p in positions]),
            mean=means,
            sd=sds,
        )

    def levels(self) -> pa.Table:
        counts = [np.empty(0, np.int64)]
        for position, codes in self.labels.items():
            held, size = codes >= 0, len(self.level_names[position])
            counts.append(rounded_counts(codes[held].astype(np.int64), self.units[held], size, self.min_group))
        return _table(
            position=np.array([p for p, names in self.level_names.items() for _ in names], np.int32),
            level=pa.array([name for names in self.level_names.values() for name in names], pa.string()),
            row_count=np.concatenate(counts),
        )

    def pairs(self) -> pa.Table:
        varying = {p: values for p, values in self.measures.items() if (values > np.fmin.reduce(values)).any()}
        scores = np.empty((len(varying), len(self.table)))
        for row, values in zip(scores, varying.values(), strict=True):
            row[:] = np.nan_to_num(values - np.nanmean(values))
            row /= np.linalg.norm(row)
        a, b = np.triu_indices(len(varying), 1)
        correlations = (scores @ scores.T)[a, b].round(3)
        strongest = np.sort(np.argsort(-np.abs(correlations), kind="stable")[: max(ALL_PAIRS, len(varying))])
        positions = np.array(list(varying), np.int32)
        chosen = [k for k in strongest if self._overlap(varying[positions[a[k]]], varying[positions[b[k]]])]
        return _table(
            pair=np.arange(1, len(chosen) + 1),
            position_a=positions[a[chosen]],
            position_b=positions[b[chosen]],
            correlation=correlations[chosen],
        )

    def by_label(self, column: Column | None, key: str) -> pa.Table:
        codes, names = np.full(len(self.table), np.nan), []
        if column is not None:
            if not column.is_label:
                raise InputError(
                    f"real_by() groups by a category or code, and the role of {column.name} is {column.role}."
                )
            position = self.table.schema.columns.index(column) + 1
            codes, names = self.labels[position], self.level_names[position]
        groups, summary = self._by_group(codes, len(names))
        return summary.add_column(0, key, pa.array(names, pa.string()).take(_column(groups).cast(pa.int64())))

    def by_cell(self, grid: Grid | None) -> pa.Table:
        if grid is None:
            grid, codes = Grid(1.0, 0, 0, 0, 0), np.full(len(self.table), np.nan)
        else:
            codes = grid.cells(*coordinates(self.table.rows, self.table.schema))
        cells, summary = self._by_group(codes, grid.size)
        figures = dict(zip(summary.column_names, summary.columns, strict=True))
        return _table(cell=_column(cells).cast(pa.int32()), **grid.edges(cells), **figures)

    def _by_group(self, codes: np.ndarray, size: int) -> tuple[np.ndarray, pa.Table]:
        """Codes and figures, per measure, of each group that may be shown and of the rest, whose code is NaN."""
        groups = np.where(codes >= 0, codes, size).astype(np.int64)  # rows with no group start the rest
        shown = publishable(groups, self.units, size + 1, self.min_group)
        kept = np.flatnonzero(shown[:size])
        groups, count = kept.searchsorted(np.where(shown[groups], groups, size)), len(kept) + 1
        rows = rounded_counts(groups, self.units, count, self.min_group)

        def part(position: int | None, means: np.ndarray) -> pa.Table:
            name = None if position is None else self.table.schema.columns[position - 1].name
            return _table(
                position=pa.repeat(pa.scalar(position, pa.int32()), count),
                column_name=pa.repeat(pa.scalar(name, pa.string()), count),
                row_count=rows,
                mean=means,
            )

        parts = [part(p, rounded_means(groups, self.units, v, count, self.min_group)) for p, v in self.measures.items()]
        parts = parts or [part(None, np.full(count, np.nan))]  # with no measures, the counts still need their rows
        return np.tile(np.append(kept, np.nan), len(parts)), pa.concat_tables(parts).combine_chunks()

    def _moments(self, values: np.ndarray) -> tuple[float, float]:
        mean = rounded_means(np.zeros(len(values), np.int64), self.units, values, 1, self.min_group)[0]
        sd = np.nan if np.isnan(mean) else np.nanstd(values)
        return mean, float(round_to(sd, round_step(sd / len(values)))) if sd > 0 else sd

    def _missing_share(self, values: np.ndarray) -> float:
        held, missing = rounded_counts(np.isnan(values).astype(np.int64), self.units, 2, self.min_group)
        return missing / (held + missing) if held else 1.0

    def _overlap(self, a: np.ndarray, b: np.ndarray) -> bool:
        return has_group(self.units[~np.isnan(a + b)], self.min_group)


def real_side(table: Table, level_names: dict[int, list[str]], min_group: int) -> RealSide:
    unit = units(table)
    measures, labels = {}, {}
    for position, column in enumerate(table.schema.columns, 1):
        if column.is_label:
            labels[position] = encode_column(table.rows[column.name], column)
        elif column.is_modelled:
            measures[position] = within_ends(encode_column(table.rows[column.name], column), unit, min_group)
    return RealSide(table, unit, min_group, measures, labels, level_names)


def _unit(column: Column) -> str | None:
    if column.is_label:
        return None
    if pa.types.is_duration(column.type):
        return "seconds"
    return f"above {column.origin}" if column.origin else UNITS.get(column.kind)


def _column(values: np.ndarray | pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    return pa.array(values, from_pandas=True) if isinstance(values, np.ndarray) else values  # NaN becomes null


def _table(**columns: np.ndarray | pa.Array | pa.ChunkedArray) -> pa.Table:
    return pa.table({name: _column(values) for name, values in columns.items()})
