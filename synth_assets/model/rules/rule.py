"""What a rule is, and the kinds of test that tell which rows break one. A row with a null to compare breaks none."""

from dataclasses import dataclass

import numpy as np

from synth_assets.model.expressions.expression import Expression
from synth_assets.model.rules.formulas import Encoded, Formula

MIN_HOLDS = 0.99  # the share of rows in which a rule must hold to be found
FLOAT_SLACK = 2e-7  # relative: what float32 loses, in which sources are often computed


@dataclass(frozen=True)
class Equality:
    column: str
    formula: Formula
    slack: float  # what rounding the column and the formula's terms can account for
    relative_slack: float = 0.0

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column, *self.formula.columns)

    def broken(self, encoded: Encoded) -> np.ndarray:
        values = encoded[self.column]
        with np.errstate(invalid="ignore"):
            return np.abs(values - self.formula.evaluate(encoded)) > self.slack + self.relative_slack * np.abs(values)

    def explains(self, encoded: Encoded) -> np.ndarray:
        """The rows in which the formula gives the column's value, or its null."""
        return ~self.broken(encoded) & (np.isnan(encoded[self.column]) == np.isnan(self.formula.evaluate(encoded)))


@dataclass(frozen=True)
class Ordering:
    """low × `scale` ≤ high, or < if `strict`, unless either holds its sentinel."""

    low: str
    high: str
    scale: float = 1.0
    strict: bool = False
    sentinels: tuple[float, float] = (np.nan, np.nan)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.low, self.high

    def broken(self, encoded: Encoded) -> np.ndarray:
        low, high = encoded[self.low], encoded[self.high]
        scaled = low if self.scale == 1 else low * self.scale
        broken = scaled >= high if self.strict else scaled > high
        for values, sentinel in zip((low, high), self.sentinels, strict=True):
            if not np.isnan(sentinel):
                broken &= values != sentinel
        return broken


@dataclass(frozen=True)
class Forced:
    """`column` holds `value` wherever `key` holds one of `cases`. Either may be NaN, for null."""

    key: str
    cases: tuple[float, ...]
    column: str
    value: float

    @property
    def columns(self) -> tuple[str, ...]:
        return self.key, self.column

    def applies(self, encoded: Encoded) -> np.ndarray:
        return np.logical_or.reduce([holds(encoded[self.key], case) for case in self.cases])

    def broken(self, encoded: Encoded) -> np.ndarray:
        return self.applies(encoded) & ~holds(encoded[self.column], self.value)


@dataclass(frozen=True)
class RealDate:
    """A year, a month and a day in three columns name a day of the calendar."""

    columns: tuple[str, str, str]

    def broken(self, encoded: Encoded) -> np.ndarray:
        year, month, day = (encoded[name] for name in self.columns)
        leap = (year % 4 == 0) & ((year % 100 != 0) | (year % 400 == 0))
        return day > np.where(month == 2, 28 + leap, np.where(np.isin(month, (4, 6, 9, 11)), 30, 31))


@dataclass(frozen=True)
class Condition:
    expression: Expression

    @property
    def columns(self) -> tuple[str, ...]:
        return self.expression.columns

    def broken(self, encoded: Encoded) -> np.ndarray:
        return self.expression.evaluate(encoded) == 0


@dataclass(frozen=True)
class Range:
    """A column stays between its protected ends: those of the row's class, if `by` names the class column."""

    column: str
    lows: np.ndarray  # by class, with the null class last
    highs: np.ndarray
    nullable: bool
    by: str | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,) if self.by is None else (self.column, self.by)

    def broken(self, encoded: Encoded) -> np.ndarray:
        values = encoded[self.column]
        own = 0 if self.by is None else class_numbers(encoded[self.by], len(self.lows))
        outside = ((values < self.lows[own]) | (values > self.highs[own])) & np.isfinite(values)
        return outside if self.nullable else outside | np.isnan(values)


Test = Equality | Ordering | Forced | RealDate | Condition | Range


@dataclass(frozen=True)
class Rule:
    text: str
    test: Test
    declared: bool = False
    exceptions: int = 0  # rows of the source that break it

    @property
    def columns(self) -> tuple[str, ...]:
        return self.test.columns

    def broken(self, encoded: Encoded) -> np.ndarray:
        return self.test.broken(encoded)


def holds(values: np.ndarray, value: float) -> np.ndarray:
    return np.isnan(values) if np.isnan(value) else values == value


def class_numbers(codes: np.ndarray, classes: int) -> np.ndarray:
    """A label's codes as indices, with null as the last of `classes`."""
    return np.fmin(codes, classes - 1).astype(np.uint32)


def half_step(decimals: int | None) -> float:
    return 0.0 if decimals is None else 0.5 * 10.0**-decimals
