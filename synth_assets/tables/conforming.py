"""Another table read by a real one's schema: a holdout, any generator's output, or features to fill in."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth_assets.config import Config
from synth_assets.errors import InputError, suggestion
from synth_assets.tables.encoding import decode_column, encode_column
from synth_assets.tables.formats.source import Source
from synth_assets.tables.geometry import as_points, centroids, point_wkb, shapes
from synth_assets.tables.inference.kinds import kind_of, storable, stored_times
from synth_assets.tables.inference.pairs import find_pairs
from synth_assets.tables.outlines import find_geometry, to_wkb
from synth_assets.tables.reading import Readable, open_source
from synth_assets.tables.schema import TEMPORAL, Column, Schema, Table, is_text, plain
from synth_assets.tables.spelling.dates import LEADING_DIGITS, format_times, parse_times
from synth_assets.tables.spelling.numerals import read_plain
from synth_assets.tables.spelling.parsing import NO_VALUE, Conventions, parse, stray_error, tidy


def conform(source: Readable, schema: Schema, *, config: Config | None = None) -> Table:
    rows = pa.concat_tables(conform_batches(source, schema, config=config), promote_options="permissive")
    return Table(rows, schema, rows.num_rows)


def conform_batches(
    source: Readable, schema: Schema, *, partial: bool = False, config: Config | None = None
) -> Iterator[pa.Table]:
    """The schema's columns in its order and types, then the geometry if there is one. Other columns are left out.

    Nothing is hidden from the gates: unknown levels stay, and numbers that their type cannot hold stay floats. An
    identifier or withheld column that is missing comes as nulls. With `partial`, any column may be missing.
    `config` gives the layer, encoding and delimiter, where the table is the config's own source.
    """
    opened = open_source(source, config or Config())
    for batch in opened.batches:
        yield conform_batch(batch, opened, schema, partial=partial)


def conform_batch(batch: pa.Table, opened: Source, schema: Schema, *, partial: bool = False) -> pa.Table:
    conventions = Conventions(schema.decimal or opened.decimal, schema.day_first)
    found = {name: storable(batch[name]) for name in batch.column_names}
    geometry = _geometry(found, opened, schema, conventions)
    if geometry is not None and schema.location and schema.location.x and schema.location.y:
        axes = (schema.location.x, schema.location.y)
        for name, values in zip(axes, () if found.keys() >= set(axes) else centroids(geometry), strict=False):
            found.setdefault(name, pa.array(values, from_pandas=True))
    arrays = {}
    for column in schema.columns:
        if column.name in found:
            arrays[column.name] = _conformed(found[column.name], column, opened.untyped, conventions)
        elif not partial and (column.is_modelled or column.role == "coordinate"):
            raise InputError(f'The table lacks the column "{column.name}".{suggestion(column.name, found)}')
        elif not partial:
            arrays[column.name] = pa.nulls(batch.num_rows, column.type)
    if geometry is not None:
        arrays[schema.geometry] = geometry
    elif schema.location and schema.location.x is None and not partial:
        raise InputError("The table has no geometry, and the real one has.")
    return pa.table(arrays) if arrays else batch.select([])


def _geometry(found: dict[str, pa.Array], source: Source, schema: Schema, conventions: Conventions) -> pa.Array | None:
    """WKB in the schema's CRS, from the table's geometry or from coordinates under names of its own."""
    if schema.location is None:
        return None
    others = {name: found[name] for name in found.keys() - {column.name for column in schema.columns}}
    name = source.geometry or find_geometry(dict(sorted(others.items())))
    if name is not None:
        wkb, crs = to_wkb(name, found[name])
        return _reprojected(wkb, source.crs or crs, schema.location.crs)
    pairs = [] if schema.location.x in found else find_pairs(list(found))
    if not pairs:
        return None
    axes = [Column(name, "coordinate", "float", pa.float64()) for name in (pairs[0].x, pairs[0].y)]
    x, y = (encode_column(_conformed(found[axis.name], axis, source.untyped, conventions), axis) for axis in axes)
    return _reprojected(point_wkb(x, y), "EPSG:4326" if pairs[0].in_degrees else None, schema.location.crs)


def _reprojected(wkb: pa.Array, crs: str | None, wanted: str | None) -> pa.Array:
    if crs is None or wanted is None or crs == wanted or {crs, wanted} == {"EPSG:4326", "OGC:CRS84"}:
        return wkb
    import pyproj
    import shapely

    if pyproj.CRS(crs).equals(wanted, ignore_axis_order=True):
        return wkb
    move = pyproj.Transformer.from_crs(crs, wanted, always_xy=True).transform
    if points := as_points(wkb):
        return point_wkb(*move(*points))
    return pa.array(shapely.to_wkb(shapely.transform(shapes(wkb), move, interleaved=False)), pa.binary())


def _conformed(array: pa.Array, column: Column, untyped: bool, conventions: Conventions) -> pa.Array:
    if array.type == column.type and not untyped and (column.is_label or not is_text(array.type)):
        return _as_levels(array, column) if column.is_label and is_text(array.type) else array
    array = plain(array)
    stored = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if array.null_count == len(array):
        return pa.nulls(len(array), column.type)
    if not column.is_modelled and column.role != "coordinate":
        array = tidy(array) if untyped else array
        with suppress(pa.ArrowException):
            return array.cast(stored)
        return array
    if column.is_label and is_text(stored):
        return _as_levels(_as_words(array, column, untyped).cast(stored), column).cast(column.type)
    if is_text(array.type):
        array = _from_text(array, column, conventions)
    try:
        array = _as_times(array, column) if column.kind in TEMPORAL else _as_numbers(array, stored)
    except pa.ArrowException:
        raise InputError(f"{column.name} holds {array.type} values, where the real table has {stored}.") from None
    return array.dictionary_encode().cast(column.type) if array.type == stored != column.type else array


def _as_words(array: pa.Array, column: Column, untyped: bool) -> pa.Array:
    if untyped:
        is_level = pc.is_in(array, pa.array(column.levels, array.type))
        return pc.if_else(is_level, array, tidy(array))
    return array


def _as_levels(text: pa.Array, column: Column) -> pa.Array:
    """Values that differ from a level only by spaces, case of true and false, or lost leading zeros become it."""
    levels = pa.array(column.levels, text.type)
    unknown = pc.and_(text.is_valid(), pc.invert(pc.is_in(text, levels)))
    if not pc.any(unknown).as_py():
        return text

    def bare(values: pa.Array) -> pa.Array:
        values = pc.replace_substring_regex(pc.utf8_trim_whitespace(values), r"^0+(\d+)$", r"\1")
        return pc.if_else(pc.match_substring_regex(values, "(?i)^(true|false)$"), pc.utf8_lower(values), values)

    return pc.if_else(unknown, pc.coalesce(levels.take(pc.index_in(bare(text), bare(levels))), text), text)


def _from_text(text: pa.Array, column: Column, conventions: Conventions) -> pa.Array:
    if column.format in LEADING_DIGITS and (digits := read_plain(tidy(text))) is not None:
        return parse_times(digits, column.format) if is_text(column.type) else digits
    if column.format and (times := parse_times(text, column.format)).null_count == text.null_count:
        return times
    parsed = parse(column.name, text, conventions, share=0)
    if parsed is None:
        if pc.all(pc.is_in(pc.utf8_lower(pc.utf8_trim_whitespace(text.drop_null())), pa.array(NO_VALUE))).as_py():
            return pa.nulls(len(text))
        raise InputError(f"{column.name} holds words, where the real table has {column.kind} values.")
    if parsed.stray:
        raise stray_error(column.name, parsed, "The real table has none such.")
    return stored_times(parsed.times, parsed.values) if parsed.times else storable(parsed.values)


def _as_numbers(array: pa.Array, stored: pa.DataType) -> pa.Array:
    if pa.types.is_floating(stored):
        return array.cast(stored, safe=False)
    try:
        return array.cast(stored)
    except pa.ArrowInvalid:
        return array.cast(pa.float64(), safe=False)


def _as_times(array: pa.Array, column: Column) -> pa.Array:
    if pa.types.is_null(array.type):
        return array.cast(column.type)
    if kind_of(array.type) not in TEMPORAL:
        if not column.format:
            raise pa.ArrowInvalid
        return array.cast(column.type, safe=False)
    if column.format:
        if pa.types.is_time(array.type):
            seconds = encode_column(array, Column(column.name, "measure", "time", array.type))
            return decode_column(np.asarray(seconds), column)
        return format_times(array, column.format, column.decimals).cast(column.type)
    zone = getattr(column.type, "tz", None)
    if zone and pa.types.is_timestamp(array.type) and not array.type.tz:
        array = pc.assume_timezone(array, zone, ambiguous="earliest", nonexistent="latest")
    elif not zone and getattr(array.type, "tz", None):
        array = pc.local_timestamp(array)
    return array.cast(column.type, safe=False)
