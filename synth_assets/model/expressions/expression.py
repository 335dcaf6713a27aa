"""Rules and conditions as trees of plain data, evaluated with SQL's null logic over encoded columns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np

from synth_assets.tables.schema import Schema

Encoded = Mapping[str, np.ndarray]
COMPARISONS = ("eq", "lt", "le")


@dataclass(frozen=True)
class Expression:
    """One node: `op` applied to `args`. A label is a `lookup` of its column's codes, and `a > b` is `lt(b, a)`."""

    op: str
    args: tuple[Expression, ...] = ()
    name: str = ""  # of a column
    numbers: tuple[float, ...] = ()  # a constant, a look-up table, a set, or a comparison's absolute and relative slack
    text: str = ""  # of the whole condition, of each of its conjuncts, and of the sides of a comparison

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads, each once."""
        own = (self.name,) if self.op == "column" else ()
        return own + tuple(dict.fromkeys(name for arg in self.args for name in arg.columns))

    def evaluate(self, encoded: Encoded) -> np.ndarray:
        """A value per row, NaN for null. A condition gives 1, 0 or NaN."""
        with np.errstate(all="ignore"):
            values = np.asarray(self._values(encoded), float)
        return values if values.ndim else np.full(len(next(iter(encoded.values()))), values)

    def conjuncts(self) -> tuple[Expression, ...]:
        """The conditions that must all hold for this one to."""
        return tuple(part for arg in self.args for part in arg.conjuncts()) if self.op == "and" else (self,)

    def definition(self) -> tuple[str, Expression] | None:
        """The measure and the formula of `measure = formula`, written either way round."""
        if self.op == "eq":
            for column, formula in (self.args, self.args[::-1]):
                if column.op == "column" and column.name not in formula.columns:
                    return column.name, formula
        return None

    def _values(self, encoded: Encoded) -> np.ndarray:
        if self.op == "column":
            return encoded[self.name]
        if self.op == "constant":
            return np.array(self.numbers[0])
        if self.op in COMPARISONS:
            return self._compare(encoded)
        values = [arg._values(encoded) for arg in self.args]
        if self.op == "lookup":
            return np.array([*self.numbers, np.nan])[np.fmax(values[0], -1).astype(np.intp)]
        if self.op == "in":
            return _unless_null(np.isin(values[0], self.numbers), values[0])
        if self.op in FOLDS:
            return reduce(FOLDS[self.op], values)
        result = FUNCTIONS[self.op](*values)
        return np.where(np.isinf(result), np.nan, result)

    def _compare(self, encoded: Encoded) -> np.ndarray:
        (left, left_size), (right, right_size) = (arg._sized(encoded) for arg in self.args)
        absolute, relative = self.numbers
        gap, slack = right - left, absolute + relative * (left_size + right_size)
        if self.op == "eq":
            return _unless_null(np.abs(gap) <= slack, gap)
        return _unless_null(gap > slack if self.op == "lt" else gap >= -slack, gap)

    def _sized(self, encoded: Encoded) -> tuple[np.ndarray, np.ndarray]:
        """The values, and the size that their rounding error follows: for a sum, that of its terms."""
        if self.op in ("add", "subtract"):
            (left, left_size), (right, right_size) = (arg._sized(encoded) for arg in self.args)
            return FOLDS[self.op](left, right), left_size + right_size
        values = self._values(encoded)
        return values, np.minimum(np.abs(values), 1e300)  # finite, so that infinity still compares


def parse(text: str, schema: Schema) -> Expression:
    """The condition that `text` states about the schema's columns. Raises InputError if it states none."""
    from synth_assets.model.expressions.grammar import (
        bind,  # sqlglot is slow to import, and a stored tree does not need it
    )

    return bind(text, schema)


def _unless_null(truth: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), np.nan, truth)


def _round(values: np.ndarray, decimals: np.ndarray | int = 0) -> np.ndarray:
    """Halves go away from zero, as in SQL."""
    scale = 10.0**decimals
    return np.trunc(values * scale + np.copysign(0.5, values)) / scale


def _calendar(part: str, within: str) -> Callable[[np.ndarray], np.ndarray]:
    """Counts whole NumPy time units `part` since the start of the unit `within`, given seconds since 1970."""

    def count(seconds: np.ndarray) -> np.ndarray:
        moment = np.floor(seconds).astype("datetime64[s]")
        start = moment.astype(f"datetime64[{within}]") if within else np.datetime64("0001", "Y")
        return (moment.astype(f"datetime64[{part}]") - start) / np.timedelta64(1, part) + 1  # type: ignore[call-overload]

    return count


FOLDS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "and": lambda a, b: np.where(np.fmin(a, b) == 0, 0.0, a * b),
    "or": lambda a, b: np.where(np.fmax(a, b) == 1, 1.0, a + b),
    "add": np.add,
    "subtract": np.subtract,
    "least": np.fmin,
    "greatest": np.fmax,
    "coalesce": lambda a, b: np.where(np.isnan(a), b, a),
}

# What has no finite value, such as a division by zero, is null.
FUNCTIONS: dict[str, Callable[..., np.ndarray]] = {
    "not": lambda a: 1 - a,
    "is_null": lambda a: np.isnan(a).astype(float),
    "if": lambda condition, *options: np.where(condition == 1, *options),
    "negative": np.negative,
    "multiply": np.multiply,
    "divide": np.divide,
    "modulo": np.fmod,
    "power": lambda a, b: _unless_null(np.power(a, b), a + b),
    "abs": np.abs,
    "sign": np.sign,
    "floor": np.floor,
    "ceil": np.ceil,
    "round": _round,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "ln": np.log,
    "log": lambda base, a=None: np.log10(base) if a is None else np.log10(a) / np.log10(base),
    "sin": np.sin,
    "cos": np.cos,
    "radians": np.radians,
    "year": _calendar("Y", ""),
    "month": _calendar("M", "Y"),
    "day": _calendar("D", "M"),
    "dayofweek": lambda seconds: (seconds // 86400 + 4) % 7,  # Sunday is 0, and 1970 began on a Thursday
    "hour": lambda seconds: seconds // 3600 % 24,
    "minute": lambda seconds: seconds // 60 % 60,
}
