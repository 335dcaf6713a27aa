"""`mix`: target shares for the levels of a category, as a condition and a share for each."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from synth_assets.errors import InputError, suggestion
from synth_assets.model.expressions.expression import Expression
from synth_assets.tables.schema import Column, Schema

ROUNDING = 0.0101  # by which the shares of all the levels may miss 1, as three of 0.33 do
EXAMPLE = "{land_use: {shop: 0.3, home: 0.7}}"


def parse_mix(mix: Any, schema: Schema) -> list[tuple[Expression, float]]:
    """What the named levels leave of 1 goes to the others together, nulls included."""
    if not isinstance(mix, Mapping) or not all(isinstance(shares, Mapping) and shares for shares in mix.values()):
        raise InputError(f"mix should give the shares of a category's levels, as {EXAMPLE}.")
    if len(mix) > 1:
        raise InputError(f"mix takes one column, not {len(mix)}. Hold the others with where.")
    ((name, shares),) = mix.items()
    column = schema[str(name)]
    if not column.is_label and not (column.role == "measure" and column.kind in ("integer", "float")):
        raise InputError(f'mix: "{name}" is not a category or a number.')
    if not all(isinstance(share, Real) and 0 <= float(share) <= 1 for share in shares.values()):
        raise InputError(f"mix: each share should be a number from 0 to 1, as in {EXAMPLE}.")
    codes, total = tuple(_code(level, column) for level in shares), sum(shares.values())
    if len(set(codes)) < len(codes):
        raise InputError(f"mix names a level of {name} twice.")
    if total > 1 + ROUNDING:
        raise InputError(f"mix: the shares of {name} add up to {total:g}, which is more than 1.")
    values = (Expression("column", name=column.name),)
    parts = [
        (Expression("in", values, numbers=(code,), text=f"{name} = {level!r}"), share)
        for code, (level, share) in zip(codes, shares.items(), strict=True)
    ]
    if total >= 1 - (ROUNDING if len(codes) == len(column.levels) else 1e-9):
        return [(part, share / total) for part, share in parts]
    named = Expression("coalesce", (Expression("in", values, numbers=codes), Expression("constant", numbers=(0.0,))))
    return [*parts, (Expression("not", (named,), text=f"{name} is none of the levels in mix"), 1 - total)]


def _code(level: Any, column: Column) -> float:
    """A level from YAML or a command line may be text for a number or a boolean, or the other way round."""
    if not column.is_label:
        try:
            return float(level)
        except TypeError, ValueError:
            raise InputError(f'mix: {column.name} holds numbers, and "{level}" is not one.') from None
    if level in column.levels:
        return float(column.levels.index(level))
    spelled = {_spelling(known): code for code, known in enumerate(column.levels)}
    if _spelling(level) not in spelled:
        hint = suggestion(str(level), spelled)
        raise InputError(f'mix: {column.name} has no level "{level}", or too few rows have it.{hint}')
    return float(spelled[_spelling(level)])


def _spelling(level: Any) -> str:
    text = str(level)
    return text.lower() if text.lower() in ("true", "false") else text.removesuffix(".0")
