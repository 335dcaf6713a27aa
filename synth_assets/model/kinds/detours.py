"""Floors under what grows with a trip's length: no road is shorter than the straight line, and no taxi flies."""

from collections.abc import Iterator

import numpy as np

from synth_assets.model.copulas.correlation import spearman
from synth_assets.model.expressions.expression import Expression
from synth_assets.model.groups import has_group
from synth_assets.model.kinds.trips import LENGTH
from synth_assets.model.marginals.marginal import fit_marginal
from synth_assets.model.rules.rule import Condition, Rule
from synth_assets.tables.encoding import encode, units
from synth_assets.tables.schema import Schema, Table

TIED = 0.7  # Spearman's correlation with the length
HARD_FLOOR, SOFT_FLOOR = 0.001, 0.02  # quantiles of a value per metre; rows fall below the soft one as real rows do


def clocks(schema: Schema) -> list[str]:
    """The two timestamps that a trip's duration lies between, if it has them."""
    names = [column.name for column in schema.columns if column.role == "measure" and column.kind == "timestamp"]
    return names[:2] if len(names) > 1 else []


def floors(table: Table, lengths: np.ndarray, min_group: int) -> Iterator[Rule]:
    encoded, owners = encode(table.rows, table.schema) | {LENGTH: lengths}, units(table)
    amounts = {c.name: _column(c.name) for c in table.schema.columns if c.role == "measure"}
    if times := clocks(table.schema):
        amounts["the duration"] = Expression("abs", (Expression("subtract", tuple(map(_column, times))),))
    for name, amount in amounts.items():
        values = amount.evaluate(encoded)
        rows = np.flatnonzero((values > 0) & (lengths > 0))
        if not has_group(owners[rows], min_group) or spearman(np.column_stack([values, lengths])[rows])[0, 1] < TIED:
            continue
        rates = fit_marginal(values[rows] / lengths[rows], owners[rows], min_group=min_group, decimals=None)
        for share in (HARD_FLOOR, SOFT_FLOOR):
            least = Expression("multiply", (_column(LENGTH), _constant(float(rates.quantile(np.array(share))))))
            test = Condition(Expression("or", (_at_most(amount, _constant(0)), _at_most(least, amount))))
            exceptions = int(test.broken(encoded).sum()) if share == SOFT_FLOOR else 0
            yield Rule(f"{name} is not too small for the trip's length", test, exceptions=exceptions)


def _column(name: str) -> Expression:
    return Expression("column", name=name)


def _constant(value: float) -> Expression:
    return Expression("constant", numbers=(value,))


def _at_most(low: Expression, high: Expression) -> Expression:
    return Expression("le", (low, high), numbers=(0.0, 0.0))
