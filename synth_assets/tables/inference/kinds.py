"""What each column's values mean, how they are stored, and how finely they are recorded."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth_assets.config import Config
from synth_assets.errors import OpenQuestion
from synth_assets.tables.encoding import DAY, encode_column
from synth_assets.tables.formats.source import Source
from synth_assets.tables.inference import words
from synth_assets.tables.schema import TEMPORAL, Column, Kind, is_text, plain
from synth_assets.tables.spelling.dates import Times, digit_format, format_times
from synth_assets.tables.spelling.numerals import decimals_of, read_plain
from synth_assets.tables.spelling.parsing import (
    MOSTLY,
    Conventions,
    Parsed,
    has_leading_zeros,
    parse,
    stray_error,
    tidy,
)

KINDS: dict[Kind, tuple[Callable[[pa.DataType], bool], ...]] = {
    "float": (pa.types.is_floating, pa.types.is_decimal, pa.types.is_duration),
    "integer": (pa.types.is_integer,),
    "boolean": (pa.types.is_boolean,),
    "date": (pa.types.is_date,),
    "timestamp": (pa.types.is_timestamp,),
    "time": (pa.types.is_time,),
}
GRAINS = {DAY: (1, "day"), 3600: (1, "hour"), **{60 * n: (n, "minute") for n in (30, 15, 10, 5, 1)}}
FEW_LEVELS = 20  # "1", "2", "3" and "4+" are levels, not numbers with a fault
BEYOND_CHANCE = 30  # so many distinct integers are not all valid dates by chance


def type_columns(
    arrays: dict[str, pa.Array], source: Source, config: Config
) -> tuple[dict[str, pa.Array], dict[str, Column], Conventions]:
    """The arrays in their final types; their columns, with no role yet; and how the source writes numbers and dates."""
    arrays = {name: storable(array) for name, array in arrays.items()}
    texts = {name: array for name, array in arrays.items() if is_text(array.type)}
    given = Conventions(config.decimal, config.day_first)
    parsed: dict[str, Parsed | None] = {}
    for name, text in texts.items():
        with suppress(OpenQuestion):  # another column may settle it
            parsed[name] = _parse(name, text, given, source, config)
    marks = {found.shown.decimal for found in parsed.values() if found} - {None}
    orders = {found.shown.day_first for found in parsed.values() if found} - {None}
    conventions = Conventions(
        given.decimal or (marks.pop() if len(marks) == 1 else source.decimal),
        orders.pop() if given.day_first is None and len(orders) == 1 else given.day_first,
    )
    columns = {}
    for name, array in arrays.items():
        column = Column(name, "measure", kind_of(array.type), array.type, dtype=source.dtypes.get(name))
        if name in texts:
            found = parsed[name] if name in parsed else _parse(name, array, conventions, source, config)
            array, column = _from_text(array, column, found, source, config)
        arrays[name], columns[name] = _as_dates_if_digits(array, column, config)
        if not source.dtypes and array.null_count and (pa.types.is_integer(array.type) or column.kind == "boolean"):
            nullable = "boolean" if column.kind == "boolean" else str(array.type).title().replace("Uint", "UInt")
            columns[name] = replace(columns[name], dtype=nullable)
    return arrays, columns, conventions


def storable(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    """In one piece and of a type that Arrow computes with. NaN is null."""
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    if isinstance(array, pa.UuidArray):
        return pa.array([key and str(key) for key in array.to_pylist()], pa.string())
    if isinstance(array, pa.ExtensionArray):
        array = array.storage
    if pa.types.is_string_view(array.type):
        return array.cast(pa.large_string())
    if pa.types.is_dictionary(array.type) and kind_of(array.type) in TEMPORAL:
        return plain(array)
    if pa.types.is_floating(array.type):
        array = array.cast(pa.float32()) if pa.types.is_float16(array.type) else array
        return pc.if_else(pc.is_nan(array), None, array) if pc.any(pc.is_nan(array)).as_py() else array
    return array


def kind_of(stored: pa.DataType) -> Kind:
    stored = stored.value_type if pa.types.is_dictionary(stored) else stored
    return next((kind for kind, tests in KINDS.items() if any(test(stored) for test in tests)), "string")


def with_precision(array: pa.Array, column: Column) -> Column:
    """A measure or coordinate with its decimals, its grain in time, and an origin if floats cannot hold it."""
    if pa.types.is_integer(array.type) and not column.format:
        low, high = (end.as_py() or 0 for end in pc.min_max(array).values())
        step = 2 ** max((high - low).bit_length(), 40)  # far coarser than the values, so it reveals none
        return replace(column, decimals=0, origin=low // step * step if max(-low, high) > 2**53 > high - low else 0)
    values = encode_column(array, column)
    values = values[np.isfinite(values)]
    if column.kind not in TEMPORAL:
        return replace(column, decimals=decimals_of(values))
    if column.kind == "timestamp" and not (values % DAY).any():
        return with_precision(array, replace(column, kind="date"))
    if column.kind == "date":
        return replace(column, decimals=0, grain=_calendar_grain(np.unique(values).astype("datetime64[D]")))
    decimals = next((places for places in (0, 3) if np.abs(values.round(places) - values).max() < 5e-7), 6)
    grain = next((grain for seconds, grain in GRAINS.items() if not (values % seconds).any()), None)
    return replace(column, decimals=decimals, grain=grain)


def stored_times(times: Times, values: pa.Array) -> pa.Array:
    """Parsed times in the Arrow type that holds just what was written."""
    if not times.has_day:
        return values.cast(pa.time64("us"))
    return values.cast(pa.timestamp("us", times.zone) if times.has_clock else pa.date32())


def _calendar_grain(days: np.ndarray) -> tuple[int, str] | None:
    for unit, grain in (("Y", (1, "year")), ("M", (1, "month"))):
        if (days.astype(f"datetime64[{unit}]") == days).all():
            return grain
    return None


def _parse(name: str, text: pa.Array, conventions: Conventions, source: Source, config: Config) -> Parsed | None:
    override = config.columns.get(name)
    if override not in (None, "measure"):
        # Whatever they look like, labels and keys keep their spelling. Only plain numbers lose nothing as numbers.
        numbers = read_plain(tidy(text)) if source.untyped else None
        return None if numbers is None else Parsed(numbers)
    return parse(name, text, conventions, share=0 if override else 0.5)


def _from_text(
    text: pa.Array, column: Column, parsed: Parsed | None, source: Source, config: Config
) -> tuple[pa.Array, Column]:
    """A text file's column takes the type of what it holds. Text in a typed source stays text, whatever it means."""
    name, is_measure = column.name, config.columns.get(column.name) == "measure"
    is_label = words.mentions(name, words.KEYS | words.POSTCODES | words.STREETS | words.PHONES)
    is_label |= words.words(name)[-1] in words.CLASSES | words.NUMBERINGS | words.PEOPLE
    if parsed and not parsed.times and not is_measure and has_leading_zeros(text):
        parsed = None
    if parsed and parsed.stray:
        has_levels = not parsed.times and len(pc.unique(text)) <= min(FEW_LEVELS, len(text) / 3)
        # Ticket numbers mix digits and letters. Amounts with fractions do not, even if a third of them read "<0.5".
        is_clear = parsed.values.null_count - tidy(text).null_count <= (1 - MOSTLY) * len(text)
        is_clear |= pa.types.is_floating(parsed.values.type)
        if is_measure or (source.untyped and is_clear and not is_label and not has_levels):
            raise stray_error(name, parsed, f"Set columns.{name} to category, or fix the cell.")
        if not is_label and not has_levels:
            source.notes.append(
                f"{name} mixes {'dates' if parsed.times else 'numbers'} with other text, so it is read as text."
            )
        parsed = None
    if parsed is None:
        text = tidy(text) if source.untyped else text
        return text, column
    if parsed.times:
        values = stored_times(parsed.times, parsed.values)
        if "%y" in parsed.times.format:
            source.notes.append(f"{name}: two-digit years are read as 1969 to 2068.")
        if source.untyped and ("%d" in parsed.times.format or not parsed.times.has_day):  # no type holds just a month
            return values, replace(column, kind=kind_of(values.type), type=values.type)
        column = replace(column, kind=kind_of(values.type), format=parsed.times.format)
        decimals = 6 if pc.any(pc.not_equal(pc.microsecond(parsed.values), 0)).as_py() else 3
        return format_times(parsed.values, parsed.times.format, decimals).cast(text.type), column
    values = storable(parsed.values)
    if source.untyped:
        return values, replace(column, kind=kind_of(values.type), type=values.type)
    if pa.types.is_boolean(values.type) or (is_label and not is_measure):
        return text, column
    return values.cast(text.type), replace(column, kind=kind_of(values.type))


def _as_dates_if_digits(array: pa.Array, column: Column, config: Config) -> tuple[pa.Array, Column]:
    """20141013 and 141013 keep their type, and are modelled as the days that they are."""
    is_digits = pa.types.is_integer(array.type) or pa.types.is_float64(array.type) or is_text(array.type)
    is_free = config.columns.get(column.name, "measure") == "measure" and not column.format
    if not is_digits or not is_free or array.null_count == len(array):
        return array, column
    is_named = words.mentions(column.name, words.TIMES)
    if not is_named and words.mentions(column.name, words.KEYS | words.NUMBERINGS | words.POSTCODES | words.CLASSES):
        return array, column
    try:
        probe = array.drop_null()[:20].cast(pa.int64()).to_numpy()
        if (probe % 100 > 31).any() or ((probe // 100 % 100 > 12).any() and (probe % 100 > 12).any()):
            return array, column
        distinct = pc.unique(array).drop_null().cast(pa.int64())
    except pa.ArrowInvalid:
        return array, column
    spelling = digit_format(distinct) if is_named or len(distinct) >= BEYOND_CHANCE else None
    return array, replace(column, kind="date", format=spelling) if spelling else column
