"""Parquet, GeoParquet, Arrow tables, DuckDB tables and pandas frames: sources whose columns have types."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from synth_assets.config import Config
from synth_assets.errors import InputError
from synth_assets.tables.formats.source import BATCH_ROWS, Source, at_least_one, choose_layer
from synth_assets.tables.frames import from_series

if TYPE_CHECKING:
    import pandas as pd

GEOPARQUET_DEFAULT_CRS = "OGC:CRS84"
EXTENSION, EXTENSION_METADATA = b"ARROW:extension:name", b"ARROW:extension:metadata"


def open_parquet(path: Path, config: Config) -> Source:
    file = pq.ParquetFile(path, pre_buffer=False, buffer_size=2**20)  # so that a huge row group is not read whole
    return _typed(at_least_one(file.iter_batches(BATCH_ROWS), file.schema_arrow), file.schema_arrow)


def open_arrow(table: pa.Table) -> Source:
    return _typed([table], table.schema)


def open_database(path: Path, config: Config) -> Source:
    import duckdb

    try:
        connection = duckdb.connect(path, read_only=True, config={"autoinstall_known_extensions": False})
        found = connection.sql("select table_schema, table_name from information_schema.tables order by all").fetchall()
        tables = {name if schema == "main" else f"{schema}.{name}": (schema, name) for schema, name in found}
        parts = tables[choose_layer(list(tables), config.layer, str(path), "table")]
        quoted = ".".join('"' + part.replace('"', '""') + '"' for part in parts)
        reader = pa.RecordBatchReader.from_stream(connection.sql(f"select * from {quoted}"))
    except duckdb.Error as error:
        raise InputError(f"Cannot read {path} as a DuckDB database: {error}") from None

    def batches() -> Iterator[pa.Table]:
        with connection:
            yield from at_least_one(reader, reader.schema)

    return _typed(batches(), reader.schema)


def open_frame(frame: pd.DataFrame) -> Source:
    """The index is no column, and is left out."""
    arrays, dtypes = [], {}
    geometry, crs = getattr(frame, "active_geometry_name", None), None
    for name, series in frame.items():
        if series.dtype.name == "geometry":
            geometry = name if geometry is None else geometry
            if name == geometry and series.array.crs is not None:
                crs = series.array.crs.to_string()
            arrays.append(_wkb(series.array))
        else:
            array, dtypes[str(name)] = from_series(series)
            arrays.append(array)
    table = pa.table(arrays, names=[str(name) for name in frame.columns])
    return Source([table], geometry if geometry in frame.columns else None, crs, dtypes=dtypes)


def _typed(batches: Iterable[pa.Table], schema: pa.Schema) -> Source:
    geometry, described = _geometry_column(schema)
    # Neither pandas' row labels nor GeoParquet's bounding boxes are data.
    boxes = {path[0] for path in described.get("covering", {}).get("bbox", {}).values()}
    dropped = [name for name in schema.names if name in boxes or name.startswith("__index_level_")]
    batches = (batch.drop_columns(dropped) for batch in batches)
    if geometry is None:
        return Source(batches)
    if described["encoding"] != "WKB":
        batches = (_with_wkb(batch, geometry, described["encoding"]) for batch in batches)
    crs = _crs_text(described.get("crs", GEOPARQUET_DEFAULT_CRS))
    return Source(batches, geometry, crs, tuple(described.get("geometry_types", ())))


def _geometry_column(schema: pa.Schema) -> tuple[str | None, dict[str, Any]]:
    """Its name and description, from GeoParquet's metadata or else GeoArrow's."""
    geo = json.loads((schema.metadata or {}).get(b"geo", "{}"))
    if geo.get("primary_column") in schema.names:
        return geo["primary_column"], geo["columns"][geo["primary_column"]]
    for field in schema:
        family, _, encoding = (field.metadata or {}).get(EXTENSION, b"").decode().partition(".")
        if family == "geoarrow" and encoding != "wkt":
            crs = json.loads(field.metadata.get(EXTENSION_METADATA) or "{}").get("crs")
            return field.name, {"encoding": encoding.replace("wkb", "WKB"), "crs": crs}
    return None, {}


def _crs_text(crs: dict[str, Any] | str | None) -> str | None:
    if not isinstance(crs, dict):
        return crs
    return f"{crs['id']['authority']}:{crs['id']['code']}" if "id" in crs else json.dumps(crs)


def _with_wkb(batch: pa.Table, name: str, encoding: str) -> pa.Table:
    import geopandas

    field = pa.field(name, batch[name].type, metadata={EXTENSION: f"geoarrow.{encoding}"})
    frame = geopandas.GeoDataFrame.from_arrow(pa.table([batch[name]], schema=pa.schema([field])))
    return batch.set_column(batch.column_names.index(name), name, _wkb(frame.geometry.array))


def _wkb(geometries: Any) -> pa.Array:
    import geopandas

    return pa.array(geopandas.array.to_wkb(geometries), pa.binary())
