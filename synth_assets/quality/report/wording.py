"""Numbers, dates and lengths as a reader would write them."""

import numpy as np

from synth_assets.tables.encoding import DAY
from synth_assets.tables.schema import Column

MILLION = 10**6


def figure(number: float | None) -> str:
    """To three significant digits, or whole."""
    if number is None or np.isnan(number):
        return "–"
    if abs(number) >= 100:
        return f"{number:,.0f}".replace("-", "−") if abs(number) < MILLION**2 else f"{number:.3g}"
    digits = 3 if abs(number) < 1 else 2 if abs(number) < 10 else 1
    return (
        f"{round(number, digits) + 0:g}".replace("-", "−") if round(number, digits) or not number else f"{number:.1g}"
    )


def value(number: float, column: Column | None) -> str:
    """An encoded value of a column, or of a derived measure, that is already round."""
    kind = column.kind if column else "float"
    if kind in ("date", "timestamp", "time"):
        moment = str(np.datetime64(round(number * DAY if kind == "date" else number), "s"))
        return {
            "date": moment[:-9],
            "timestamp": moment[:-3].removesuffix("T00:00").replace("T", " "),
            "time": moment[-8:-3],
        }[kind]
    if column and column.origin:
        return f"{column.origin + round(number):,}"
    return (f"{number + 0:,.10g}" if abs(number) >= 10_000 else f"{number + 0:.10g}").replace(
        "-", "−"
    )  # 1990, not 1,990


def length(metres: float, crs: str | None) -> str:
    if crs is None:
        return f"{figure(metres)} units"
    return f"{figure(metres / 1000)} km" if metres >= 1000 else f"{figure(metres)} m"


def shortened(text: str, letters: int) -> str:
    return text if len(text) <= letters else text[: letters - 1] + "…"
