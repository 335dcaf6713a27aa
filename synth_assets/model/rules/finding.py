"""All of a table's rules, and which columns they derive from others."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from synth_assets.config import Config
from synth_assets.errors import InputError
from synth_assets.model.expressions.expression import Expression, parse
from synth_assets.model.rules.equalities import find_equalities
from synth_assets.model.rules.formulas import Encoded, Formula, Solved
from synth_assets.model.rules.lookups import find_forced, find_lookups
from synth_assets.model.rules.orderings import find_orderings
from synth_assets.model.rules.rule import Condition, Equality, Forced, Ordering, RealDate, Rule, Test, half_step
from synth_assets.tables.encoding import encode, units
from synth_assets.tables.schema import TEMPORAL, Column, Schema, Table

MAX_NAMED_LEVELS = 3
DATE_PART_NAMES = ("year|yr|yyyy", "month|mo|mon|mm", "day|dd|dom")


@dataclass(frozen=True)
class Rules:
    all: tuple[Rule, ...]
    derived: dict[str, Equality]  # by the column that each gives
    declared: tuple[str, ...] = ()  # the derived columns that allow no exception

    def summary(self) -> dict[str, Any]:
        listed = [
            {"rule": rule.text, "origin": "declared" if rule.declared else "found", "exceptions": rule.exceptions}
            for rule in self.all
        ]
        return {"count": len(listed), "derived columns": len(self.derived), "rules": listed}


def find_rules(table: Table, config: Config) -> Rules:
    schema, encoded, owners = table.schema, encode(table.rows, table.schema), units(table)
    min_group = config.privacy.min_group
    columns = [column for column in schema.columns if column.is_modelled]
    measures = [column for column in columns if column.role == "measure"]
    fixed = {config.class_column or "", *(name for pair in config.correlations for name in pair[:2])}
    fixed |= {coupling[0] for coupling in config.couplings}
    rules: list[Rule] = []
    derived: dict[str, Equality] = {}

    def add(text: str, test: Test, declared: bool = False) -> None:
        rules.append(Rule(text, test, declared, int(test.broken(encoded).sum())))

    def derive(equality: Equality) -> bool:
        free = equality.column not in fixed and equality.column not in derived
        if free and equality.column not in ancestors(equality.formula.columns, derived):
            derived[equality.column] = equality
            return True
        return False

    for text in config.rules:
        expression = parse(text, schema)
        add(text, Condition(expression), declared=True)
        for conjunct in expression.conjuncts():
            any(derive(equality) for equality in _solutions(conjunct, schema, encoded))
        if rules[-1].exceptions > len(table) / 2:
            raise InputError(
                f"rules: {text} fails in {rules[-1].exceptions:,} of the source's {len(table):,} rows. "
                "Correct or remove it."
            )
    declared = tuple(derived)

    if columns:
        numbers = {c.name: c.decimals for c in measures if c.name not in derived and c.kind not in TEMPORAL}
        for equality in (
            *find_equalities(encoded, numbers, fixed),
            *find_lookups(columns, encoded, owners, min_group=min_group),
        ):
            if derive(equality):
                add(f"{equality.column} = {equality.formula.describe()}", equality)  # type: ignore[union-attr]
        for forced in find_forced([c for c in columns if c.name not in derived], encoded, owners, min_group=min_group):
            add(_describe_forced(forced, schema), forced)
    for ordering in find_orderings(measures, encoded, owners, min_group=min_group) if measures else ():
        add(_describe_ordering(ordering, schema), ordering)
    for date in _split_dates(measures, encoded):
        add("{}, {} and {} make a date".format(*date.columns), date)
    return Rules(tuple(rules), derived, declared)


def ancestors(names: Collection[str], derived: dict[str, Equality]) -> set[str]:
    """The named columns and all that they are derived from."""
    return set(names).union(*(ancestors(derived[name].formula.columns, derived) for name in names if name in derived))


def _solutions(equation: Expression, schema: Schema, encoded: Encoded) -> Iterator[Equality]:
    """Ways to make a declared equation hold by deriving one of its measures, the one that stands alone first."""
    if equation.op != "eq":
        return
    alone = equation.definition()
    others: list[tuple[str, Formula]] = [(name, Solved(equation, name)) for name in equation.columns[::-1]]
    for name, formula in [alone, *others] if alone else others:
        if schema[name].role == "measure" and formula.columns:
            equality = Equality(name, formula, half_step(schema[name].decimals), 1e-6)
            if equality.explains(encoded).mean() >= 0.5:
                yield equality


def _split_dates(measures: Sequence[Column], encoded: Encoded) -> Iterator[RealDate]:
    def named(pattern: str, low: int, high: int) -> list[str]:
        words = {c.name: re.sub(r"(?<=[a-z])(?=[A-Z])", " ", c.name).lower() for c in measures}
        return [
            name
            for name, text in words.items()
            if re.search(f"(?<![a-z])({pattern})(?![a-z])", text)
            and not ((encoded[name] < low) | (encoded[name] > high)).any()
        ]

    years, months, days = map(named, DATE_PART_NAMES, (0, 1, 1), (9999, 12, 31), strict=True)
    for parts in zip(years, months, days, strict=False):
        if not RealDate(parts).broken(encoded).any():
            yield RealDate(parts)


def _describe_value(value: float, column: Column) -> str:
    if np.isnan(value):
        return "null"
    if column.is_label:
        return str(column.levels[int(value)])
    return "its placeholder" if column.kind in TEMPORAL else f"{value + column.origin:.10g}"


def _describe_forced(forced: Forced, schema: Schema) -> str:
    cases = [_describe_value(case, schema[forced.key]) for case in forced.cases]
    listed = " or ".join(cases) if len(cases) <= MAX_NAMED_LEVELS else f"one of {len(cases)} levels"
    return f"{forced.column} is {_describe_value(forced.value, schema[forced.column])} when {forced.key} is {listed}"


def _describe_ordering(ordering: Ordering, schema: Schema) -> str:
    unless = [
        f"{name} is {_describe_value(sentinel, schema[name])}"
        for name, sentinel in zip(ordering.columns, ordering.sentinels, strict=True)
        if not np.isnan(sentinel)
    ]
    text = f"{ordering.low} {'<' if ordering.strict else '<='} {ordering.high}"
    return f"{text}, unless {' or '.join(unless)}" if unless else text
