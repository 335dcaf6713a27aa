"""Dates and times that are written as text or digits: finding their format, reading them and writing them back."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth_assets.tables.schema import is_text

MAX_FORMATS = 12  # tried on one column
YEAR_FIRST = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y-%m", "%Y年%m月%d日")
SPELLED = tuple(
    weekday + spelling.replace("%b", month)
    for weekday in ("", "%a, ", "%A, ")
    for spelling in ("%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%d %b %y", "%d%b%Y", "%b %d, %Y", "%b %d %Y", "%b %Y")
    for month in ("%b", "%B")
)
DAY_FIRST = tuple(f"%d{mark}%m{mark}{year}" for mark in "/-." for year in ("%Y", "%y"))
MONTH_FIRST = tuple(spelling.replace("%d", "%_").replace("%m", "%d").replace("%_", "%m") for spelling in DAY_FIRST)
CLOCKS = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p", "%I:%M%p", "%I:%M:%S%p", "%H%M%S")
DAY_AND_CLOCK = re.compile(
    r"(?P<day>.*?)(?P<gap>^|T|,? )(?P<clock>\d\d?:\d\d[\d:.]*( ?[AaPp][Mm])?|(?<=T)\d{6})"
    r"(?P<zone> ?(Z|UTC|GMT|[-+]\d\d(:?\d\d)?))?"
)
LEADING_DIGITS = {"%Y%m%d": (1800_01_01, 2200_00_00), "%Y%m": (1800_01, 2200_00), "%y%m%d": (1_01, 100_00_00)}


@dataclass(frozen=True)
class Times:
    values: pa.Array  # timestamps, in UTC if `zone` is set; null where a value is no time
    format: str  # the commonest
    zone: str | None
    has_day: bool
    has_clock: bool
    ordered: bool  # whether reading them took a choice between day first and month first


def read_times(text: pa.Array, *, day_first: bool) -> Times | None:
    """Distinct values as times, in however many formats they come. None if the first few are none."""
    values = pa.nulls(len(text), pa.timestamp("us"))
    counts: dict[str, int] = {}
    untried = np.ones(len(text), bool)
    for _ in range(MAX_FORMATS):
        if not untried.any():
            break
        place = int(untried.argmax())
        untried[place] = False
        spelling = _format_of(text[place].as_py(), day_first)
        if spelling is not None and spelling not in counts:
            unread = values.null_count
            values = pc.coalesce(values, parse_times(pc.if_else(values.is_null(), text, None), spelling))
            counts[spelling] = unread - values.null_count
            untried &= values.is_null().to_numpy(zero_copy_only=False)
    if not counts:
        return None
    has_clock = any("%M" in spelling for spelling in counts)
    return Times(
        values,
        format=max(counts, key=lambda spelling: (("%M" in spelling), ("%f" in spelling), counts[spelling])),
        zone=_zone(text) if any(spelling.endswith(("%z", "Z", "UTC", "GMT")) for spelling in counts) else None,
        has_day=any("%y" in spelling.lower() for spelling in counts),
        has_clock=has_clock,
        ordered=any(spelling.startswith(DAY_FIRST + MONTH_FIRST) for spelling in counts),
    )


def digit_format(distinct: pa.Array) -> str | None:
    """The format in which every one of some integers is a date, such as 20141013 or 141013, if there is one."""
    low, high = (end.as_py() for end in pc.min_max(distinct).values())
    for spelling, (first, last) in LEADING_DIGITS.items():
        if first <= low and high < last and high >= 1_00_00:
            days = parse_times(distinct[:20], spelling)
            if days.null_count == 0 and parse_times(distinct, spelling).null_count == 0:
                return spelling
    return None


def parse_times(written: pa.Array, spelling: str) -> pa.Array:
    """Timestamps from text or digits in a known format; null where a value is no such time."""
    import pandas as pd  # Arrow's strptime reads 30 February as 2 March

    distinct = written.dictionary_encode()
    text = distinct.dictionary
    if not is_text(text.type):
        text = pc.utf8_lpad(
            text.cast(pa.int64(), safe=False).cast(pa.string()), len(datetime(2000, 1, 1).strftime(spelling)), "0"
        )
    if spelling in ("%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S"):
        fits = pc.equal(pc.utf8_length(text), len(spelling) + 2)
        with suppress(pa.ArrowInvalid):  # Arrow's own ISO reader is strict, and many times faster
            return pc.if_else(fits, text, None).cast(pa.timestamp("us")).take(distinct.indices)
    times = pd.to_datetime(text.to_pandas(), format=spelling, errors="coerce", utc=True).dt.tz_localize(None)
    return pa.array(times).cast(pa.timestamp("us"), safe=False).take(distinct.indices)


def format_times(times: pa.Array, spelling: str, decimals: int | None) -> pa.Array:
    # Arrow's %S writes as many decimals as the unit has.
    unit = "s" if "%f" not in spelling else "ms" if (decimals or 0) <= 3 else "us"
    distinct = times.cast(pa.timestamp(unit), safe=False).dictionary_encode()
    spelling = spelling.replace(".%f", "").replace("%z", "+00:00")
    return pc.strftime(distinct.dictionary, spelling).take(distinct.indices)


def _format_of(value: str, day_first: bool) -> str | None:
    if not 4 <= len(value) <= 50 or not re.search(r"\d", value):
        return None
    days = YEAR_FIRST + (DAY_FIRST if day_first else MONTH_FIRST) + SPELLED
    parts = DAY_AND_CLOCK.fullmatch(value)
    if parts is None:
        return None if value.isdigit() else _first_that_reads(value, days)
    day = _first_that_reads(parts["day"], days) if parts["day"] else ""
    clock = _first_that_reads(re.sub(r"(\.\d{6})\d+", r"\1", parts["clock"]), CLOCKS)
    if day is None or clock is None:
        return None
    return day + parts["gap"] + clock + re.sub(r"[-+].*", "%z", parts["zone"] or "")


def _first_that_reads(value: str, formats: tuple[str, ...]) -> str | None:
    for spelling in formats:
        with suppress(ValueError):
            datetime.strptime(value, spelling)
            return spelling
    return None


def _zone(text: pa.Array) -> str:
    """The one offset that all values have, or else UTC."""
    offsets = pc.unique(pc.struct_field(pc.extract_regex(text, r"(?P<offset>[-+]\d\d(?::?\d\d)?)$"), 0)).to_pylist()
    if len(offsets) > 1 or offsets[0] is None:
        return "UTC"
    return f"{offsets[0][:3]}:{offsets[0][3:].lstrip(':') or '00'}".replace("+00:00", "UTC")
