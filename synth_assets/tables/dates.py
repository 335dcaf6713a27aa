"""Dates and times that are written as text or digits: finding their format, reading them and writing them back."""

import pyarrow as pa
import pyarrow.compute as pc

from synth_assets.tables.schema import is_text


def parse_times(written: pa.Array, spelling: str) -> pa.Array:
    """Timestamps from text or digits in a known format; null where a value is no such time."""
    import pandas as pd  # Arrow's strptime reads 30 February as 2 March

    distinct = written.dictionary_encode()
    text = distinct.dictionary
    if not is_text(text.type):
        text = pc.utf8_lpad(text.cast(pa.int64(), safe=False).cast(pa.string()), len(spelling), "0")
    times = pd.to_datetime(text.to_pandas(), format=spelling, errors="coerce", utc=True).dt.tz_localize(None)
    return pa.array(times).cast(pa.timestamp("us"), safe=False).take(distinct.indices)


def format_times(times: pa.Array, spelling: str, decimals: int | None) -> pa.Array:
    # Arrow's %S writes as many decimals as the unit has.
    unit = "s" if "%f" not in spelling else "ms" if (decimals or 0) <= 3 else "us"
    distinct = times.cast(pa.timestamp(unit), safe=False).dictionary_encode()
    spelling = spelling.replace(".%f", "").replace("%z", "+00:00")
    return pc.strftime(distinct.dictionary, spelling).take(distinct.indices)
