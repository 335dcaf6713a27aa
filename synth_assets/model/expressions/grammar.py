"""Reads a condition written in a small part of DuckDB's SQL. Text only ever becomes a tree: nothing is executed."""

from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np
from sqlglot import Dialect, TokenType, exp
from sqlglot.errors import ParseError, TokenError

from synth_assets.errors import InputError
from synth_assets.model.expressions import terms
from synth_assets.model.expressions.expression import Expression
from synth_assets.model.expressions.terms import NUMERIC, Term, apply, constant, expect
from synth_assets.tables.schema import Schema

MAX_LENGTH = 10_000
MAX_BRACKETS = 12
MAX_DEPTH = 100  # a sum is as deep as it has terms

DIALECT = Dialect.get_or_raise("duckdb")
ORDERINGS = {exp.LT: ("lt", 1), exp.LTE: ("le", 1), exp.GT: ("lt", -1), exp.GTE: ("le", -1)}
CHOICES: dict[type, str] = {exp.Least: "least", exp.Greatest: "greatest", exp.Coalesce: "coalesce"}
ARITHMETIC: dict[type, str] = {
    exp.Mul: "multiply", exp.Div: "divide", exp.Mod: "modulo", exp.Pow: "power", exp.Neg: "negative",
    exp.Abs: "abs", exp.Sign: "sign", exp.Floor: "floor", exp.Ceil: "ceil", exp.Round: "round", exp.Sqrt: "sqrt",
    exp.Exp: "exp", exp.Ln: "ln", exp.Log: "log", exp.Sin: "sin", exp.Cos: "cos", exp.Radians: "radians",
}  # fmt: skip
SECOND_ARGUMENTS = {"multiply", "divide", "modulo", "power", "round", "log"}
DATE_PARTS: dict[type, str] = {
    exp.Year: "year", exp.Month: "month", exp.Day: "day", exp.DayOfWeek: "dayofweek",
    exp.Hour: "hour", exp.Minute: "minute",
}  # fmt: skip
SECONDS = {"SECOND": 1, "MINUTE": 60, "HOUR": 3600}
DAYS = {"DAY": 1, "WEEK": 7}
CASTS = {"DATE": "date", "TIME": "time", "TIMESTAMP": "timestamp", "TIMESTAMPNTZ": "timestamp"}
# Words that begin a statement or a construct on which the parser backtracks. No condition needs them.
REFUSED_TOKENS = {TokenType.SELECT, TokenType.SEMICOLON, TokenType.L_BRACKET, TokenType.L_BRACE}


def bind(text: str, schema: Schema) -> Expression:
    try:
        term = expect(_Binder(schema).term(_syntax(text)), {"condition"}, "a condition, such as a > 1")
        if not term.expression.columns:
            raise InputError("it names no column")
    except InputError as error:
        shown = text if len(text) <= 200 else f"{text[:200]}…"
        raise InputError(f"In `{shown}`: {error}{'' if str(error)[-1] in '.?' else '.'}") from None
    return replace(term.expression, text=text.strip())


def _syntax(text: str) -> exp.Expr:
    if len(text) > MAX_LENGTH:
        raise InputError(f"it is longer than {MAX_LENGTH:,} characters")
    try:
        tokens = DIALECT.tokenize(text)
        if not tokens:
            raise InputError("it is empty")
        for token in tokens:
            if token.token_type in REFUSED_TOKENS or (token.token_type, token.text.upper()) == (TokenType.VAR, "IF"):
                raise InputError(f"{token.text} is not allowed in a condition")
        steps = ((token.token_type == TokenType.L_PAREN) - (token.token_type == TokenType.R_PAREN) for token in tokens)
        if max(accumulate(steps)) > MAX_BRACKETS:
            raise InputError(f"brackets nest more than {MAX_BRACKETS} deep")
        tree = DIALECT.parser().parse_into(exp.Condition, tokens, text)[0] or exp.Null()
        if any(node.depth > MAX_DEPTH for node in tree.dfs()):
            raise RecursionError
        return tree
    except TokenError:
        raise InputError("a quote or a comment is not closed") from None
    except (ParseError, IndexError) as error:  # the parser can run off the end of unfinished text
        near = f" near {error.errors[0]['highlight']}" if isinstance(error, ParseError) and error.errors else ""
        raise InputError(f"it cannot be read{near}. Put unusual column names in double quotes") from None
    except RecursionError:
        raise InputError(f"it is more than {MAX_DEPTH} operations deep") from None


@dataclass(frozen=True)
class _Binder:
    schema: Schema

    def term(self, node: exp.Expr) -> Term:
        if isinstance(node, exp.Paren):
            return self.term(node.this)
        term = self._value(node) or self._condition(node) or self._function(node)
        if term is None:
            raise InputError(f"{node.sql()} is not supported")
        return term.labelled(node.sql(DIALECT))

    def _truth(self, node: exp.Expr) -> Term:
        return expect(self.term(node), {"condition", "null"}, "a condition")

    def _value(self, node: exp.Expr) -> Term | None:
        match node:
            case exp.Column():
                name = ".".join(part.name for part in node.parts)
                alike = [column.name for column in self.schema.columns if column.name.casefold() == name.casefold()]
                return terms.column_term(self.schema[alike[0] if len(alike) == 1 else name])
            case exp.Literal(is_string=True):
                return terms.string(node.name)
            case exp.Literal() | exp.Neg(this=exp.Literal(is_string=False)):
                value = terms.as_kind(terms.string(node.sql(comments=False)), "number")
                return value if np.isfinite(value.expression.numbers[0]) else None
            case exp.Boolean():
                return constant(node.this, "condition")
            case exp.Null():
                return constant(np.nan, "null")
            case exp.Interval(this=exp.Literal(), unit=exp.Var()):
                count = terms.as_kind(terms.string(node.name), "number").expression.numbers[0]
                unit = node.text("unit").upper().removesuffix("S")
                for kind, lengths in (("seconds", SECONDS), ("days", DAYS)):
                    if unit in lengths:
                        return constant(count * lengths[unit], kind)
        return None

    def _condition(self, node: exp.Expr) -> Term | None:
        match node:
            case exp.And() | exp.Or():
                return apply(node.key, "condition", self._truth(node.left), self._truth(node.right))
            case exp.Not():
                return apply("not", "condition", self._truth(node.this))
            case exp.EQ() | exp.NEQ() | exp.LT() | exp.LTE() | exp.GT() | exp.GTE():
                return self._comparison(node)
            case exp.Between() if not node.args.get("symmetric"):
                value, low, high = (self.term(node.args[key]) for key in ("this", "low", "high"))
                return apply("and", "condition", _ordered(low, value), _ordered(value, high))
            case exp.In() if node.expressions:
                return terms.is_in(self.term(node.this), [self.term(option) for option in node.expressions])
            case exp.Is(expression=exp.Null() | exp.Boolean()):
                if isinstance(node.expression, exp.Null):
                    test = apply("is_null", "condition", self.term(node.this))
                else:
                    same = terms.compare("eq", self._truth(node.this), self.term(node.expression))
                    test = apply("coalesce", "condition", same, constant(0))
                return apply("not", "condition", test) if node.args.get("negate") else test
        return None

    def _comparison(self, node: exp.Binary) -> Term:
        """One comparison, or a chain such as a < b <= c, which holds if each link does."""
        is_ordering = type(node) in ORDERINGS
        is_chain = type(node.left) in (ORDERINGS if is_ordering else (exp.EQ, exp.NEQ))
        left_node = node.left.expression if is_chain else node.left
        sides = (self.term(left_node), self.term(node.right))
        op, direction = ORDERINGS.get(type(node), ("eq", 1))
        link = terms.compare(op, *sides[::direction])
        if isinstance(node, exp.NEQ):
            link = apply("not", "condition", link)
        if not is_chain:
            return link
        text = type(node)(this=left_node.copy(), expression=node.right.copy()).sql(DIALECT)
        return apply("and", "condition", self.term(node.left), link.labelled(text))

    def _function(self, node: exp.Expr) -> Term | None:
        if isinstance(node, exp.Pow) and isinstance(node.this, exp.Neg):
            raise InputError("-a ^ b is ambiguous. Write -(a ^ b) or (-a) ^ b")
        if op := ARITHMETIC.get(type(node)):
            operands = [expect(self.term(part), NUMERIC, "a number") for part in node.iter_expressions()]
            if len(operands) > 1 + (op in SECOND_ARGUMENTS):
                return None
            return apply(op, terms.scaled_kind(op, operands), *operands)
        if op := CHOICES.get(type(node)):
            return terms.choose(op, *map(self.term, node.iter_expressions()))
        if op := DATE_PARTS.get(type(node)):
            return self._date_part(op, node.this)
        match node:
            case exp.Add() | exp.Sub():
                op = "add" if isinstance(node, exp.Add) else "subtract"
                return terms.add(op, self.term(node.left), self.term(node.right))
            case exp.Extract() if node.name.lower() in DATE_PARTS.values():
                return self._date_part(node.name.lower(), node.expression)
            case exp.Case() if not node.this:
                return self._cases(node.args["ifs"], node.args.get("default"))
            case exp.Date(this=exp.Expr()) if len(list(node.iter_expressions())) == 1:
                return terms.cast(self.term(node.this), "date")
            case exp.Cast() if kind := CASTS.get(getattr(node.to.this, "name", "")):
                return terms.cast(self.term(node.this), kind)
        return None

    def _date_part(self, op: str, node: exp.Expr) -> Term:
        kinds = {"date", "timestamp", "time"} if op in ("hour", "minute") else {"date", "timestamp"}
        return apply(op, "number", terms.in_seconds(expect(self.term(node), kinds, "a date or a timestamp")))

    def _cases(self, branches: list[exp.If], default: exp.Expr | None) -> Term:
        if len(branches) > MAX_DEPTH:
            raise InputError(f"CASE has more than {MAX_DEPTH} branches")
        result = self.term(default or exp.Null())
        for branch in reversed(branches):
            result = terms.choose("if", self.term(branch.args["true"]), result, given=(self._truth(branch.this),))
        return result


def _ordered(low: Term, high: Term) -> Term:
    return terms.compare("le", low, high).labelled(f"{low.expression.text} <= {high.expression.text}")
