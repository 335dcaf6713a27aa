"""The types of an expression's parts: what may be added or compared to what, in which units and at what precision."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time

import numpy as np
import pyarrow as pa

from synth_assets.errors import InputError, suggestion
from synth_assets.model.expressions.expression import Expression
from synth_assets.tables.schema import Column

DAY = 86400.0
MAX_NODES = 20_000  # BETWEEN and chains repeat a part, so nesting them could otherwise double the work at each level
FLOAT_SLACK = 1e-14  # relative: a double printed to 15 digits, and a few operations on it
NUMERIC = {"number", "condition", "days", "seconds", "null"}  # days and seconds are lengths of time
IN_SECONDS = {"date": "timestamp", "days": "seconds"}


@dataclass(frozen=True)
class Term:
    expression: Expression
    kind: str  # one of NUMERIC, or string, date, timestamp or time
    words: tuple[str, ...] = ()  # a string's values, which the expression numbers
    unit: float = 0.0  # the step between a bare column's values
    slack: float = FLOAT_SLACK
    nodes: int = 1

    @property
    def is_literal(self) -> bool:
        return self.expression.op == "constant"

    def labelled(self, text: str) -> Term:
        return replace(self, expression=replace(self.expression, text=text))


def constant(value: float, kind: str = "number") -> Term:
    return Term(Expression("constant", numbers=(float(value),)), kind)


def string(word: str) -> Term:
    return replace(constant(0, "string"), words=(word,))


def apply(op: str, kind: str, *terms: Term, numbers: Sequence[float] = ()) -> Term:
    nodes = 1 + sum(term.nodes for term in terms)
    if nodes > MAX_NODES:
        raise InputError("it has too many parts")
    expression = Expression(op, tuple(term.expression for term in terms), numbers=tuple(map(float, numbers)))
    return Term(expression, kind, slack=max(term.slack for term in terms), nodes=nodes)


def column_term(column: Column) -> Term:
    if not (column.is_modelled or column.role == "coordinate"):
        raise InputError(f'"{column.name}" has the role {column.role}, so its values are not modelled')
    kind = {"float": "number", "integer": "number", "boolean": "condition"}.get(column.kind, column.kind)
    term = Term(Expression("column", name=column.name), kind)
    if pa.types.is_float32(column.type):
        term = replace(term, slack=float(np.finfo(np.float32).eps))
    if not column.is_label:
        return replace(term, unit=0.0 if column.decimals is None else 10.0**-column.decimals)
    numbers = [level for level in column.levels if not isinstance(level, str)]
    if len(numbers) < len(column.levels):
        words = tuple(map(str, column.levels))
        return replace(apply("lookup", "string", term, numbers=range(len(words))), words=words)
    is_flag = kind == "number" and set(numbers) <= {0, 1}
    return apply("lookup", "condition" if is_flag else kind, term, numbers=numbers)


def expect(term: Term, kinds: set[str], what: str) -> Term:
    if term.kind not in kinds:
        raise InputError(f"{term.expression.text} is not {what}")
    return term


def in_seconds(term: Term) -> Term:
    if term.kind not in IN_SECONDS:
        return term
    return apply("multiply", IN_SECONDS[term.kind], term, constant(DAY)).labelled(term.expression.text)


def as_kind(term: Term, kind: str) -> Term:
    """A literal read as the kind of what it stands beside: '2020-01-31' as a date, 98001 as a postcode's text."""
    if not term.is_literal or term.kind not in ("string", "number") or term.kind == kind:
        return term
    if term.kind == "number":
        return string(f"{term.expression.numbers[0]:.15g}").labelled(term.expression.text) if kind == "string" else term
    word = term.words[0]
    try:
        if kind in NUMERIC:
            return constant(float(word)).labelled(word)
        moment = (
            datetime.combine(datetime(1970, 1, 1), time.fromisoformat(word))
            if kind == "time"
            else datetime.fromisoformat(word)
        )
    except ValueError:
        wanted = "a number" if kind in NUMERIC else "a time like '17:30'" if kind == "time" else "like '2020-01-31'"
        raise InputError(f"'{word}' is not {wanted}") from None
    if moment.tzinfo:
        raise InputError(f"'{word}' has a time zone, but times are compared on the table's own clock")
    seconds = (moment - datetime(1970, 1, 1)).total_seconds()
    return constant(seconds / DAY if kind == "date" else seconds, kind).labelled(word)


def unify(*terms: Term) -> list[Term]:
    """The terms in one kind and unit, so that their values can be compared or chosen among."""
    leader = min(terms, key=lambda term: (term.kind == "null", term.is_literal, term.kind == "string"))
    result = [as_kind(term, leader.kind) for term in terms]
    if any(term.kind in IN_SECONDS.values() for term in result):
        result = [in_seconds(term) for term in result]
    kinds = {term.kind for term in result} - {"null"}
    if len(kinds) > 1 and not kinds <= NUMERIC:
        parts = {term.kind: f"{term.expression.text} (a {term.kind})" for term in result if term.kind != "null"}
        raise InputError(f"{' and '.join(parts.values())} cannot be compared")
    if kinds != {"string"}:
        return result
    words = tuple(sorted({word for term in result for word in term.words}))
    order = {word: rank for rank, word in enumerate(words)}
    return [replace(_renumbered(term, [order[word] for word in term.words]), words=words) for term in result]


def _renumbered(term: Term, ranks: list[int]) -> Term:
    if term.kind == "null":
        return term
    if term.is_literal:
        result = constant(ranks[0], "string")
    elif term.expression.op == "lookup":
        table = tuple(float(ranks[int(number)]) for number in term.expression.numbers)
        result = replace(term, expression=replace(term.expression, numbers=table))
    else:
        result = apply("lookup", "string", term, numbers=ranks)
    return result.labelled(term.expression.text)


def choose(op: str, *terms: Term, given: tuple[Term, ...] = ()) -> Term:
    """An operation whose result is one of `terms`."""
    options = unify(*terms)
    kinds = {term.kind for term in options} - {"null"}
    kind = next(iter(kinds)) if len(kinds) == 1 else "number"
    return replace(apply(op, kind, *given, *options), words=options[0].words)


def compare(op: str, left: Term, right: Term) -> Term:
    if op == "eq":
        _check_level(left, right)
        _check_level(right, left)
    left, right = unify(left, right)
    # A column that equals a formula holds its rounded value. Two stored values, or a value and a literal, are exact.
    is_formula = [bool(term.expression.columns) and term.expression.op != "column" for term in (left, right)]
    absolute = (left.unit + right.unit) / 2 if op == "eq" and any(is_formula) else 0.0
    return apply(op, "condition", left, right, numbers=(absolute, max(left.slack, right.slack)))


def is_in(term: Term, options: Sequence[Term]) -> Term:
    if term.expression.op != "lookup" or not all(option.is_literal and option.kind != "null" for option in options):
        return apply("or", "condition", *(compare("eq", term, option) for option in options))
    for option in options:
        _check_level(term, option)
    term, *options = unify(term, *options)
    return apply("in", "condition", term, numbers=[option.expression.numbers[0] for option in options])


def _check_level(term: Term, literal: Term) -> None:
    if term.kind == "string" and not term.is_literal and literal.is_literal:
        for word in set(as_kind(literal, "string").words) - set(term.words):
            raise InputError(
                f"{term.expression.text} has no level '{word}', or too few rows have it.{suggestion(word, term.words)}"
            )


def add(op: str, left: Term, right: Term) -> Term:
    """A sum or difference. A plain number counts days beside a date, and seconds beside a timestamp or a time."""
    if op == "subtract" and left.kind not in NUMERIC:
        right = as_kind(right, left.kind)
    elif op == "subtract" and right.kind not in NUMERIC:
        left = as_kind(left, right.kind)
    if {left.kind, right.kind} & {"timestamp", "time", "seconds"}:
        left, right = in_seconds(left), in_seconds(right)
    moments = [term.kind for term in (left, right) if term.kind not in NUMERIC]
    if not moments:
        kind = next((term.kind for term in (left, right) if term.kind in ("days", "seconds")), "number")
    elif len(moments) == 1 and moments != ["string"] and (op == "add" or right.kind in NUMERIC):
        kind = moments[0]
    elif op == "subtract" and left.kind == right.kind != "string":
        kind = "days" if left.kind == "date" else "seconds"
    else:
        raise InputError(f"cannot {op} {left.expression.text} and {right.expression.text}")
    return apply(op, kind, left, right)


def scaled_kind(op: str, operands: Sequence[Term]) -> str:
    """A length of time stays one when it is scaled, so that it can still be set against an INTERVAL."""
    lengths = [term for term in operands if term.kind in ("days", "seconds")]
    if len({term.kind for term in lengths}) > 1:
        raise InputError(f"{lengths[0].expression.text} and {lengths[1].expression.text} mix days with seconds")
    return lengths[0].kind if len(lengths) == 1 and op in ("abs", "negative", "multiply") else "number"


def cast(term: Term, kind: str) -> Term:
    term = as_kind(term, kind)
    if kind == "date":
        term = expect(term, {"date", "timestamp"}, "a date or a timestamp")
        return apply("floor", kind, term if term.kind == kind else apply("divide", kind, term, constant(DAY)))
    return expect(in_seconds(term), {kind}, f"a {kind}")
