"""Finding pairs of measures of which one never exceeds the other."""

from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np

from synth_assets.model.groups import has_group
from synth_assets.model.rules.formulas import DAY, Encoded
from synth_assets.model.rules.rule import MIN_HOLDS, Ordering
from synth_assets.tables.schema import Column

SCREEN_ROWS = 600
MIN_CHANCE = 0.05  # of unrelated rows must break it, or the ranges alone account for it
MIN_EXPECTED = 20  # rows that would break it by chance
SENTINEL_SHARE = 0.02


def find_orderings(
    columns: Sequence[Column], encoded: Encoded, units: np.ndarray, *, min_group: int
) -> Iterator[Ordering]:
    """Orderings among measures of one sort, but for those that two others imply."""
    sentinels = {c.name: _sentinel(encoded[c.name], units, min_group) for c in columns}
    live = {
        c.name: np.where(encoded[c.name] == sentinels[c.name], np.nan, encoded[c.name]) * _seconds(c) for c in columns
    }
    sample = np.column_stack([values[:: max(len(values) // SCREEN_ROWS, 1)] for values in live.values()])
    plausible = np.array([(sample[:, [j]] > sample).mean(0) for j in range(len(columns))]) <= 3 * (1 - MIN_HOLDS)
    found: dict[tuple[str, str], Ordering] = {}
    ranked = {name: np.sort(values[~np.isnan(values)]) for name, values in live.items()}
    for (i, low), (j, high) in permutations(enumerate(columns), 2):
        if not plausible[i, j] or _sort(low) != _sort(high) or not len(ranked[high.name]) or not len(ranked[low.name]):
            continue
        if ranked[low.name][-1 - len(ranked[low.name]) // 200] <= ranked[high.name][len(ranked[high.name]) // 200]:
            continue
        both = ~np.isnan(live[low.name] + live[high.name])
        a, b = live[low.name][both], live[high.name][both]
        by_chance = np.searchsorted(np.sort(b), a).sum() / max(len(a), 1)
        exceptions, allowed = int(np.sum(a > b)), (1 - MIN_HOLDS) * len(a)
        if by_chance >= max(MIN_CHANCE * len(a), MIN_EXPECTED, 10 * exceptions) and exceptions <= allowed:
            if (a == b).all():
                continue
            # A sentinel is named only where the rule needs it.
            plain = Ordering(
                low.name,
                high.name,
                _seconds(low) / _seconds(high),
                bool(_seconds(low) > 0 and low.kind in ("date", "timestamp") and not (a == b).any()),
            )
            broken = plain.broken(encoded)
            needed = [
                sentinels[c.name] if (encoded[c.name][broken] == sentinels[c.name]).sum() > exceptions else np.nan
                for c in (low, high)
            ]
            found[low.name, high.name] = Ordering(
                low.name, high.name, plain.scale, plain.strict, (needed[0], needed[1])
            )
    always = {pair for pair, ordering in found.items() if np.isnan(ordering.sentinels).all()}
    complete = [c.name for c in columns if not np.isnan(encoded[c.name]).any()]
    for (lower, upper), ordering in found.items():
        if not any((lower, between) in always and (between, upper) in always for between in complete):
            yield ordering


def _sort(measure: Column) -> str:
    return "moment" if measure.kind in ("date", "timestamp") else "time" if measure.kind == "time" else "number"


def _seconds(measure: Column) -> float:
    return DAY if measure.kind == "date" else 1


def _sentinel(values: np.ndarray, units: np.ndarray, min_group: int) -> float:
    """A common end value that lies further from the next than the others spread, as 0 does from years; else NaN."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    for end, rest in ((0, distinct[1:]), (-1, distinct[:-1])) if len(distinct) > 2 else ():
        far = np.abs(rest - distinct[end]).min() > np.ptp(rest)
        if far and counts[end] >= SENTINEL_SHARE * len(values) and has_group(units[values == distinct[end]], min_group):
            return float(distinct[end])
    return np.nan
