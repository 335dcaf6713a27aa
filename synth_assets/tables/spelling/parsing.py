"""What a column of text holds: numbers, dates, booleans or just text. Each is settled over the whole column."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth_assets.errors import InputError, OpenQuestion
from synth_assets.tables.spelling.dates import Times, read_times
from synth_assets.tables.spelling.numerals import MARKS, could_be_grouped, read_plain, respell

# These are missing in any column. "NA" is too, except among other two-letter codes, where it is Namibia.
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "(null)", "NaN", "nan", "<NA>", "\\N")
# These are missing among numbers and dates, in any case of letters. Among words, "None" and "unknown" are levels.
NO_VALUE = (
    *(word.lower() for word in MISSING),
    *("none", "nil", "nat", "n.a.", "n.a", "nd", "n/d", "no data", "missing", "unknown", "not available"),
    *("-", "--", "---", "–", "—", ".", "..", "?", "#div/0!", "#value!", "#ref!", "#num!", "#null!", "0000-00-00"),
)
PADDING = " \t\r\n\0\u00a0\u200b\u3000\ufeff"
MOSTLY = 0.9  # a column with this share of numbers or dates was meant to hold nothing else
PROBE = 200  # values that are enough to show that a column holds words


@dataclass(frozen=True)
class Conventions:
    """How to read 1.234 and 01/02/2024 where their own column does not show it. None asks the user."""

    decimal: str | None = None
    day_first: bool | None = None


@dataclass(frozen=True)
class Parsed:
    values: pa.Array  # null where a cell is missing or stray
    stray: tuple[int, str] | None = None  # the first cell that is neither missing nor like the rest, and its row
    shown: Conventions = Conventions()  # those that this column proves
    times: Times | None = None


def parse(name: str, text: pa.Array, conventions: Conventions, *, share: float) -> Parsed | None:
    """The column as numbers, times or booleans, if at least `share` of its values are such."""
    numbers = read_plain(pc.if_else(pc.equal(text, ""), None, text))
    if numbers is not None and pa.types.is_integer(numbers.type):
        return Parsed(numbers) if numbers.null_count < len(numbers) else None
    if numbers is not None and not could_be_grouped(text.filter(pc.is_finite(numbers))):
        return Parsed(numbers, shown=Conventions(decimal="."))
    text = pc.utf8_trim(text, PADDING)
    text = pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(NO_VALUE, text.type)), None, text)
    cells = text.dictionary_encode()
    distinct = cells.dictionary
    if len(distinct) == 0:
        return None
    if len(distinct) <= 6 and {value.lower() for value in distinct.to_pylist()} <= {"true", "false"}:
        return Parsed(pc.equal(pc.utf8_lower(text), "true"))
    if pc.mean(pc.match_substring_regex(text.drop_null()[:PROBE], r"(?i)\pN|inf")).as_py() < share / 2:
        return None
    for readings in (_as_numbers(distinct), _as_times(distinct)):
        parsed = _settle(name, text, [replace(r, values=r.values.take(cells.indices)) for r in readings], conventions)
        if parsed and len(text) - parsed.values.null_count >= max(share * (len(text) - text.null_count), 1):
            strays = pc.indices_nonzero(pc.and_(text.is_valid(), parsed.values.is_null()))
            return replace(parsed, stray=(strays[0].as_py() + 1, text[strays[0].as_py()].as_py()) if strays else None)
    return None


def stray_error(name: str, parsed: Parsed, advice: str) -> InputError:
    row, value = parsed.stray or (0, "")
    return InputError(f'{name}: row {row:,} holds "{value}", not a {"date" if parsed.times else "number"}. {advice}')


def tidy(text: pa.Array) -> pa.Array:
    """Cells of words, with stray spaces gone and missing values null."""
    cells = text.dictionary_encode()
    written = cells.dictionary
    trimmed = pc.utf8_trim(written, PADDING)
    others = trimmed.filter(pc.invert(pc.is_in(trimmed, pa.array(MISSING, text.type))))
    is_codes = len(others) > 1 and pc.mean(pc.match_substring_regex(others, "^[A-Z]{2}$")).as_py() >= MOSTLY
    missing = pa.array([word for word in MISSING if not (is_codes and word == "NA")], text.type)
    # One level that has the same padding wherever it occurs is spelled so, and code that reads the source expects it.
    is_spelling = pc.sum(pc.not_equal(written, trimmed)).as_py() == 1 < len(others) == len(pc.unique(others))
    return pc.if_else(pc.is_in(trimmed, missing), None, written if is_spelling else trimmed).take(cells.indices)


def has_leading_zeros(text: pa.Array) -> bool:
    """Whether a number would lose what some value starts with: the 0 of a postcode, or the + of a telephone number."""
    return bool(pc.any(pc.match_substring_regex(text, r"^\s*(0\d+|0\d[\d ]{7,}|\+\d[\d ]{8,}|\d{20,})\s*$")).as_py())


def _as_numbers(distinct: pa.Array) -> Iterator[Parsed]:
    for mark in MARKS:
        numbers = read_plain(respell(distinct, mark))
        if numbers is not None:
            yield Parsed(numbers, shown=Conventions(decimal=mark))


def _as_times(distinct: pa.Array) -> Iterator[Parsed]:
    for day_first in (True, False):
        times = read_times(distinct, day_first=day_first)
        if times is not None:
            yield Parsed(times.values, shown=Conventions(day_first=day_first if times.ordered else None), times=times)
            if not times.ordered and times.values.null_count == 0:
                return


def _settle(name: str, text: pa.Array, readings: list[Parsed], conventions: Conventions) -> Parsed | None:
    """The reading that leaves the fewest cells unread; in a tie that matters, the one that follows convention."""
    if len(readings) < 2 or readings[0].values.null_count != readings[1].values.null_count:
        return min(readings, key=lambda reading: reading.values.null_count, default=None)
    one, other = readings
    is_times = one.times is not None
    unread = (one.values.null_count - text.null_count) / (len(text) - text.null_count)
    if one.values.equals(other.values) or unread > 0.5:
        return replace(one, shown=Conventions())
    convention = conventions.day_first if is_times else conventions.decimal
    if convention is None and one.times is not None and one.times.format.startswith("%d."):
        convention = True  # nobody writes month.day.year
    if convention is not None:
        return replace(one if convention in (True, ".") else other, shown=Conventions())
    ours, theirs = (reading.values.to_numpy(zero_copy_only=False) for reading in readings)
    row = int(np.argmax((ours != theirs) & text.is_valid().to_numpy(zero_copy_only=False)))
    found = f'{name}: row {row + 1:,} holds "{text[row]}", and no value shows'
    if is_times:
        message = f"{found} whether the day or the month comes first. Set day_first to true or false."
        raise OpenQuestion(message, "day_first: true", {"day_first": True})
    message = f"{found} whether that marks decimals or thousands. Set decimal to '.' or ','."
    raise OpenQuestion(message, "decimal: ','", {"decimal": ","})
