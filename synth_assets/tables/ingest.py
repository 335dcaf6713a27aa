"""From a file or frame to a table whose columns have types and roles, and whose rare levels are gone."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from synth_assets.config import Config, Coordinates
from synth_assets.errors import InputError, suggestion
from synth_assets.tables.conforming import conform, conform_batches
from synth_assets.tables.encoding import decode_column, distinct_rows, encode_column, units
from synth_assets.tables.formats.source import Source
from synth_assets.tables.inference.kinds import kind_of, storable, type_columns, with_precision
from synth_assets.tables.inference.location import Draft, locate
from synth_assets.tables.inference.roles import with_role
from synth_assets.tables.inference.structure import GROUPS_OF_UNITS, with_structure
from synth_assets.tables.outlines import find_geometry, to_wkb
from synth_assets.tables.pooling import levels_of, pool
from synth_assets.tables.reading import Readable, open_source
from synth_assets.tables.sampling import uniform_sample, whole_sites, without_dominance
from synth_assets.tables.schema import TEMPORAL, Column, Schema, Table, is_text, plain
from synth_assets.tables.standins import with_stand_ins

__all__ = ["conform", "conform_batches", "ingest"]

MIN_DISTINCT_ROWS = 20


def ingest(source: Readable, config: Config) -> Table:
    opened = open_source(source, config)
    rows, source_rows = uniform_sample(opened.batches)
    if source_rows == 0 or rows.num_columns == 0:
        raise InputError("The table is empty: it has no rows.")
    table = _described(rows, opened, config)
    site, share = table.schema.site, len(table) / source_rows
    if share < 1:
        how = "a uniform sample"
        if site and table.schema.time:  # scattered rows would have neither the cadence nor the autocorrelation
            opened, how = open_source(source, config), f"those of a uniform sample of {site}"
            rows = whole_sites(opened.batches, rows.select([site]), share, GROUPS_OF_UNITS * config.privacy.min_group)
            table = _described(rows, opened, config)
        opened.notes.append(f"Of {source_rows:,} rows, {len(table):,} are used: {how}.")
    if table.schema.unit is None and _is_repeated(table):
        table = replace(table, schema=replace(table.schema, repeats=True))
        opened.notes.append("Most rows stand more than once. A row and its copies count as one unit.")
    thinned = without_dominance(table, config.privacy.min_group)
    if len(thinned) < len(table):
        opened.notes.append(f"Some rows are left out, so that no single {table.schema.unit} dominates the table.")
    return _protected(replace(thinned, source_rows=source_rows), config.privacy.min_group, opened.notes)


def _is_repeated(table: Table) -> bool:
    """Whether most distinct rows have copies, though some measure is too fine for chance to make them."""
    copies = np.bincount(distinct_rows(table))
    if len(copies) < MIN_DISTINCT_ROWS or np.median(copies) < 2:
        return False
    floats = [c.name for c in table.schema.columns if c.role in ("measure", "coordinate")]
    return sum(len(table.rows[name].unique()) > len(copies) / 2 for name in floats) > 1


def _described(rows: pa.Table, opened: Source, config: Config) -> Table:
    """The rows in their final types, with each column's role, the location and the structure."""
    notes = opened.notes
    _check_names(rows.column_names, config)
    arrays = {name: storable(rows[name]) for name in rows.column_names if config.columns.get(name) != "drop"}
    geometry, wkb, crs = _take_geometry(arrays, opened, config)
    arrays, columns, conventions = type_columns(arrays, opened, config)
    for name in [name for name, array in arrays.items() if name.startswith("Unnamed: ")]:
        if opened.untyped and arrays[name].null_count == len(arrays[name]):  # a delimiter at the end of each line
            del arrays[name], columns[name]
    if not columns and wkb is None:
        raise InputError("No column is left: every one is dropped.")

    draft = Draft(arrays if wkb is None else {**arrays, geometry: wkb}, columns, notes)
    schema = Schema((), geometry=geometry, decimal=conventions.decimal, day_first=conventions.day_first)
    schema = locate(draft, schema, crs, config)
    arrays, names = draft.arrays, list(columns)
    for name, column in columns.items():
        if not column.reason:
            override = config.columns.get(name, "category" if name == config.class_column else None)
            columns[name] = with_role(arrays[name], column, override, names, config.privacy.min_group)
    schema = with_structure(pa.table(arrays), replace(schema, columns=tuple(columns.values())), config, notes)
    return Table(pa.table(arrays), schema, rows.num_rows)


def _check_names(names: list[str], config: Config) -> None:
    used = [("site", config.site), ("time", config.time), ("privacy.unit", config.privacy.unit)]
    used = [(key, name) for key, name in used if name != "none"] + [("class_column", config.class_column)]
    for key, side in (("location", config.location), ("destination", config.destination)):
        if isinstance(side, Coordinates):
            used += [(f"{key}.x", side.x), (f"{key}.y", side.y), (f"{key}.wkt", side.wkt)]
    for key, name in [*used, *(("columns", name) for name in config.columns)]:
        if name is not None and name not in names:
            raise InputError(f'{key}: the table has no column "{name}".{suggestion(name, names)}')
        if name is not None and key != "columns" and config.columns.get(name) == "drop":
            raise InputError(f"{key} needs the column {name}, which is dropped. Set it to withhold instead.")


def _take_geometry(
    arrays: dict[str, pa.Array], source: Source, config: Config
) -> tuple[str, pa.Array | None, str | None]:
    """Remove the geometry from `arrays`. Gives its name in the output, its WKB and its CRS."""
    given = config.location if isinstance(config.location, Coordinates) else Coordinates()
    declared = arrays.pop(source.geometry, None) if source.geometry else None
    found = given.wkt or (None if declared is not None else find_geometry(arrays))
    wkb, crs, name = declared, source.crs, source.geometry
    if found and (given.x is None or found == "geometry"):
        if not is_text(arrays[found].type) and kind_of(arrays[found].type) != "string":
            raise InputError(f"location.wkt: {found} holds no geometry.")
        (wkb, crs), name = to_wkb(found, arrays.pop(found)), "geometry"
        if found != name:
            source.notes.append(f"The column {found} is read as the geometry.")
    name = name if name and name.isprintable() else "geometry"
    while name.casefold() in map(str.casefold, arrays):
        name += "_"
    if wkb is None or config.location == "none" or given.x is not None:
        return name, None, None
    return name, wkb.cast(pa.binary()), crs


def _protected(table: Table, min_group: int, notes: list[str]) -> Table:
    """The table with every column's details filled in, and no level that too few units hold."""
    unit = units(table)
    arrays = {name: storable(table.rows[name]) for name in table.rows.column_names}
    columns, rare = [], {}
    for column in table.schema.columns:
        array = arrays[column.name]
        if column.is_label:
            array, column = _as_label(array, column)
            array, column, gone = pool(array, replace(column, levels=levels_of(array)), unit, min_group)
            if gone:
                rare[column.name] = gone
            if not column.levels:
                column = replace(column, role="text", reason="none of its values is common enough to show")
        if not column.is_label:
            array = plain(array)
            column = replace(column, type=array.type, dtype=None if column.dtype == "category" else column.dtype)
        if column.role in ("measure", "coordinate"):
            column = with_precision(array, column)
            if pa.types.is_float64(array.type) and column.decimals and not column.format:
                array = decode_column(encode_column(array, column).round(column.decimals), column)
        elif not column.is_label:
            column = with_stand_ins(column, array)
            array = array.cast(column.type)
        arrays[column.name] = array
        columns.append(column)
    if rare:
        counted = f"values of {table.schema.unit}" if table.schema.unit else "rows"
        notes.append(f"Levels held by fewer than {min_group} {counted} are pooled or spread in: {', '.join(rare)}.")
    schema = replace(table.schema, columns=tuple(columns))
    return Table(pa.table(arrays), schema, table.source_rows, tuple(notes), rare)


def _as_label(array: pa.Array, column: Column) -> tuple[pa.Array, Column]:
    """Levels are text, numbers or booleans, as they are stored. Dates and decimals that are labels become text."""
    stored = plain(array[:0]).type
    if kind_of(stored) in TEMPORAL or pa.types.is_decimal(stored) or pa.types.is_duration(stored):
        return plain(array).cast(pa.string()), replace(column, kind="string", type=pa.string(), dtype=None)
    return array, replace(column, kind=kind_of(stored), format=None)
