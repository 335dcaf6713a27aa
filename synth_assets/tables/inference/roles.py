"""What each column is for, told from its name and its values together. Reasons quote no value."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth_assets.config import Override
from synth_assets.errors import InputError
from synth_assets.tables.encoding import encode_column
from synth_assets.tables.inference import words
from synth_assets.tables.inference.personal import (
    MANY,
    NUMBERS,
    holds_names,
    is_house_number,
    matching,
    personal_pattern,
)
from synth_assets.tables.schema import TEMPORAL, Column, Role, is_text, plain

MAX_LEVELS = 10_000  # of one column, after pooling
PROBE = 2_000  # distinct values that patterns are tried on
ENOUGH = 20  # distinct values, before their pattern alone means anything
Finding = tuple[Role, str]


@dataclass(frozen=True)
class Tally:
    """A column's distinct values, and the rows that each fills."""

    array: pa.Array
    min_group: int

    @cached_property
    def _counted(self) -> pa.StructArray:
        return pc.value_counts(self.array.drop_null())

    @property
    def values(self) -> pa.Array:
        return self._counted.field("values")

    @property
    def counts(self) -> np.ndarray:
        return self._counted.field("counts").to_numpy()

    @property
    def distinct(self) -> int:
        return len(self._counted)

    @property
    def common(self) -> np.ndarray:
        return self.counts >= self.min_group

    @property
    def unique_share(self) -> float:
        return self.distinct / self.counts.sum()

    @property
    def has_one_length(self) -> bool:
        return len(pc.unique(pc.utf8_length(self.values.cast(pa.string())))) == 1

    @property
    def rare_rows(self) -> float:
        """The share of rows that pooling would take."""
        return self.counts[~self.common].sum() / self.counts.sum()


def with_role(array: pa.Array, column: Column, override: Override | None, names: list[str], min_group: int) -> Column:
    """The column with its role and the reason for it. `names` are those of all columns."""
    tally = Tally(plain(array), min_group)
    role: Role
    if array.null_count == len(array):
        role, reason = "empty", "it holds no value"
    elif column.kind == "string" and not is_text(tally.array.type):
        role, reason = "text", "lists, records and bytes are not modelled"
    elif override:
        role, reason = _overridden(column, override), "set in the config"
    elif column.kind in TEMPORAL:
        role, reason = "measure", "dates or times"
    elif column.kind == "boolean":
        role, reason = "category", "true or false"
    elif is_house_number(column.name, names) and tally.distinct > MANY:
        role, reason = "text", "named as house numbers, with many values"
    elif column.kind == "string":
        role, reason = _of_text(column.name, tally)
    elif pa.types.is_dictionary(array.type):
        role, reason = _as_key(column.name, tally, is_short=False) or ("code", "stored as a categorical")
    else:
        role, reason = _of_numbers(column, tally)
    if role in ("category", "code") and tally.common.sum() > MAX_LEVELS:
        reason = f"{tally.common.sum():,} levels, and the limit is {MAX_LEVELS:,}"
        if override:
            raise InputError(f"{column.name} has {reason}. Set columns.{column.name} to id, withhold or drop.")
        role = "text"
    return replace(column, role=role, reason=reason)


def _overridden(column: Column, override: Override) -> Role:
    if override == "measure" and column.kind == "string":
        raise InputError(f"{column.name} holds words, so it cannot be a measure. Set it to category instead.")
    if override == "measure" and column.kind == "boolean":
        return "category"
    roles: dict[str, Role] = {"id": "identifier", "withhold": "text", "code": "code", "category": "category"}
    return roles.get(override, "measure")


def _of_numbers(column: Column, tally: Tally) -> Finding:
    name = column.name
    values = encode_column(tally.array, column)
    values = values[~np.isnan(values)]
    if pa.types.is_duration(column.type) or not np.isfinite(values).all() or (values != np.rint(values)).any():
        return "measure", "numbers with fractions"
    low, high = values.min(), values.max()
    if words.mentions(name, words.PHONES - {"cell"}) and np.median(values) >= 1e6:
        return "text", NUMBERS
    if named := _as_key(name, tally, is_short=high < 100) or _as_code(name, tally):
        return named
    if not words.mentions(name, words.AMOUNTS | words.TIMES):
        if tally.distinct == len(values) >= ENOUGH and high - low == len(values) - 1 and (np.diff(values) > 0).all():
            return "identifier", "it numbers the rows"
        digits = len(str(int(high)))
        is_arbitrary = low > 0 and len(str(int(low))) == digits and (np.unique(values) % 10 == 0).mean() < 0.5
        if is_arbitrary and digits >= 9 and tally.distinct > MANY and tally.common.any() and high < 2**53:
            return "identifier", "long numbers of one length, some of which repeat"
        if is_arbitrary and digits == 5 and 5 <= tally.distinct < min(len(values) / 10, 0.6 * (high - low)):
            return "code", "a few scattered numbers of five digits"
    return "measure", "whole numbers, not named or shaped as codes"


def _as_key(name: str, tally: Tally, *, is_short: bool) -> Finding | None:
    """A column that is named as the key of a thing, where its values agree. `is_short` is for values below 100."""
    *subject, last = hints = words.words(name)
    things = words.SITES | words.PEOPLE
    if subject and subject[-1] in things and last in words.KEYS | {"code"} and tally.distinct > 2:
        return "identifier", "named as the key of a person or a site, with several values"
    if words.mentions(name, words.CLASSES | words.POSTCODES | {"location"}):  # zone_id is the key of a class
        return None
    if last in words.KEYS or hints[0] == "id" or (hints == ("unnamed",) and tally.unique_share == 1):
        if tally.distinct > MANY or tally.unique_share > 0.5 or (not is_short and tally.distinct > 2):
            return "identifier", "named as a key, with many values"
        return "code", "named as a key, but with few values"
    if is_short or tally.distinct <= MANY or words.mentions(name, words.AMOUNTS | words.TIMES):
        return None
    # "visitor_num" may be a count, but counts repeat and differ in length.
    is_numbering = last in words.NUMBERINGS and (tally.unique_share > 0.9 or tally.has_one_length)
    if is_numbering or (last in things and not subject):
        return "identifier", "named as a key, with many long values"
    return None


def _as_code(name: str, tally: Tally) -> Finding | None:
    """A column that is named as a class or an area, where its values agree."""
    hints = words.words(name)
    is_amount = words.mentions(name, words.AMOUNTS)
    is_sure = hints[-1] in words.KEYS | {"code"} or (words.mentions(name, words.POSTCODES) and not is_amount)
    # "age_group" is a class, but "population_county" and "cases_per_county" are not.
    is_of_class = (is_amount and tally.distinct > MANY) or not {"per", "by", "in", "to", "n"}.isdisjoint(hints)
    if not is_sure and (hints[-1] not in words.CLASSES | words.POSTCODES or is_of_class):
        return None
    if tally.unique_share > 0.9 and tally.distinct > MANY:
        return "identifier", "named as a code, but nearly every value differs"
    if tally.rare_rows <= 0.5:
        return "code", "named as a code, and its values repeat"
    return ("code", "named as a code, though most of its values are rare") if is_sure else None


def _of_text(name: str, tally: Tally) -> Finding:
    probe = tally.values[:: max(tally.distinct // PROBE, 1)]
    if kind := personal_pattern(name, probe, tally.values.filter(tally.common)):
        return "text", kind
    is_token = matching(probe, r"^[\w/:.#{}-]*\d[\w/:.#{}-]*$") >= 0.9
    length = pc.mean(pc.utf8_length(probe)).as_py()
    hints = words.words(name)
    if is_token or hints[-1] in words.KEYS | words.POSTCODES | {"code"}:
        if named := _as_key(name, tally, is_short=length < 3) or _as_code(name, tally):
            return named
        may_be_key = length >= 5 and not words.mentions(name, words.TIMES | words.AMOUNTS)  # not 2020-Q1 or 10-20
        if tally.distinct >= ENOUGH and (tally.unique_share > 0.9 or may_be_key) and matching(probe, r"\d\d") > 0.5:
            return "identifier", "many values made of letters and digits"
    if holds_names(name, probe):
        return "name", "values that read as names"
    is_prose = matching(probe, r"(\S+\s+){5}") > 0.5 or words.mentions(name, words.REMARKS)
    if is_prose and tally.distinct > MANY and tally.common.mean() < 0.5:
        return "text", "free text"
    if tally.rare_rows == 1 or (
        tally.distinct > MANY and tally.rare_rows > (0.9 if hints[-1] in words.CLASSES else 0.5)
    ):
        return "text", "most of its values are too rare to show"
    if matching(probe, r"^\d+$") == 1:
        return "code", f"{tally.distinct:,} strings of digits"
    return "category", "one value" if tally.distinct == 1 else "words that repeat"
