"""The synthetic rows as SQL sees them: one view of the Parquet files, and an expression for each column's numbers."""

import glob
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from synth_assets.errors import InputError
from synth_assets.output.geoparquet import geo_metadata
from synth_assets.tables.encoding import DAY, encode_column
from synth_assets.tables.geometry import centroids, point_wkb
from synth_assets.tables.ingest import conform_batches
from synth_assets.tables.pooling import pool_unknown
from synth_assets.tables.schema import TEMPORAL, Column, Schema, Table, is_text, plain

ADDED = ("_tile", "_x", "_y", "_class", "_cell", "_file")
# A format made of these alone is read alike by DuckDB's strptime and by Python's.
SHARED_DIRECTIVES = ("%Y", "%m", "%d", "%H", "%M", "%S")


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def pattern(file: Path) -> str:
    """DuckDB takes every path as a glob."""
    return glob.escape(str(file))


def tile_files(synthetic: Path, real: Table, scratch: Path) -> dict[Path, str]:
    """Parquet files with the real table's types, and the tile of each. Any other table is first copied to one."""
    files = sorted(synthetic.glob("*.parquet"))
    if files and all(file.name.startswith("tile-") for file in files) and _is_typed_like(files[0], real.schema):
        return {file: file.name.removeprefix("tile-").partition(".")[0] for file in files}
    copies = {}
    for number, batch in enumerate(conform_batches(synthetic, real.schema)):
        # A file each, since a column of integers may turn out to hold fractions in a later batch.
        pq.write_table(_pool_rare(_as_located(batch, real.schema), real), file := scratch / f"batch-{number}.parquet")
        copies[file] = "all"
    if not copies:
        raise InputError(f"{synthetic} has no rows.")
    return copies


def create_view(connection: duckdb.DuckDBPyConnection, files: dict[Path, str], schema: Schema) -> dict[str, str]:
    """Make the sources `synthetic` and `tiles`. Returns each column's quoted name in the view."""
    layouts = [pq.read_metadata(file) for file in files]
    stored = layouts[0].schema.to_arrow_schema().names
    names = _distinct_names(stored)
    sizes = pa.table({"tile": list(files.values()), "rows": [layout.num_rows for layout in layouts]})
    connection.from_arrow(sizes).aggregate("tile, sum(rows)::bigint as row_count").create("sources.tiles")

    scans = []
    for layout in {str(layout.schema.to_arrow_schema().types): layout.schema for layout in layouts}.values():
        alike = [file for file, other in zip(files, layouts, strict=True) if other.schema.equals(layout)]
        scans.append(_scan({file: files[file] for file in alike}, stored, names))
    x, y = _coordinates(connection, schema, names)
    connection.execute(
        f"create view sources.synthetic as select *, {x} as _x, {y} as _y from ({' union all '.join(scans)})"
    )
    return names


def number(connection: duckdb.DuckDBPyConnection, column: Column, name: str) -> str:
    """SQL for what `encode_column` gives, with null in place of NaN and infinity."""
    stored = column.type
    if column.kind in TEMPORAL:
        seconds = _seconds(column, name)
        if seconds is not None:
            return f"{seconds} / {DAY}" if column.kind == "date" else seconds
    elif pa.types.is_floating(stored):
        return f"case when isfinite({name}) then {name}::double end"
    elif pa.types.is_decimal(stored) or (pa.types.is_integer(stored) and not column.origin):
        return f"{name}::double"
    elif is_text(stored):
        return f"try_cast({name} as double)"
    # Time zones, durations and rarer spellings take the slower way through Python, where their meaning is defined.
    function = f"encoded_{abs(hash(name))}"
    argument = connection.sql(f"select {name} from sources.synthetic").types
    _register(connection, function, partial(_encoded, column), argument, "double")
    return f"{function}({name})"


def _seconds(column: Column, name: str) -> str | None:
    if column.kind == "time" or getattr(column.type, "tz", None):
        return None
    if column.format is None:
        return f"epoch({name})"
    shared = column.format.count("%") == sum(map(column.format.count, SHARED_DIRECTIVES))
    if shared and is_text(column.type):
        return f"epoch(try_strptime({name}, {literal(column.format)}))"
    return None


def _encoded(column: Column, values: pa.ChunkedArray) -> pa.Array:
    stored = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return pa.array(encode_column(values.cast(stored, safe=False), column), from_pandas=True)


def _centroids(wkb: pa.ChunkedArray) -> pa.Array:
    return pa.StructArray.from_arrays([pa.array(axis, from_pandas=True) for axis in centroids(plain(wkb))], ["x", "y"])


def _register(connection: duckdb.DuckDBPyConnection, name: str, function: Callable, types: list, returns: str) -> None:
    connection.create_function(
        name,
        lambda values: function(values),  # DuckDB counts the parameters, and those bound by partial would count
        types,
        duckdb.sqltype(returns),
        type="arrow",  # type: ignore[call-overload]
        null_handling="special",
    )


def _coordinates(connection: duckdb.DuckDBPyConnection, schema: Schema, names: dict[str, str]) -> list[str]:
    location = schema.location
    if location is not None and location.x in names and location.y in names:
        return [f"try_cast({names[axis]} as double)" for axis in (location.x, location.y) if axis]
    if location is None or schema.geometry not in names:
        return ["null::double"] * 2
    geometry = names[schema.geometry]
    if location.geometry_types == ("Point",):
        return [f"vertex_extract(st_geomfromwkb({geometry}), '{axis}')" for axis in "xy"]
    _register(connection, "centroid", _centroids, [duckdb.sqltype("blob")], "struct(x double, y double)")
    return [f"centroid({geometry}).{axis}" for axis in "xy"]


def _scan(files: dict[Path, str], stored: list[str], names: dict[str, str]) -> str:
    """Columns are taken by position, because DuckDB renames those that differ only in case."""
    paths = ", ".join(literal(pattern(file)) for file in files)
    marker = "_" * (1 + max(map(len, stored)))  # no column has so long a name
    tile = "'all'" if set(files.values()) == {"all"} else r"regexp_extract(_file, 'tile-([^./\\]*)[^/\\]*$', 1)"
    return (
        f"select * exclude (_file), {tile} as _tile "
        f"from read_parquet([{paths}], filename = '{marker}', hive_partitioning = false) "
        f"as files({', '.join(names.values())}, _file)"
    )


def _distinct_names(stored: list[str]) -> dict[str, str]:
    """Each column's own name, with underscores added until DuckDB, which ignores case, can tell it from the others."""
    taken, names = {"", *ADDED}, {}
    for name in stored:
        spelled = name.replace("\0", "")
        while spelled.encode().lower().decode() in taken:  # it folds ASCII letters only
            spelled += "_"
        taken.add(spelled.encode().lower().decode())
        names[name] = quoted(spelled)
    return names


def _is_typed_like(file: Path, schema: Schema) -> bool:
    found = {field.name: field.type for field in pq.read_schema(file)}
    is_typed = all(c.name in found and _family(found[c.name]) == _family(c.type) for c in schema.columns)
    # Under `at`, the geometry is the user's: of any type, and in any CRS.
    needs_geometry = schema.location is not None and schema.location.x is None
    geo = (pq.read_schema(file).metadata or {}).get(b"geo")
    return is_typed and not (needs_geometry and geo and geo.decode() != geo_metadata(schema)["geo"])


def _family(stored: pa.DataType) -> str:
    """A type without the units and widths that a round trip through Parquet may change."""
    return str(stored).partition("[")[0].partition("<")[0].removeprefix("large_")


def _as_located(rows: pa.Table, schema: Schema) -> pa.Table:
    """Where the source has points, other shapes count as their centroids."""
    if schema.geometry not in rows.column_names or not schema.location or schema.location.geometry_types != ("Point",):
        return rows
    points = point_wkb(*centroids(plain(rows[schema.geometry])))
    return rows.set_column(rows.column_names.index(schema.geometry), schema.geometry, points)


def _pool_rare(rows: pa.Table, real: Table) -> pa.Table:
    """Another generator may write the levels that were pooled in the source. Those it made up stay as they are."""
    pooled = pool_unknown(replace(real, rows=rows)).rows
    for name, rare in real.rare_levels.items():
        if rare and name in rows.column_names:
            values = plain(rows[name])
            is_rare = pc.is_in(values, value_set=pa.array(rare, values.type))
            rows = rows.set_column(
                rows.column_names.index(name), name, pc.if_else(is_rare, plain(pooled[name]), values)
            )
    return rows
