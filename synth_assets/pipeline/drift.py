"""Whether a source still looks like the one that was last published. The profile is published with each version, so its
figures come from protected marginals and pooled levels only."""

from typing import Any

import numpy as np

from synth_assets.config import Config
from synth_assets.model.marginals.marginal import fit_marginal
from synth_assets.tables.encoding import encode, units
from synth_assets.tables.schema import Column, Table

Profile = dict[str, Any]

# A change of units is a factor of 1.6 (miles) or more, and a broken export loses a third of its rows or more.
MAX_FACTOR = 1.5
MAX_NULL_SHIFT = 0.2
MAX_LEVEL_SHIFT = 0.5  # the share of rows that would have to change level
MIN_VALUES = 50  # the middle of fewer moves by chance
MIDDLE = np.linspace(0.25, 0.75, 51)


def profile(table: Table, config: Config) -> Profile:
    encoded, unit = encode(table.rows, table.schema), units(table)
    columns = {
        column.name: {"kind": column.kind, "role": column.role}
        | (_figures(column, encoded[column.name], unit, config.privacy.min_group) if column.name in encoded else {})
        for column in table.schema.columns
    }
    location = table.schema.location
    return {"rows": table.source_rows, "crs": location and location.crs, "columns": columns}


def _figures(column: Column, values: np.ndarray, unit: np.ndarray, min_group: int) -> dict[str, Any]:
    known = np.isfinite(values)
    figures: dict[str, Any] = {"nulls": _coarse(1 - known.mean(), len(values), min_group)}
    if column.is_label:
        counts = np.bincount(values[known & (values >= 0)].astype(int), minlength=len(column.levels))
        shares = {
            str(level): round(count / max(known.sum(), 1), 2)
            for level, count in zip(column.levels, counts, strict=True)
        }
        return figures | {"levels": {level: share for level, share in shares.items() if share}}
    # Zeros look the same in any unit, and dates are meant to move on.
    sized = known & (values != 0)
    if column.kind in ("float", "integer") and len(np.unique(unit[sized])) >= max(MIN_VALUES, 4 * min_group):
        marginal = fit_marginal(values[sized], unit[sized], min_group=min_group, decimals=None)
        middle, (low, high) = marginal.quantile(MIDDLE), marginal.quantile(np.array([0.05, 0.95]))
        figures |= {"centre": middle.mean(), "size": np.abs(middle).mean(), "spread": high - low}
    return figures


def _coarse(share: float, rows: int, min_group: int) -> float:
    return round(share, 2) if min(share, 1 - share) * rows >= min_group else round(share)


def changes(last: Profile, now: Profile) -> list[str]:
    """The differences that a person should see before they are published, in words that quote no value."""
    found = []
    if _factor(last["rows"], now["rows"]) > MAX_FACTOR:
        found.append(f"The source has {now['rows']:,} rows, and had {last['rows']:,}.")
    if last["crs"] != now["crs"]:
        found.append("The coordinate system has changed.")
    found += [f"{name} is gone." for name in last["columns"] if name not in now["columns"]]
    for name, column in now["columns"].items():
        change = _column_change(last["columns"][name], column) if name in last["columns"] else "is new"
        if change:
            found.append(f"{name} {change}.")
    return found


def _column_change(last: dict[str, Any], now: dict[str, Any]) -> str | None:
    if (last["kind"], last["role"]) != (now["kind"], now["role"]):
        return f"was {last['kind']} ({last['role']}) and is {now['kind']} ({now['role']})"
    if abs(now.get("nulls", 0) - last.get("nulls", 0)) > MAX_NULL_SHIFT:
        return f"was {last['nulls']:.0%} null and is {now['nulls']:.0%}"
    if "levels" in last:
        before, after = last["levels"], now["levels"]
        moved = sum(abs(before.get(level, 0) - after.get(level, 0)) for level in before | after) / 2
        return f"has other levels in {moved:.0%} of its rows" if moved > MAX_LEVEL_SHIFT else None
    if "size" in last and "size" in now:
        if _factor(last["size"], now["size"]) > MAX_FACTOR:
            return f"has values {now['size'] / last['size']:.2g} times as large: its unit may have changed"
        if abs(now["centre"] - last["centre"]) > max(now["spread"], last["spread"]) > 0:
            return "has moved by more than its own spread"
    return None


def _factor(a: float, b: float) -> float:
    return max(a, b) / min(a, b) if min(a, b) else 1


def explain(changes: list[str]) -> str:
    accept = "To accept the change, start a run by hand, in the UI or with synth-assets run."
    return " ".join(["Not published, since the source has changed its shape.", *changes, accept])
