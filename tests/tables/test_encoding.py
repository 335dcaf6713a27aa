import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from synth_assets.errors import InputError
from synth_assets.tables.encoding import decode_column, encode, encode_column
from synth_assets.tables.frames import to_frame
from synth_assets.tables.geometry import as_points, point_wkb
from synth_assets.tables.ingest import conform, conform_batches
from synth_assets.tables.spelling.numerals import decimals_of
from synth_assets.tables.standins import stand_ins

TIMES = pd.to_datetime(["2024-03-30 12:00:01", "2024-03-31 12:30:00", None])
SERIES = {
    "float": pd.Series([0.1, np.inf, np.nan]),
    "15 decimals": pd.Series([0.123456789012345, 1 / 3, np.nan]),
    "float32": pd.Series([0.1, 2.7, np.nan], dtype="float32"),
    "Float64": pd.Series([0.5, 1, None], dtype="Float64"),
    "int8": pd.Series([-128, 0, 127], dtype="int8"),
    "Int64": pd.Series([1, 2, None], dtype="Int64"),
    "past 2^53": pd.Series([2**60 + 1, 2**60 + 2, None], dtype="Int64"),
    "below -2^53": pd.Series([-(2**60) + 1, -(2**60) + 2, -(2**60) + 7]),
    "uint64": pd.Series([2**64 - 1, 2**64 - 2, 2**64 - 9], dtype="uint64"),
    "decimal": pd.Series([Decimal("1.10"), Decimal("20.07"), None]),
    "bool": pd.Series([True, False, True]),
    "boolean": pd.Series([True, False, None], dtype="boolean"),
    "str": pd.Series(["a", "None", None]),
    "string": pd.Series(["a", "b", None], dtype="string"),
    "object": pd.Series(["a", "b", None], dtype=object),
    "arrow": pd.Series([1, 2, None], dtype="int32[pyarrow]"),
    "ordered": pd.Series(pd.Categorical(["low", "high", None], ["low", "high"], ordered=True)),
    "numbered categories": pd.Series([1, 2, 3], dtype="category"),
    "timestamp": pd.Series(TIMES),
    "milliseconds": pd.Series(TIMES + pd.Timedelta(milliseconds=123)).astype("datetime64[ns]"),
    "zoned": pd.Series(TIMES.tz_localize("Europe/Paris")),
    "date": pd.Series([dt.date(1850, 1, 31), dt.date(2024, 2, 29), None]),
    "time": pd.Series([dt.time(0, 0, 1), dt.time(23, 59), None]),
    "duration": pd.Series(pd.to_timedelta([1.5, 90, None], "s")),
    "dates as text": pd.Series(["31/01/2024", "01/02/2024", None]),
    "timestamps as text": pd.Series(["2024-01-31T10:00:00.250Z", "2024-01-31T11:00:00.000Z", None]),
    "times as text": pd.Series(["09:30", "17:45", None]),
    "numbers as text": pd.Series(["1.5", "20", None]),
    "yymmdd date": pd.Series([141013, 50228, 991231]),
    "yyyymmdd date": pd.Series([20141013, 20150228, np.nan]),
    "yyyymm month": pd.Series([201410, 201502, 201512]),
}


@pytest.mark.parametrize("name", SERIES)
def test_every_type_survives_encoding_and_a_file(read, tmp_path, name):
    frame = pd.concat([SERIES[name]] * 5).to_frame(name)  # the index repeats
    table = read(frame)
    column = table.schema[name]
    assert column.is_modelled
    rows = pa.table({name: decode_column(encode_column(table.rows[name], column), column)})
    pd.testing.assert_frame_equal(to_frame(rows, table.schema, geometry=False), frame.reset_index(drop=True))
    frame.to_parquet(tmp_path / "a.parquet")
    frame.assign(other=1).to_csv(tmp_path / "a.csv", index=False)
    for source in (frame, tmp_path / "a.parquet", *([tmp_path / "a.csv"] if name != "duration" else [])):
        np.testing.assert_array_equal(
            encode(conform(source, table.schema).rows, table.schema)[name], encode(rows, table.schema)[name]
        )


@pytest.mark.parametrize(
    ("name", "first", "decimals"),
    [
        ("float32", 0.1, None),
        ("decimal", 1.1, 2),
        ("15 decimals", 0.123456789012345, None),
        ("date", (dt.date(1850, 1, 31) - dt.date(1970, 1, 1)).days, 0),
        ("yymmdd date", (dt.date(2014, 10, 13) - dt.date(1970, 1, 1)).days, 0),
        ("zoned", dt.datetime(2024, 3, 30, 12, 0, 1, tzinfo=dt.UTC).timestamp(), 0),
        ("times as text", 9.5 * 3600, 0),
    ],
)
def test_encoded_values(read, name, first, decimals):
    table = read(SERIES[name].to_frame(name))
    assert encode(table.rows, table.schema)[name][0] == first
    assert table.schema[name].decimals == (1 if name == "float32" else decimals)


def test_times_come_back_on_their_grain(read):
    hours, months = pd.date_range("2024-01-01", periods=9, freq="h"), pd.date_range("2024-01-01", periods=9, freq="MS")
    table = read(pd.DataFrame({"hourly": hours, "monthly": months}))
    for name, values in encode(table.rows, table.schema).items():
        assert decode_column(values + 3, table.schema[name]).equals(table.rows[name].chunk(0))


def test_a_wall_clock_time_that_never_happened_becomes_one_that_did(read):
    column = read(SERIES["zoned"].to_frame("at")).schema["at"]
    skipped = dt.datetime(2024, 3, 31, 2, 30, tzinfo=dt.UTC).timestamp()
    assert decode_column(np.array([skipped]), column)[0].as_py().isoformat() == "2024-03-31T03:00:00+02:00"


@given(st.integers(0, 8), st.lists(st.integers(-(10**12), 10**12), max_size=20))
def test_decimals_are_found(decimals, digits):
    assert decimals_of(np.array([*digits, 1]) / 10**decimals) == decimals


def test_the_noise_of_arithmetic_adds_no_decimals(read):
    table = read(pd.DataFrame({"a": [0.1 + 0.2, 1.1 * 3]}))
    assert (table.schema["a"].decimals, table.rows["a"].to_pylist()) == (1, [0.3, 3.3])


@given(st.lists(st.tuples(st.floats(allow_infinity=False), st.floats(-90, 90)), min_size=2, max_size=20))
def test_point_wkb_agrees_with_shapely(points):
    x, y = np.array(points).T
    wkb = point_wkb(x, y)
    assert wkb.to_pylist() == [None if np.isnan(a) else shapely.Point(a, b).wkb for a, b in points]
    np.testing.assert_array_equal(as_points(wkb[1:])[0], x[1:])


@given(
    st.one_of(
        st.lists(st.integers(-(2**63), 2**63 - 1), min_size=1, unique=True).map(pa.array),
        st.lists(st.integers(0, 127), min_size=1, unique=True).map(lambda ids: pa.array(ids, pa.int8())),
        st.lists(st.from_regex(r"(syn-){0,2}[1-9]", fullmatch=True), min_size=1).map(pa.array),
        st.just(pa.array([1.0, 2.0, None])),
    )
)
def test_fresh_identifiers_are_unique_and_miss_the_real_ones(read, real):
    column = read(pa.table({"key": real}), columns={"key": "id"}).schema["key"]
    fresh = stand_ins(column, np.array([*range(300), 10**8]))
    assert fresh.type == column.type
    assert len(set(fresh.to_pylist()) - set(real.to_pylist())) == 301


@pytest.mark.parametrize("name", ["float", "int8", "bool", "str", "timestamp", "yymmdd date"])
def test_a_withheld_column_keeps_its_dtype_and_holds_one_placeholder(read, name):
    schema = read(SERIES[name].to_frame("a"), columns={"a": "withhold"}).schema
    frame = to_frame(pa.table({"a": stand_ins(schema["a"], np.arange(3))}), schema, geometry=False)
    assert (frame.a.dtype, frame.a.nunique(dropna=False)) == (SERIES[name].dtype, 1)


def test_conforming_hides_nothing_from_the_gates(ames_table, ames):
    other = ames.head(2).assign(Full_Bath=[1.5, 2], Bldg_Type=["Igloo", "OneFam"], extra=1).iloc[:, ::-1]
    rows = conform(other, ames_table.schema).rows
    assert rows.column_names == list(ames)
    encoded = encode(rows, ames_table.schema)
    assert (encoded["Full_Bath"].tolist(), encoded["Bldg_Type"][0]) == ([1.5, 2], -1)


def test_conforming_restores_zeros_that_another_tool_lost(read, shops):
    table = read(shops)
    assert conform(shops.astype({"zip": int}), table.schema).rows.equals(table.rows)


def test_conforming_names_what_is_wrong(ames_table, ames):
    with pytest.raises(InputError, match='lacks the column "Lot_Area"'):
        conform(ames.drop(columns="Lot_Area"), ames_table.schema)
    with pytest.raises(InputError, match="Lot_Area holds words"):
        conform(ames.assign(Lot_Area="large"), ames_table.schema)


def test_features_to_fill_in_may_name_their_coordinates_otherwise(ames_table):
    (rows,) = conform_batches(pd.DataFrame({"lng": [-93.6], "lat": [42.0]}), ames_table.schema, partial=True)
    assert rows.to_pydict() == {"Longitude": [-93.6], "Latitude": [42.0], "geometry": [shapely.Point(-93.6, 42).wkb]}
