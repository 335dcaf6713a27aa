"""A folder of Parquet as one GeoPackage or CSV file, written batch by batch."""

import warnings
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from synth_assets.config import Config
from synth_assets.errors import InputError
from synth_assets.tables.formats.source import Source
from synth_assets.tables.geometry import as_points, shapes
from synth_assets.tables.reading import open_source
from synth_assets.tables.schema import is_text, plain

INDEX_BYTES = 2**28  # a spatial index of about 7 million rows; GDAL builds the rest on disk, three times slower


def export(folder: Path, path: Path) -> None:
    """The format follows from the suffix of `path`."""
    writers = {".csv": _write_csv, ".gpkg": _write_geopackage}
    if path.suffix not in writers:
        raise InputError(f"{path}: an export is a {' or '.join(writers)} file.")
    path.unlink(missing_ok=True)  # GDAL would add a layer to it
    writers[path.suffix](open_source(folder, Config()), path)


def defuse_formulas(rows: pa.Table) -> pa.Table:
    """With an apostrophe before any text or column name that a spreadsheet would run, as OWASP advises for CSV."""

    def defused(text: pa.Array) -> pa.Array:
        is_number = pc.match_substring_regex(text, r"^-\d+(\.\d+)?$")
        return pc.if_else(is_number, text, pc.replace_substring_regex(text, r"^(\s*[=+\-@]|[\t\r])", r"'\1"))

    columns = [defused(column) if is_text(column.type) else column for column in map(plain, rows.columns)]
    return pa.table(columns, names=defused(pa.array(rows.column_names, pa.string())).to_pylist())


def _write_csv(source: Source, path: Path) -> None:
    def as_text(batch: pa.Table) -> pa.Table:
        columns = [_wkt(plain(batch[n])) if n == source.geometry else _simple(batch[n]) for n in batch.column_names]
        return defuse_formulas(pa.table(columns, names=batch.column_names))

    batches = map(as_text, _filled(source))
    first = next(batches)
    with pyarrow.csv.CSVWriter(str(path), first.schema) as writer:
        for batch in chain([first], batches):
            writer.write_table(batch)


def _write_geopackage(source: Source, path: Path) -> None:
    import pyogrio

    pyogrio.set_gdal_config_options({"OGR_GPKG_MAX_RAM_USAGE_RTREE": str(INDEX_BYTES)})
    tables = _filled(source)
    first = next(tables)
    names = _distinct_in_any_case([*first.column_names, "fid"])
    fid = names.pop()

    def batches() -> Iterator[pa.RecordBatch]:
        for table in chain([first], tables):
            columns = [plain(table[n]) if n == source.geometry else _simple(table[n]) for n in table.column_names]
            yield pa.record_batch(columns, names=names)

    stream = batches()
    head = next(stream)
    rest = (batch.cast(head.schema) for batch in stream)  # GDAL crashes on a batch of other types
    geometry = names[first.column_names.index(source.geometry)] if source.geometry else None
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        pyogrio.write_arrow(
            pa.RecordBatchReader.from_batches(head.schema, chain([head], rest)),
            path,
            layer=path.stem,
            driver="GPKG",
            geometry_name=geometry,
            geometry_type=geometry and (source.geometry_types[0] if len(source.geometry_types) == 1 else "Unknown"),
            crs=source.crs,
            layer_options={"FID": fid, **({"GEOMETRY_NAME": geometry} if geometry else {})},
        )


def _filled(source: Source) -> Iterator[pa.Table]:
    """The batches that hold rows, since an empty tile may not know its types; or the last, if none does."""
    rows = 0
    for batch in source.batches:
        rows += len(batch)
        if len(batch):
            yield batch
    if rows == 0:
        yield batch


def _simple(column: pa.ChunkedArray) -> pa.Array:
    """In a type that both formats hold. Lists and bytes are always withheld, so they are null."""
    array = plain(column)
    if pa.types.is_nested(array.type) or pa.types.is_null(array.type) or "binary" in str(array.type):
        return pa.nulls(len(array), pa.string())
    if pa.types.is_duration(array.type):
        return pc.divide(array.cast(pa.duration("us"), safe=False).cast(pa.int64()), 1e6)
    return array.cast(pa.string()) if pa.types.is_time(array.type) or pa.types.is_uint64(array.type) else array


def _wkt(wkb: pa.Array) -> pa.Array:
    points = as_points(wkb)
    if points is None:
        import shapely

        return pa.array(shapely.to_wkt(shapes(wkb), rounding_precision=-1), pa.string())
    x, y = (pa.array(axis, from_pandas=True).cast(pa.string()) for axis in points)
    return pc.binary_join_element_wise("POINT (", x, " ", y, ")", "")


def _distinct_in_any_case(names: list[str]) -> list[str]:
    """SQLite cannot tell `Area` from `area`, so the second becomes `area_`."""
    distinct: dict[str, str] = {}
    for name in names:
        while name.lower() in distinct:
            name += "_"
        distinct[name.lower()] = name
    return list(distinct.values())
