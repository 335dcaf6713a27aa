"""Columns as float64 arrays and back: the form in which models are fitted and gates are measured.

NaN is null. A label is its index in `Column.levels`, or -1 if it is not among them. A date is days since 1970, a
timestamp is seconds since 1970 on the local wall clock, and a time is seconds since midnight.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth_assets.tables.schema import TEMPORAL, Column, Schema, Table, is_text, plain
from synth_assets.tables.spelling.dates import format_times, parse_times

TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
DAY = 86_400


def encode(rows: pa.Table, schema: Schema) -> dict[str, np.ndarray]:
    """The measures, labels and coordinate columns among `rows`. The arrays may be read-only views."""
    present = set(rows.column_names)
    return {
        column.name: encode_column(rows[column.name], column)
        for column in schema.columns
        if column.name in present and (column.is_modelled or column.role == "coordinate")
    }


def encode_column(array: pa.Array | pa.ChunkedArray, column: Column) -> np.ndarray:
    if column.is_label and pa.types.is_dictionary(array.type):  # each level is looked up once, not in every row
        coded = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
        numbers = np.append(encode_column(coded.dictionary, column), np.nan)
        return numbers[coded.indices.cast(pa.int32()).fill_null(-1).to_numpy()]
    array = plain(array)
    if column.is_label:
        index = pc.index_in(array, value_set=pa.array(column.levels, array.type)).fill_null(-1)
        return np.where(array.is_null().to_numpy(zero_copy_only=False), np.nan, index.to_numpy())
    if column.kind in TEMPORAL:
        seconds = _seconds(parse_times(array, column.format) if column.format else array)
        if column.kind == "time":
            return seconds % DAY
        return seconds / DAY if column.kind == "date" else seconds
    if pa.types.is_duration(array.type):
        return _seconds(array)
    if column.origin and pa.types.is_integer(array.type):
        array = pc.subtract(array.cast(pa.decimal128(20)), pa.scalar(column.origin, pa.decimal128(20)))
    if pa.types.is_float32(array.type) or pa.types.is_decimal(array.type):
        array = array.cast(pa.string())  # by way of its digits, so that 0.1 stays 0.1
    return _floats(array)


def decode_column(values: np.ndarray, column: Column) -> pa.Array:
    """The inverse of `encode_column`, for values that are already rounded to the column's decimals."""
    missing = np.isnan(values)
    mask = missing if missing.any() else None
    stored = column.type
    if pa.types.is_floating(stored) and not column.is_label and not column.format:
        return pa.array(values.astype(stored.to_pandas_dtype(), copy=False), mask=mask)
    if mask is not None:
        values = np.where(mask, 0, values)
    if column.is_label:
        return _labels(pa.array(values.astype(np.int32), mask=mask), column)
    if column.kind in TEMPORAL:
        return _times(values, mask, column)
    if pa.types.is_duration(stored):
        return pa.array(np.rint(values * TICKS_PER_SECOND[stored.unit]).astype(np.int64), stored, mask=mask)
    if pa.types.is_integer(stored) and column.origin:
        dtype = stored.to_pandas_dtype()
        return pa.array(values.astype(np.int64).view(dtype) + dtype(column.origin), mask=mask)
    if pa.types.is_integer(stored):
        return pa.array(_within(values, stored.to_pandas_dtype()), mask=mask)
    if is_text(stored) and column.kind == "integer":
        values = values.astype(np.int64)
    return pa.array(values, mask=mask).cast(stored, safe=False)


def units(table: Table) -> np.ndarray:
    """For each row, which of the things that privacy thresholds count it belongs to, numbered from 0."""
    if table.schema.repeats:
        return distinct_rows(table)
    if table.schema.unit is None:
        return np.arange(len(table))
    return group_numbers(table.rows[table.schema.unit])


def distinct_rows(table: Table) -> np.ndarray:
    """Rows that agree in every measure and coordinate get equal numbers, from 0."""
    numbers = np.zeros(len(table), np.int64)
    for column in table.schema.columns:
        if column.role in ("measure", "coordinate") and numbers.max(initial=0) + 1 < len(table):
            codes = plain(table.rows[column.name]).dictionary_encode(null_encoding="encode").indices.to_numpy()
            numbers = group_numbers(pa.array(numbers * len(table) + codes))
    return numbers


def group_numbers(keys: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Equal keys get equal numbers, from 0. A row with no key is a group of its own."""
    encoded = plain(keys).dictionary_encode()
    numbers = encoded.indices.fill_null(-1).to_numpy().astype(np.int64)
    numbers[numbers < 0] = len(encoded.dictionary) + np.arange(keys.null_count)
    return numbers


def _floats(array: pa.Array) -> np.ndarray:
    return array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _within(values: np.ndarray, dtype: type[np.integer]) -> np.ndarray:
    """Whole floats as integers. The largest 64-bit integers round up to a float that would overflow."""
    top = float(np.iinfo(dtype).max)
    return (np.minimum(values, np.nextafter(top, 0)) if top > 2**53 else values).astype(dtype)


def _seconds(array: pa.Array) -> np.ndarray:
    if pa.types.is_date(array.type):
        array = array.cast(pa.timestamp("ms"))
    elif pa.types.is_timestamp(array.type) and array.type.tz:
        array = pc.local_timestamp(array)
    ticks = array.view(pa.int32() if array.type.bit_width == 32 else pa.int64())
    whole, part = np.divmod(ticks.fill_null(0).to_numpy(), TICKS_PER_SECOND[array.type.unit])
    seconds = whole + part / TICKS_PER_SECOND[array.type.unit]
    return np.where(array.is_null().to_numpy(zero_copy_only=False), np.nan, seconds)


def _labels(indices: pa.Array, column: Column) -> pa.Array:
    stored = column.type
    if pa.types.is_dictionary(stored):
        levels = pa.array(column.levels, stored.value_type)
        return pa.DictionaryArray.from_arrays(indices.cast(stored.index_type), levels, ordered=stored.ordered)
    return pa.array(column.levels, stored).take(indices)


def _times(values: np.ndarray, mask: np.ndarray | None, column: Column) -> pa.Array:
    stored = column.type
    seconds = values * DAY if column.kind == "date" else values
    whole = np.floor(seconds)
    micros = whole.astype(np.int64) * 10**6 + np.rint((seconds - whole) * 10**6).astype(np.int64)
    times = pa.array(micros, pa.timestamp("us"), mask=mask)
    if column.grain:
        times = pc.round_temporal(times, *column.grain)
    if column.format:
        return format_times(times, column.format, column.decimals).cast(stored)
    if pa.types.is_timestamp(stored) and stored.tz:
        times = pc.assume_timezone(times, stored.tz, ambiguous="earliest", nonexistent="latest")
    return times.cast(stored, safe=False)
