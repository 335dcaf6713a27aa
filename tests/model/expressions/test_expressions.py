import pickle
import subprocess
import sys
from datetime import date, datetime

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synth_assets.errors import InputError
from synth_assets.model.expressions.expression import parse
from synth_assets.tables.schema import Column, Schema

SCHEMA = Schema(
    (
        Column("a", "measure", "integer", pa.int64(), decimals=0),
        Column("b", "measure", "integer", pa.int64(), decimals=0),
        Column("Unit price", "measure", "float", pa.float64(), decimals=2),
        Column("total", "measure", "float", pa.float64(), decimals=2),
        Column("raw.value", "measure", "float", pa.float64()),
        Column("single", "measure", "float", pa.float32()),
        Column("use", "category", "string", pa.string(), levels=("shop", "home", "it's")),
        Column("was", "category", "string", pa.string(), levels=("farm", "shop", "007", "12")),
        Column("zip", "code", "integer", pa.int64(), levels=(98004, 98001, 98002)),
        Column("wet", "category", "boolean", pa.bool_(), levels=(True, False)),
        Column("date", "measure", "date", pa.date32(), decimals=0),
        Column("start", "measure", "timestamp", pa.timestamp("s"), decimals=0),
        Column("stop", "measure", "timestamp", pa.timestamp("s"), decimals=0),
        Column("opens", "measure", "time", pa.time32("s"), decimals=0),
        Column("owner", "name", "string", pa.string()),
    )
)


@pytest.fixture(scope="module")
def rows():
    """The same random rows, a fifth of them null in each column, encoded and as a DuckDB table."""
    rng = np.random.default_rng(0)
    day = (date(2020, 2, 25) - date(1970, 1, 1)).days
    seconds = (day * 86400, (day + 9) * 86400)
    ranges = {
        "a": (-4, 9),
        "b": (-4, 9),
        "date": (day, day + 9),
        "start": seconds,
        "stop": seconds,
        "opens": (0, 86400),
    }
    encoded, arrays = {}, {}
    for column in SCHEMA.columns:
        if column.is_label or column.name in ranges:
            values = rng.integers(*ranges.get(column.name, (0, len(column.levels))), 500)
            null = rng.random(500) < 0.2
            encoded[column.name] = np.where(null, np.nan, values)
            stored = np.array(column.levels)[values] if column.is_label else values.astype(f"i{column.type.byte_width}")
            arrays[column.name] = pa.array(stored, mask=null).cast(column.type)
    return encoded, duckdb.connect().from_arrow(pa.table(arrays))


def check_against_duckdb(rows, text, sql=None):
    encoded, relation = rows
    expected = np.array([value for (value,) in relation.project(sql or text).fetchall()], float)
    np.testing.assert_array_equal(parse(text, SCHEMA).evaluate(encoded), expected)


@pytest.mark.parametrize(
    "text",
    [
        "a == b",
        "A != 2 OR NOT b >= -1",
        "a NOT IN (1, b, NULL)",
        "a NOT BETWEEN b AND 5",
        "a IS NULL OR b IS NOT NULL AND wet",
        "(a > 1) IS NOT TRUE",
        "wet = (a > b)",
        "wet = 1 AND wet <> false",
        "least(a, b, 3) < greatest(a, 0) - coalesce(b, a, 1)",
        "round(a / 2) + floor(b / 3) + ceil(a / 4) + sign(b) > a % 3",
        "round(a / 8, 2) = 0.13",
        "sqrt(abs(a)) + ln(abs(b) + 1) + log(abs(a) + 1) + log2(abs(b) + 1) < exp(a / 3) + b ^ 2 / 9",
        "sin(a) > cos(radians(b * 30))",
        "use = 'it''s' OR use IN ('home', 'shop') AND was > 'g'",
        "use = was",
        "use < was",
        "zip IN (98001, 98004) OR zip > '98003'",
        "use = CASE WHEN a > 2 THEN 'shop' WHEN b > 2 THEN was END",
        "CASE WHEN wet THEN a ELSE b END > 1",
        "date >= '2020-02-29' AND date < DATE '2020-03-03'",
        "date + 2 > start",
        "date = start::DATE",
        "stop - start > INTERVAL 30 HOUR OR stop + INTERVAL '2 days' < start",
        "start BETWEEN '2020-02-26' AND TIMESTAMP '2020-03-01 12:30:00'",
        "year(date) = 2020 AND month(start) = 3 AND day(stop) < 4",
        "dayofweek(date) IN (0, 6) OR hour(start) > 20 OR extract(minute FROM opens) < 9",
        "opens < '09:30'",
    ],
)
def test_agrees_with_duckdb(rows, text):
    check_against_duckdb(rows, text)


@pytest.mark.parametrize(
    ("text", "sql"),
    [
        ("0 < a <= b < 7", "0 < a AND a <= b AND b < 7"),
        ("a = b = 2", "a = b AND b = 2"),
        ("was = 12", "was = '12'"),
        ("a / b > 1", "a / nullif(b, 0) > 1"),
        ("stop - start > 3600", "epoch(stop - start) > 3600"),
        ("date - '2020-02-26' >= INTERVAL 48 HOUR", "date >= '2020-02-28'"),
    ],
)
def test_forms_that_duckdb_spells_otherwise(rows, text, sql):
    check_against_duckdb(rows, text, sql)


def joined(parts, operators):
    return st.builds("({} {} {})".format, parts, st.sampled_from(operators), parts)


NUMBERS = st.recursive(st.sampled_from(["a", "b", "2", "NULL"]), lambda part: joined(part, "+-*"), max_leaves=4)
TESTS = st.builds("(a {} {} + 0.5)".format, st.sampled_from(["<", "<=", ">", ">="]), NUMBERS) | st.just("wet")


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.recursive(TESTS, lambda part: joined(part, ["AND", "OR", "AND NOT", "="]), max_leaves=5))
def test_null_logic_agrees_with_duckdb(rows, text):
    check_against_duckdb(rows, text)


def holds(text, **columns):
    return parse(text, SCHEMA).evaluate({name: np.array(v, float) for name, v in columns.items()}).tolist()


def test_a_column_equals_a_formula_at_its_own_precision():
    assert holds("total = a / 3", total=[0.33, 0.34, 0.67], a=[1, 1, 2]) == [1, 0, 1]


def test_literals_and_other_columns_are_matched_exactly():
    assert holds("a = 2.4", a=[2]) == holds("a = total", a=[2], total=[2.25]) == holds("a = zip", a=[1], zip=[0]) == [0]


def test_rounding_error_decides_no_comparison():
    assert holds("total + 0.2 <= 0.3 AND NOT total + 0.2 > 0.3", total=[0.1]) == [1]
    assert holds("total - a - 0.01 = 0", total=[1e7 + 0.01, 1e7 + 0.02], a=[1e7, 1e7]) == [1, 0]
    assert holds("single = 0.1", single=[np.float32(0.1), 0.1001]) == [1, 0]
    moment = (datetime(2020, 1, 1) - datetime(1970, 1, 1)).total_seconds()
    assert holds("start < stop", start=[moment], stop=[moment + 0.001]) == [1]


def test_infinity_compares():
    assert holds("total > 5", total=[np.inf, -np.inf]) == [1, 0]


def test_an_unknown_level_is_null():
    assert np.isnan(holds("use = 'shop'", use=[-1])).all()


def test_conjuncts_keep_their_text_and_columns():
    parts = parse("""1 < a < b AND ("unit price" BETWEEN 1 AND raw.value AND (wet OR a = 1))""", SCHEMA).conjuncts()
    assert [part.text for part in parts] == [
        "1 < a",
        "a < b",
        '1 <= "unit price"',
        '"unit price" <= raw.value',
        "wet OR a = 1",
    ]
    assert [part.columns for part in parts][3:] == [("Unit price", "raw.value"), ("wet", "a")]


@pytest.mark.parametrize("text", ["total = a * 2 + b", "a * 2 + b == total"])
def test_a_definition_is_found_either_way_round(text):
    name, formula = parse(text, SCHEMA).definition()
    assert (name, formula.text) == ("total", "a * 2 + b")
    assert formula.evaluate({"a": np.array([2.0]), "b": np.array([1.0])}).tolist() == [5]


@pytest.mark.parametrize("text", ["a <= b", "a = a * b", "a + b = 3", "use = was", "a <> b", "a = 1 AND b = 1"])
def test_other_conditions_define_nothing(text):
    assert parse(text, SCHEMA).definition() is None


def test_a_stored_expression_needs_no_parser():
    script = (
        "import pickle, sys, numpy; e = pickle.load(sys.stdin.buffer);"
        "print(e.evaluate({'a': numpy.array([1.0, 3.0])}), 'sqlglot' in sys.modules)"
    )
    stored = pickle.dumps(parse("a > 2", SCHEMA))
    assert subprocess.check_output([sys.executable, "-c", script], input=stored).strip() == b"[0. 1.] False"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("totl > 1", 'Did you mean "total"'),
        ("use = 'shops'", 'no level .shops.*Did you mean "shop"'),
        ("use IN ('shop', 'x')", "no level 'x'"),
        ("owner = 'Ann'", "not modelled"),
        ("a + 1", "not a condition"),
        ("a AND wet", "a is not a condition"),
        ("1 = 1", "no column"),
        ("a >", "cannot be read"),
        ("Unit price > 1", "double quotes"),
        ("use = 'shop", "not closed"),
        ("a = 'many'", "not a number"),
        ("a < 1e999", "not supported"),
        ("use * 2 > 1", "use is not a number"),
        ("date > 2020", "cannot be compared"),
        ("date > '31/01/2020'", "2020-01-31"),
        ("start > '2020-01-31T00:00+02:00'", "time zone"),
        ("start + stop > 1", "cannot add"),
        ("-a ^ 2 < 0", "ambiguous"),
        ("a IN (SELECT 1)", "not allowed"),
        ("a > 1; DROP TABLE t", "not allowed"),
        ("read_text('notes.txt') = use", "not supported"),
        ("a IN 'notes.csv'", "not supported"),
        ("__import__('os').getcwd() = 1", "not supported"),
        ("date() = 1", "not supported"),
        ("if a > 1 then wet", "if is not allowed"),
        ("sum(a) > 1", "not supported"),
        pytest.param("(" * 50 + "a > 1" + ")" * 50, "brackets", id="brackets"),
        pytest.param("NOT " * 2000 + "wet", "deep|cannot be read", id="prefixes"),
        pytest.param("a" + " + a" * 2000 + " > 1", "deep", id="terms"),
        pytest.param("a > " + "1" * 20_000, "longer", id="length"),
        pytest.param("(" * 11 + "a" + " IN (1, 2, 3, 4))" * 11, "too many parts", id="doubling"),
    ],
)
def test_bad_text_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        parse(text, SCHEMA)


WORDS = "a use wet date start opens ( ) , = < - + * / 1 'x' '2020-01-01' NULL AND NOT IN IS BETWEEN round log least if"


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*WORDS.split(), "CASE", "WHEN", "THEN", "END", "INTERVAL", "::", "."]), max_size=8))
def test_any_text_is_a_condition_or_an_input_error(rows, words):
    try:
        expression = parse(" ".join(words), SCHEMA)
    except InputError:
        return
    assert set(np.nan_to_num(expression.evaluate(rows[0]))) <= {0, 1}
