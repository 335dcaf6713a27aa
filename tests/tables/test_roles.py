import uuid

import numpy as np
import pandas as pd
import pytest

from synth_assets.errors import InputError
from synth_assets.tables.inference import roles
from synth_assets.tables.ingest import conform
from synth_assets.tables.pooling import pool_unknown

ROWS = 1_000
RNG = np.random.default_rng(0)


def repeated(values):
    return RNG.choice(list(values), ROWS)


def invented(count):
    """Capitalised words that are on no list of names."""
    return ["".join(RNG.choice(list("bdklmtaeiou"), 7)).title() for _ in range(count)]


def full_names(count):
    return [f"{first} {last}" for first, last in zip(invented(count), invented(count), strict=True)]


CASES = [
    ("population", RNG.integers(1_000, 9_000_000, ROWS), "measure"),
    ("PO60", RNG.integers(1_000, 9_000_000, ROWS), "measure"),
    ("county_population", repeated(RNG.integers(10_000, 99_999, 40)), "measure"),
    ("number_of_rooms", repeated(range(1, 9)), "measure"),
    ("grade", repeated(range(1, 14)), "measure"),
    ("year", np.arange(1000, 1000 + ROWS), "measure"),
    ("amount_paid", RNG.integers(0, 10**6, ROWS), "measure"),
    ("humid", RNG.integers(0, 100, ROWS), "measure"),
    ("households", RNG.integers(0, 5_000, ROWS), "measure"),
    ("cases_per_county", repeated(range(50)), "measure"),
    ("square_meter", repeated(range(20, 400)), "measure"),
    ("dist_to_station", repeated(range(20, 400)), "measure"),
    ("population_county", repeated(RNG.integers(1_000, 999_999, 40)), "measure"),
    ("visitor_num", repeated(range(400)), "measure"),
    ("band_4", repeated(range(100)), "measure"),
    ("salary", repeated(range(30_000, 90_000, 5_000)), "measure"),
    ("zipcode", repeated(range(98001, 98070)), "code"),
    ("c7", repeated(RNG.integers(98001, 98199, 40)), "code"),
    ("payment_type", repeated(range(1, 5)), "code"),
    ("vendorid", repeated([1, 2]), "code"),
    ("PULocationID", repeated(range(1, 100)), "code"),
    ("postcode", repeated(f"SW{n} 1AA" for n in range(40)), "code"),
    ("zip", repeated(["02116-1234", "10001-0001"]), "code"),
    ("id", RNG.integers(10**6, 10**10, ROWS), "identifier"),
    ("parcel_number", RNG.integers(10**6, 10**7, ROWS), "identifier"),
    ("Unnamed: 0", np.arange(ROWS), "identifier"),
    ("c1", np.arange(ROWS), "identifier"),
    ("c2", [str(uuid.UUID(int=int(n) ** 2)) for n in RNG.integers(0, 2**62, ROWS)], "identifier"),
    ("c3", repeated(f"H{n:05}" for n in range(60)), "identifier"),
    ("c4", repeated(RNG.integers(2 * 10**9, 9 * 10**9, 60)), "identifier"),
    ("host_id", repeated(RNG.integers(100, 10**6, 8)), "identifier"),
    ("owner_id", pd.Categorical(repeated(range(1000, 1060))), "identifier"),
    ("c10", [uuid.UUID(int=int(n) ** 2) for n in RNG.integers(0, 2**62, ROWS)], "identifier"),
    ("host_name", repeated(invented(30)), "name"),
    ("host", repeated(invented(30)), "name"),
    ("landlord", repeated(full_names(4)), "name"),
    ("c5", repeated(["Maria Okafor", "John Tanaka", "Priya Novak"]), "name"),
    ("c6", full_names(1) * 700 + full_names(300), "name"),
    ("contestant", repeated(full_names(40)), "name"),
    ("contact", repeated(f"{name}@example.org" for name in invented(5)), "text"),
    ("how", repeated(["post", "walk-in", "web", "ask kim@example.org"]), "text"),
    ("c8", repeated(["(617) 555-0101", "617-555-0102", "+44 20 7946 0000"]), "text"),
    ("phone", repeated(RNG.integers(2 * 10**9, 9 * 10**9, 9)), "text"),
    ("where", repeated(f"{n} Elm Street" for n in range(30)), "text"),
    ("c9", repeated(f"(41.{n}123, -87.{n}456)" for n in range(30)), "text"),
    ("notes", ["ok"] * 800 + [f"called about the {word}" for word in invented(200)], "text"),
    # A name alone withholds nothing.
    ("id", RNG.normal(size=ROWS), "measure"),
    ("name", repeated(["oak", "elm", "ash"]), "category"),
    ("owner", repeated(["Private", "City", "State"]), "category"),
    ("phone", repeated(["yes", "no"]), "category"),
    ("email", repeated([True, False]), "category"),
    ("Street", repeated(["Pave", "Grvl"]), "category"),
    ("notes", repeated(["repaired", "as new"]), "category"),
    ("road_class", repeated(["Local road", "Main road"]), "category"),
    ("state_name", repeated(invented(50)), "category"),
    ("neighbourhood", repeated(full_names(60)), "category"),
    ("income_band", repeated(["10000-20000", "20000-30000"]), "category"),
    ("quarter", repeated(["Jan", "Apr", "Jul", "Oct"]), "category"),
    ("county", repeated(["Martin", "Scott", "Polk"]), "category"),
    ("binned", pd.cut(RNG.random(ROWS), 3), "category"),
    ("month", pd.period_range("1950-01", periods=ROWS, freq="M"), "measure"),
    ("nothing", [None] * ROWS, "empty"),
    ("tags", [["a", "b"]] * ROWS, "text"),
]


@pytest.mark.parametrize(("name", "values", "role"), CASES, ids=[f"{name}-{role}" for name, _, role in CASES])
def test_role(read, name, values, role):
    column = read(pd.DataFrame({name: values})).schema[name]
    assert column.role == role, column.reason
    assert column.reason
    assert bool(column.levels) == column.is_label


def test_the_config_overrides_what_was_inferred(read, ames):
    overrides = {"Garage_Cars": "category", "Neighborhood": "withhold", "Lot_Area": "id", "Full_Bath": "drop"}
    found = {column.name: column.role for column in read(ames, columns=overrides).schema.columns}
    assert [found.get(name) for name in overrides] == ["category", "text", "identifier", None]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"columns": {"sale_price": "drop"}}, 'no column "sale_price". Did you mean "Sale_Price"'),
        ({"privacy": {"unit": "owner"}}, 'privacy.unit: the table has no column "owner"'),
        ({"columns": {"Neighborhood": "measure"}}, "holds words, so it cannot be a measure"),
        ({"columns": {"Bldg_Type": "drop"}, "class_column": "Bldg_Type"}, "which is dropped"),
        ({"time": "Year_Built"}, "Set site as well"),
    ],
)
def test_a_config_that_does_not_fit_the_table(read, ames, keys, message):
    with pytest.raises(InputError, match=message):
        read(ames, **keys)


def test_a_house_number_and_its_street_are_both_withheld(read):
    frame = pd.DataFrame({"number": repeated(range(1, 200)), "street": repeated(["Elm St", "Oak Ave", "Mill Road"])})
    schema = read(frame).schema
    assert [column.is_withheld for column in schema.columns] == [True, True]
    assert schema.unit is None


def test_too_many_levels(read, monkeypatch):
    monkeypatch.setattr(roles, "MAX_LEVELS", 10)
    frame = pd.DataFrame({"kind": repeated(invented(11))})
    assert read(frame).schema["kind"].is_withheld
    with pytest.raises(InputError, match="kind has 11 levels, and the limit is 10"):
        read(frame, columns={"kind": "category"})


def test_rare_levels_are_pooled(read):
    table = read(pd.DataFrame({"use": ["shop"] * 20 + ["zoo"] * 4 + ["spa", None]}))
    assert table.rows["use"].to_pylist() == ["shop"] * 20 + ["(other)"] * 5 + [None]
    assert (table.schema["use"].levels, table.rare_levels) == (("shop", "(other)"), {"use": ("spa", "zoo")})


@pytest.mark.parametrize(
    "values", [["a"] * 20 + ["b"] * 20 + ["zoo"] * 4, [1] * 20 + [2] * 20 + [3, 4, 5, 6, 7, 8], [False] * 9 + [True]]
)
def test_rare_levels_are_spread_where_there_is_no_pool(read, values):
    table = read(pd.DataFrame({"use_code": values}))
    common = {value for value in values if values.count(value) >= 5}
    assert set(table.rows["use_code"].to_pylist()) == set(table.schema["use_code"].levels) == common


def test_a_categorical_keeps_no_trace_of_its_rare_or_withheld_levels(read):
    frame = pd.DataFrame({"use": ["shop"] * 29 + ["zoo"], "email": [f"{n}@example.org" for n in range(30)]})
    table = read(frame.astype("category"))
    assert table.rows["use"].chunk(0).dictionary.to_pylist() == ["shop"]
    assert "zoo" not in repr(table.schema) + repr(table.notes) and "example" not in repr(table.schema)


@pytest.mark.parametrize("key", ["host_id", "host_name", "host_email"])
def test_one_host_with_many_rows_counts_once_with_no_config(read, key):
    hosts = np.concatenate([np.zeros(300, int), RNG.integers(1, 400, ROWS - 300)])
    names = np.array(full_names(400))[hosts]
    keys = {"host_id": hosts + 5_000, "host_name": names, "host_email": [f"h{n}@example.org" for n in hosts]}
    style = np.where(hosts == 0, "houseboat", repeated(["flat", "house"]))
    frame = pd.DataFrame({"listing_id": np.arange(ROWS), key: keys[key], "style": style})
    table = read(frame)
    assert table.schema.unit == key
    assert table.schema["style"].levels == ("flat", "house")
    sizes = table.rows[key].to_pandas().value_counts()
    assert (sizes.iloc[0], table.source_rows) == (np.bincount(hosts)[1:].max(), ROWS)  # the host's 300 are thinned
    assert read(frame, privacy={"unit": "none"}).schema["style"].levels == ("flat", "house", "houseboat")


def test_a_unit_is_an_identifier_whatever_it_looks_like(read):
    frame = pd.DataFrame({"farm": repeated(invented(30)), "crop": repeated(["rye", "oat"])})
    assert read(frame).schema["farm"].role == "category"
    assert read(frame, privacy={"unit": "farm"}).schema["farm"].role == "identifier"


def test_keys_and_names_that_repeat_by_chance_are_no_unit(read):
    names = invented(ROWS - 20) + ["Washington"] * 20
    assert read(pd.DataFrame({"id": [*range(ROWS - 30), *range(30)], "name": names})).schema.unit is None


def test_a_holdout_is_pooled_as_the_source_was(read):
    schema = read(pd.DataFrame({"use": ["shop"] * 20 + list("abcde"), "zip": [1] * 25})).schema
    holdout = pool_unknown(conform(pd.DataFrame({"use": ["shop", "zoo", None], "zip": [1, 1, 9]}), schema))
    assert holdout.rows.to_pydict() == {"use": ["shop", "(other)", None], "zip": [1, 1, 1]}
