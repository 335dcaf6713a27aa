"""The `rules` gate: every row is one that the source's types, levels, ranges and rules allow."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pyarrow as pa

from synth_assets.config import Config
from synth_assets.model.expressions.expression import Expression
from synth_assets.model.rules import Rule
from synth_assets.model.rules.rule import Condition
from synth_assets.model.steering.where import Where, parse_where
from synth_assets.quality.departures import Departures, Subject, each
from synth_assets.quality.statistics.noise import crowding, rate_not_excluded
from synth_assets.tables.encoding import encode, encode_column, units
from synth_assets.tables.geometry import as_points, shapes
from synth_assets.tables.schema import Column, Location, Table, plain

Key = tuple[str, str]  # a measure, and a column or a rule

MANY_CODES = 10

TITLES = {
    "ranges": "Share of rows outside the source's range",
    "types": "Share of rows with a fraction in a column of integers",
    "codes": "Share of rows with a level that the source lacks",
    "geometry": "Share of rows whose geometry is invalid or of another type",
    "declared_rules": "Share of rows that break a declared rule",
    "found_rules": "Share of rows that break a rule of the source",
}
ADVICE = {
    "ranges": "Check the column's units.",
    "types": "Round the column.",
    "codes": "Check how the levels are spelt.",
    "geometry": "Repair the geometry, or write the source's type.",
    "declared_rules": "Use `method: chain` or `copula`, and check that the declared rules can all hold at once.",
    "found_rules": "Use `method: chain` or `copula`, or declare the rule under `rules`.",
}


@dataclass(frozen=True)
class Rulebook:
    """What rows are held to. It has the source's true extremes, which never leave it."""

    real: Table
    rules: Sequence[Rule]
    ranges: dict[str, tuple[float, float]]
    own: bool  # our own model knows the source's every level, and must show no rare one
    where: Where  # for what its rule reads of the rows' places
    drawn_geometry: bool  # under `at` it is the user's, of any type

    def is_closed(self, label: Column) -> bool:
        """Whether the source shows every level that there is: many codes, of which none is rare, leave out none."""
        is_complete = len(label.levels) >= MANY_CODES and not self.real.rare_levels.get(label.name)
        return self.own or (label.role == "code" and is_complete)

    def tally(self, batch: pa.Table) -> dict[Key, int]:
        """How many rows of a batch go against each entry."""
        schema, encoded = self.real.schema, encode(batch, self.real.schema)
        encoded |= self.where.places_of(batch, schema)
        unknown = {c.name: rows for c in schema.columns if c.is_label and (rows := encoded[c.name] < 0).any()}
        broken = {}
        for rule in self.rules:
            unjudged = [unknown[name] for name in rule.columns if name in unknown]
            broken[_kind(rule), rule.text] = reduce(np.greater, unjudged, rule.broken(encoded))
        for name, (low, high) in self.ranges.items():
            broken["ranges", name] = (encoded[name] < low) | (encoded[name] > high)
        for column in schema.columns:
            if column.name in unknown:
                rare = () if self.own else self.real.rare_levels.get(column.name, ())
                allowed = replace(column, levels=column.levels + rare)
                broken["codes", column.name] = encode_column(batch[column.name], allowed) < 0
            elif _has_integers(column) and not pa.types.is_integer(batch[column.name].type):
                broken["types", column.name] = np.floor(encoded[column.name]) < encoded[column.name]
        if self.drawn_geometry and schema.location and schema.geometry in batch.column_names:
            broken["geometry", schema.geometry] = _invalid(plain(batch[schema.geometry]), schema.location)
        return {key: int(np.count_nonzero(rows)) for key, rows in broken.items()}


def write_rulebook(real: Table, rules: Sequence[Rule], config: Config, *, own: bool) -> Rulebook:
    ranges = {
        name: (np.fmin.reduce(values), np.fmax.reduce(values))
        for name, values in encode(real.rows, real.schema).items()
        if real.schema[name].role == "measure"
    }
    where = parse_where(config.where, real.schema) if config.where else Where()
    asked = [Rule(config.where, Condition(Expression("and", where.conjuncts)), declared=True)] if config.where else []
    return Rulebook(real, [*rules, *asked], ranges, own, where, not config.at)


def measure(
    book: Rulebook, broken: Counter[Key], sample: Table, alike: Table | None, risk: float, tolerance: float = 0.0
) -> list[Departures]:
    """`broken` counts all the rows that `sample` was drawn from.

    `alike` are the real rows that it should resemble. With none, no rate is known, and only exact rules are judged.
    """
    real, schema = alike or book.real, book.real.schema
    owners, usual = units(real), book.tally(real.rows)
    n, m = int(owners.max()) + 1, sample.source_rows / crowding(units(sample))
    labels = [column for column in schema.columns if column.is_label]
    columns = {rule.text: rule.columns for rule in book.rules}

    def departures(kind: str, names: list[str], noise: np.ndarray | float = 0.0) -> Departures:
        shares = np.array([broken[kind, name] for name in names]) / sample.source_rows
        rates = [usual.get((kind, name), 0) / len(real) for name in names]

        def subject(j: int) -> Subject:
            return columns.get(names[j], (names[j],)), names[j]

        return Departures(kind, TITLES[kind], shares, tolerance, noise, ADVICE[kind], subject, rates, shares)

    # The share of rows with an unseen level is about that of the levels seen once (Good 1953), which are all rare.
    rare = np.array([len(real.rare_levels.get(column.name, ())) for column in labels])
    unseen = rate_not_excluded(np.minimum(rare / n, 1), n, m, each(risk / 3, np.ones(len(labels))))
    exact = [
        departures("types", [column.name for column in schema.columns if _has_integers(column)]),
        departures("codes", [column.name for column in labels], np.where([*map(book.is_closed, labels)], 0, unseen)),
        departures("geometry", [schema.geometry] if schema.geometry in sample.rows.column_names else []),
        departures("declared_rules", [rule.text for rule in book.rules if rule.declared]),
    ]
    if alike is None:
        return exact

    # A rule is found because it happens to hold in the source, so the risk is shared among all that might have been.
    candidates = (len(book.ranges) + sum(len(column.levels) for column in labels) + 1) ** 2
    found = [rule.text for rule in book.rules if not rule.declared]
    rates = np.array([usual["found_rules", text] for text in found]) / len(real)
    evidence = np.where(rates > 0, len(real) / crowding(owners), n)  # one large unit may hold all the exceptions
    return [
        departures("ranges", [*book.ranges], rate_not_excluded(1 / n, n, m, each(risk / 3, np.ones(len(book.ranges))))),
        *exact,
        departures("found_rules", found, rate_not_excluded(rates, evidence, m, risk / 3 / candidates)),
    ]


def _kind(rule: Rule) -> str:
    return "declared_rules" if rule.declared else "found_rules"


def _has_integers(column: Column) -> bool:
    return column.role == "measure" and column.kind == "integer"


def _invalid(wkb: pa.Array, location: Location) -> np.ndarray:
    """Null and empty geometries are missing values, which `ks` counts."""
    points = as_points(wkb) if "Point" in location.geometry_types else None
    if points is not None:
        return np.isinf(points[0]) | np.isinf(points[1])
    import shapely

    geometry = shapes(wkb)
    types = [shapely.GeometryType[name.split()[0].upper()] for name in location.geometry_types]
    sound = shapely.is_valid(geometry) & np.isin(shapely.get_type_id(geometry), types)
    return ~(sound | shapely.is_empty(geometry) | wkb.is_null().to_numpy(zero_copy_only=False))
