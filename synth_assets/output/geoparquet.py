"""Writing batches of rows as GeoParquet 1.1 (https://geoparquet.org/releases/v1.1.0/), or as Parquet if unlocated."""

import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from synth_assets.tables.schema import Schema, arrow_fields

# Past this size a column's dictionary is given up for the row group. Parquet's usual megabyte would have every
# column of distinct values hashed to the end, which takes ten times as long as writing it.
DICTIONARY_BYTES = 1 << 17


@cache
def _projjson(crs: str) -> dict[str, Any]:
    import pyproj

    return pyproj.CRS.from_user_input(crs).to_json_dict()


def geo_metadata(schema: Schema) -> dict[str, str]:
    """The `geo` entry of a file's metadata. A null CRS says "unknown", where a missing one would say WGS 84."""
    if schema.location is None:
        return {}
    column = {
        "encoding": "WKB",
        "geometry_types": list(schema.location.geometry_types),
        "crs": schema.location.crs and _projjson(schema.location.crs),
    }
    return {
        "geo": json.dumps({"version": "1.1.0", "primary_column": schema.geometry, "columns": {schema.geometry: column}})
    }


def write_parquet(
    sink: Path | pa.NativeFile, batches: Iterable[pa.Table], schema: Schema, metadata: dict[str, str]
) -> None:
    """Write each batch as a row group, holding one at a time."""
    options = {
        "compression": "snappy",
        "dictionary_pagesize_limit": DICTIONARY_BYTES,
        # Readers prune on numbers and times. For text and WKB, finding the ends costs a quarter of the write.
        "write_statistics": [column.name for column in schema.columns if column.kind != "string"],
    }
    fields = arrow_fields(schema).with_metadata(geo_metadata(schema) | metadata)
    with pq.ParquetWriter(sink, fields, **options) as writer:
        for batch in batches:
            writer.write_table(batch)
