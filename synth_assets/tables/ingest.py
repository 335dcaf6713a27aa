"""From a file or frame to a table whose columns have types and roles."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from synth_assets.config import Config, Coordinates
from synth_assets.errors import InputError
from synth_assets.tables.encoding import encode_column, units
from synth_assets.tables.frames import from_series
from synth_assets.tables.pooling import levels_of, pool
from synth_assets.tables.schema import Column, Kind, Location, Schema, Table, plain
from synth_assets.tables.standins import with_stand_ins


def _read(source: Any) -> tuple[pa.Table, dict[str, str | None], str | None]:
    if isinstance(source, str | Path):
        path = Path(source)
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        source = pyarrow.csv.read_csv(path) if ".csv" in path.suffixes else pq.read_table(path)
    if isinstance(source, pa.Table):
        geo = json.loads((source.schema.metadata or {}).get(b"geo", "null"))
        crs = geo and geo["columns"][geo["primary_column"]].get("crs", "EPSG:4326")
        return source, {}, json.dumps(crs) if isinstance(crs, dict) else crs
    crs = getattr(source, "crs", None)
    frame = source.to_wkb() if crs else source
    pairs = {str(name): from_series(series) for name, series in frame.items()}
    return pa.table({n: p[0] for n, p in pairs.items()}), {n: p[1] for n, p in pairs.items()}, crs and crs.to_string()


def _describe(name: str, array: pa.Array, dtype: str | None) -> Column:
    kinds: dict[Kind, Any] = {
        "float": pa.types.is_floating,
        "integer": pa.types.is_integer,
        "boolean": pa.types.is_boolean,
        "date": pa.types.is_date,
        "timestamp": pa.types.is_timestamp,
    }
    kind = next((kind for kind, test in kinds.items() if test(array.type)), "string")
    column = Column(name, "measure", kind, array.type, "numbers", dtype=dtype)
    if name.lower() == "id":
        return with_stand_ins(replace(column, role="identifier", reason="named as a key"), array)
    if kind in ("string", "boolean") or "zip" in name.lower():
        levels = levels_of(array)
        if len(levels) > len(array) / 2:
            return replace(column, role="text", reason="nearly every value differs")
        return replace(column, role="category", levels=levels, reason="few values")
    values = encode_column(array, column)
    values = values[np.isfinite(values)]
    return replace(column, decimals=next((d for d in range(11) if (values.round(d) == values).all()), None))


def ingest(source: Any, config: Config) -> Table:
    rows, dtypes, crs = _read(source)
    arrays = {name: rows[name].combine_chunks() for name in rows.column_names if config.columns.get(name) != "drop"}
    geometry = {"geometry": arrays.pop("geometry")} if crs else {}
    columns = {name: _describe(name, array, dtypes.get(name)) for name, array in arrays.items()}
    given = config.location if isinstance(config.location, Coordinates) else Coordinates()
    x = given.x or next((n for n in columns if n.lower() in ("lon", "long", "longitude")), None)
    y = given.y or next((n for n in columns if n.lower() in ("lat", "latitude")), None)
    location = Location(crs) if crs else None
    if x and y and config.location != "none":
        location = Location(given.crs or "EPSG:4326", x, y, decimals=columns[x].decimals)
        columns |= {name: replace(columns[name], role="coordinate") for name in (x, y)}
    table = Table(pa.table(arrays), Schema((), location, unit=config.privacy.unit), rows.num_rows)
    unit, rare = units(table), {}
    for name, column in columns.items():
        if column.is_label:
            arrays[name], columns[name], rare[name] = pool(arrays[name], column, unit, config.privacy.min_group)
    schema = replace(table.schema, columns=tuple(columns.values()))
    return replace(table, rows=pa.table(arrays | geometry), schema=schema, rare_levels=rare)


def conform_batches(source: Any, schema: Schema, *, partial: bool = False) -> Iterator[pa.Table]:
    rows = _read(source)[0]
    present = [c for c in schema.columns if not partial or c.name in rows.column_names]
    arrays = {c.name: plain(rows[c.name]).cast(c.type) for c in present}
    yield pa.table(arrays | {n: rows[n] for n in rows.column_names if n == schema.geometry})


def conform(source: Any, schema: Schema) -> Table:
    rows = pa.concat_tables(conform_batches(source, schema))
    return Table(rows, schema, rows.num_rows)
