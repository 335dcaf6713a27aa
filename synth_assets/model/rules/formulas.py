"""Formulas that give one column from others. Each has `columns`, `evaluate` and, for people, `describe`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from synth_assets.model.expressions.expression import Expression

Encoded = Mapping[str, np.ndarray]
DAY = 86_400
THURSDAY = 3  # 1970 began on one; weeks start on Monday, day 0
Part = Literal[
    "year", "quarter", "month", "day", "day of year", "date", "week", "weekday", "hour", "minute", "time of day"
]


@dataclass(frozen=True)
class Linear:
    columns: tuple[str, ...]
    weights: tuple[float, ...]
    constant: float = 0.0
    logs: bool = False  # the terms are the columns' logarithms

    def evaluate(self, encoded: Encoded) -> np.ndarray:
        if self.logs:
            encoded = {name: np.log(np.where(encoded[name] > 0, encoded[name], np.nan)) for name in self.columns}
        total = encoded[self.columns[0]] * self.weights[0] + self.constant
        for name, weight in zip(self.columns[1:], self.weights[1:], strict=True):
            total += encoded[name] if weight == 1 else encoded[name] * weight
        return total

    def describe(self) -> str:
        names = [f"ln({name})" if self.logs else name for name in self.columns]
        terms = [
            (w, name if abs(w) == 1 else f"{abs(w):.6g} × {name}") for name, w in zip(names, self.weights, strict=True)
        ]
        terms += [(self.constant, f"{abs(self.constant):.6g}")] if self.constant else []
        return " ".join(f"{'-' if weight < 0 else '+'} {text}" for weight, text in terms).removeprefix("+ ")


@dataclass(frozen=True)
class Product:
    columns: tuple[str, ...]
    powers: tuple[float, ...]
    factor: float = 1.0

    def evaluate(self, encoded: Encoded) -> np.ndarray:
        with np.errstate(all="ignore"):
            total = self.factor * np.prod([encoded[c] ** p for c, p in zip(self.columns, self.powers, strict=True)], 0)
        return np.where(np.isinf(total), np.nan, total)

    def describe(self) -> str:
        terms = [
            f"{'/' if power < 0 else '×'} {name}{'' if abs(power) == 1 else f'^{abs(power):g}'}"
            for power, name in sorted(zip(self.powers, self.columns, strict=True), reverse=True)
        ]
        return " ".join([f"{self.factor:.6g}", *terms]).removeprefix("1 × ")


@dataclass(frozen=True)
class DatePart:
    column: str
    part: Part
    seconds: int  # in one of the column's units

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    def evaluate(self, encoded: Encoded) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            days, second = np.divmod(encoded[self.column] * self.seconds, DAY)
            match self.part:
                case "date":
                    return days
                case "time of day":
                    return second
                case "week" | "weekday":
                    return np.divmod(days + THURSDAY, 7)[self.part == "weekday"]
                case "hour" | "minute":
                    return np.divmod(second // 60, 60)[self.part == "minute"]
            date = days.astype("datetime64[D]")
        month = date.astype("datetime64[M]")
        years, months = np.divmod(month.astype(np.int64), 12)
        day = (date - month).astype(np.int64)
        parts = {"year": years + 1970, "quarter": months // 3 + 1, "month": months + 1, "day": day + 1}
        parts["day of year"] = (date - date.astype("datetime64[Y]")).astype(np.int64) + 1
        return np.where(np.isnan(days), np.nan, parts[self.part])

    def describe(self) -> str:
        return f"the {self.part} of {self.column}"


@dataclass(frozen=True)
class Lookup:
    """`table[k]` for a key of `first + k`. The last entry is for a null key, and the one before for any other."""

    key: Linear | DatePart
    first: int
    table: np.ndarray

    @property
    def columns(self) -> tuple[str, ...]:
        return self.key.columns

    def evaluate(self, encoded: Encoded) -> np.ndarray:
        key, other = self.key.evaluate(encoded) - self.first, len(self.table) - 2
        return self.table[np.where((key >= 0) & (key < other), key, other + np.isnan(key)).astype(np.intp)]

    def describe(self) -> str:
        return f"a look-up from {self.key.describe()}"


@dataclass(frozen=True)
class Solved:
    """The value of `unknown` that makes an equation true, if the equation is linear in it."""

    equation: Expression
    unknown: str

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(name for name in self.equation.columns if name != self.unknown)

    def evaluate(self, encoded: Encoded) -> np.ndarray:
        known = {name: encoded[name] for name in self.columns}
        size = len(next(iter(encoded.values())))
        left, right = self.equation.args
        at_one, at_two = (
            left.evaluate(trial) - right.evaluate(trial)
            for trial in (known | {self.unknown: np.full(size, guess)} for guess in (1.0, 2.0))
        )
        return 1 + np.divide(at_one, at_one - at_two, out=np.full(size, np.nan), where=at_one != at_two)


Formula = Linear | Product | DatePart | Lookup | Solved | Expression


def column(name: str) -> Linear:
    """The formula that repeats a column."""
    return Linear((name,), (1.0,))


def rounded(values: np.ndarray, decimals: int | None) -> np.ndarray:
    return values if decimals is None else values.round(decimals) + 0.0  # adding zero turns -0 into 0
