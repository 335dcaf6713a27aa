"""Hidden variables: the parts that a column is better drawn in than whole."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from synth_assets.model.marginals.variables import HIDDEN
from synth_assets.model.rules import Rules
from synth_assets.model.rules.finding import ancestors
from synth_assets.model.rules.formulas import DAY, THURSDAY, DatePart, Encoded, Linear, Part, rounded
from synth_assets.model.rules.rule import Equality, Ordering, half_step
from synth_assets.tables.schema import Column, Schema

# A gap this much narrower than its column would be lost in the column's own noise.
TIGHT_GAP, TIGHT_DURATION = 0.1, 0.7
MIN_WEEKS, MIN_DAYS = 4, 2  # for a rhythm to show


@dataclass(frozen=True)
class Hidden:
    name: str
    values: np.ndarray
    decimals: int | None
    is_time: bool = False


def split_columns(
    schema: Schema, encoded: Encoded, rules: Rules, fixed: Collection[str]
) -> tuple[list[Hidden], dict[str, Equality]]:
    """The hidden variables, and the rules' derivations together with those that put split columns together again."""
    hidden, derived = [], dict(rules.derived)
    orderings = [
        rule.test for rule in rules.all if isinstance(rule.test, Ordering) and np.isnan(rule.test.sentinels).all()
    ]
    gaps = [(_gap(ordering, schema, encoded), ordering) for ordering in orderings]
    for gap, ordering in sorted(gaps, key=lambda pair: _spread(pair[0].values) / _spread(encoded[pair[1].high])):
        high = schema[ordering.high]
        tight = _spread(gap.values) < _spread(encoded[high.name]) * (TIGHT_DURATION if _is_moment(high) else TIGHT_GAP)
        free = high.name not in {*fixed, *derived, *ancestors([ordering.low], derived)}
        if free and tight:
            hidden.append(gap)
            derived[high.name] = _sum(high, Linear((ordering.low, gap.name), (ordering.scale, 1.0)))
    for column in schema.columns:
        if _is_moment(column) and column.name not in {*fixed, *derived}:
            parts = list(_rhythm(column, encoded))
            if len(parts) > 1:
                hidden += [part for part, _ in parts]
                per_day = DAY / _seconds(column)
                start = -THURSDAY * per_day if parts[0][1] > per_day else 0.0
                derived[column.name] = _sum(
                    column, Linear(tuple(p.name for p, _ in parts), tuple(w for _, w in parts), start)
                )
    return hidden, derived


def _is_moment(column: Column) -> bool:
    return column.role == "measure" and column.kind in ("date", "timestamp")


def _seconds(column: Column) -> int:
    return DAY if column.kind == "date" else 1


def _spread(values: np.ndarray) -> float:
    return float(np.ptp(np.quantile(values[np.isfinite(values)], [0.02, 0.98]))) + 1e-300


def _sum(column: Column, formula: Linear) -> Equality:
    return Equality(column.name, formula, half_step(column.decimals), 1e-12)


def _gap(ordering: Ordering, schema: Schema, encoded: Encoded) -> Hidden:
    places = [schema[name].decimals for name in ordering.columns]
    decimals = None if None in places or ordering.scale < 1 else max(p or 0 for p in places)
    with np.errstate(invalid="ignore"):
        values = rounded(encoded[ordering.high] - encoded[ordering.low] * ordering.scale, decimals)
    return Hidden(f"{HIDDEN}{ordering.high} less {ordering.low}", values, decimals)


def _rhythm(column: Column, encoded: Encoded) -> Iterator[tuple[Hidden, float]]:
    """The week, weekday and time of day, as far as the column's span and grain show them, each with its weight."""

    def part(name: Part, decimals: int | None = 0) -> Hidden:
        values = DatePart(column.name, name, _seconds(column)).evaluate(encoded)
        return Hidden(f"{HIDDEN}{name} of {column.name}", rounded(values, decimals), decimals, is_time=True)

    date, per_day = part("date"), DAY / _seconds(column)
    days = np.unique(date.values[np.isfinite(date.values)])
    if len(days) < MIN_DAYS or np.median(np.diff(days)) >= 28:
        return
    if _spread(date.values) >= 7 * MIN_WEEKS:
        yield from ((part("week"), 7 * per_day), (part("weekday"), per_day))
    else:
        yield date, per_day
    time = part("time of day", column.decimals)
    if np.nanmax(time.values) > 0:
        yield time, 1.0
