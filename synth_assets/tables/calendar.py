"""Dates that are split over year, month and day columns."""

import numpy as np

from synth_assets.tables import words
from synth_assets.tables.schema import Calendar, Schema

YEARS, MONTHS, DAYS = {"year", "yr", "yyyy"}, {"month", "mo", "mon", "mm"}, {"day", "dd", "dom"}
LEAP_YEAR = 2000  # stands in where there is no year


def find_calendars(values: dict[str, np.ndarray]) -> tuple[Calendar, ...]:
    """Among encoded measures, those named as parts of one date whose every row is a real day."""

    def named(part: set[str]) -> dict[frozenset[str], str]:
        rests = {name: frozenset(words.words(name)) - MONTHS - part - {"of"} for name in values}
        own = [name for name in values if part & set(words.words(name)) and (part is DAYS or not is_day(name))]
        return {rests[name]: name for name in own}

    def is_day(name: str) -> bool:
        return bool(DAYS & set(words.words(name)))

    years, months = named(YEARS), named(MONTHS)
    found = [Calendar(years.get(rest), months[rest], day) for rest, day in named(DAYS).items() if rest in months]
    return tuple(
        calendar
        for calendar in found
        if not ((values[calendar.month] > 12) | (values[calendar.day] > _month_length(values, calendar))).any()
    )


def settle_days(values: dict[str, np.ndarray], schema: Schema) -> None:
    """Move encoded days that fall past the end of their month onto its last day."""
    for calendar in schema.calendars:
        values[calendar.day] = np.minimum(values[calendar.day], _month_length(values, calendar))


def _month_length(values: dict[str, np.ndarray], calendar: Calendar) -> np.ndarray:
    year = np.nan_to_num(values[calendar.year], nan=LEAP_YEAR) if calendar.year else LEAP_YEAR
    months = ((year - 1970) * 12 + np.nan_to_num(values[calendar.month], nan=1) - 1).astype(int).astype("datetime64[M]")
    return ((months + 1).astype("datetime64[D]") - months.astype("datetime64[D]")).astype(float)
