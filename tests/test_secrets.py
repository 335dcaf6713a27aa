"""Secrets planted in a source are found nowhere in OUT, nor in Dagster's event log, nor on the terminal."""

import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass, field
from itertools import product

import duckdb
import numpy as np
import pandas as pd
import pytest

import synth_assets as sa
from synth_assets.pipeline.standalone import propose

ROWS, BIG_HOST = 3000, 300
WORDS = {
    "a unique name": "Thaddeus Oxenbridge",
    "an e-mail address": "t.oxenbridge@example.org",
    "a rare category": "Lighthouse",
    "free text": "under the blue flowerpot",
    "a name in 300 rows": "Perpetua Quillfeather",
    "a category of one host's 300 rows": "Serviced penthouse",
}
NUMBERS = {
    "an extreme value": 987_654.32,
    "an isolated site's longitude": 23.456789,
    "an isolated site's latitude": 61.234567,
    "an identifier": 731_904_226,
    "a key in 300 rows": 55_512_349,
    "a value in one host's 300 rows": 777.77,
    "the longitude of one host's 300 rows": 4.912345,
}
FIRST = ["Anna", "Ben", "Carla", "David", "Emma", "Frank", "Grace", "Henry", "Irene", "James", "Karen", "Laura"]
STREETS = [" ".join(parts) for parts in product(["Oak", "Elm", "Mill", "High", "Park", "Quay"], ["Road", "Street"])]


def rentals():
    rng = np.random.default_rng(0)
    host = np.append(rng.integers(1, 1500, ROWS - BIG_HOST), np.zeros(BIG_HOST, int))
    surnames = ["".join(parts).title() for parts in product("bdfghjklmnprst", ["ar", "el", "in", "or"], ["son", "ley"])]
    names = np.array([" ".join(parts) for parts in product(FIRST, surnames)] * 2)[host]
    lon, lat = rng.normal([4.9, 52.37], [0.03, 0.02], (ROWS, 2)).T.round(6)
    beds = rng.integers(1, 6, ROWS)
    rows = pd.DataFrame(
        {
            "listing_id": rng.choice(9 * 10**8, ROWS, replace=False) + 10**8,
            "host_id": rng.choice(9 * 10**7, 1500, replace=False)[host] + 10**7,
            "host_name": names,
            "contact": [f"{name.lower().replace(' ', '.')}@example.com" for name in names],
            "house_number": rng.integers(1, 200, ROWS),
            "street": rng.choice(STREETS, ROWS),
            "notes": [f"A quiet place with {n} steps up to the front door" for n in rng.permutation(ROWS)],
            "plan_name": rng.choice(["Flexible", "Moderate", "Strict"], ROWS),
            "room_type": rng.choice(["Flat", "House", "Room"], ROWS),
            "beds": beds,
            "price": (beds * rng.lognormal(4, 0.4, ROWS)).round(2),
            "deposit": rng.uniform(100, 1500, ROWS).round(2),
            "longitude": lon,
            "latitude": lat,
        }
    )
    (name, address, category, text, big_name, big_category) = WORDS.values()
    (extreme, lon, lat, identifier, big_key, big_value, big_lon) = NUMBERS.values()
    rows.loc[0, ["host_id", "host_name", "contact", "listing_id"]] = 12_345_678, name, address, identifier
    rows.loc[1, ["room_type", "notes"]] = category, f"The key is {text} by the gate"
    rows.loc[2, "price"] = extreme
    rows.loc[3, ["longitude", "latitude"]] = lon, lat
    columns = ["host_id", "host_name", "room_type", "deposit", "longitude", "latitude"]
    rows.loc[host == 0, columns] = big_key, big_name, big_category, big_value, big_lon, 52.361234
    return rows


@dataclass
class Contents:
    """All the text and numbers in some files, taken out of whatever packs them."""

    texts: list[str] = field(default_factory=list)
    numbers: list[np.ndarray] = field(default_factory=list)

    def add_text(self, text):
        self.texts.append(text.casefold())
        numerals = re.findall(r"(?<![\w.])\d[\d,]*\.?\d*(?:e[+-]?\d+)?(?!\w)", text)
        spellings = [*(n.replace(",", "") for n in numerals), *(part for n in numerals for part in n.split(","))]
        self.numbers.append(pd.to_numeric(pd.Series(spellings), errors="coerce").to_numpy(float))

    def add_frame(self, frame):
        for _, column in frame.items():
            if pd.api.types.is_numeric_dtype(column):
                self.numbers.append(column.to_numpy(float, na_value=np.nan))
            else:
                self.add_text("\n".join(map(str, column)))

    def add_file(self, path):
        self.add_text(path.name)
        if path.suffix == ".parquet":
            # Among 30,000 rows any common deposit or longitude turns up by chance, so these have tests of their own.
            unsearched = ["geometry", "deposit", "longitude"] if path.name.startswith("tile-") else []
            self.add_frame(pd.read_parquet(path).drop(columns=unsearched))
        elif path.suffix == ".npz":
            with np.load(path) as arrays:
                self.numbers += [array.astype(float).ravel() for array in arrays.values()]
        elif path.suffix == ".duckdb":
            with duckdb.connect(path, read_only=True) as database:
                for (table,) in database.sql("show tables").fetchall():
                    self.add_frame(database.table(table).df())
        elif path.suffix == ".db":
            with closing(sqlite3.connect(path)) as database:
                self.add_text("\n".join(database.iterdump()))
        else:
            self.add_text(path.read_bytes().decode("latin-1"))
        self.texts.append(path.read_bytes().decode("latin-1").casefold())  # footers and freed pages too

    def secrets(self):
        numbers, text = np.abs(np.concatenate(self.numbers)), "\n".join(self.texts)
        stems = {secret: max(re.split(r"[ .@]", words.casefold()), key=len) for secret, words in WORDS.items()}
        found = {secret for secret, stem in stems.items() if stem in text}
        return found | {s for s, value in NUMBERS.items() if np.isin([value, float(np.float32(value))], numbers).any()}


def contents(folder):
    result = Contents()
    for path in filter(lambda path: path.is_file(), sorted(folder.rglob("*"))):
        result.add_file(path)
    return result


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """With no config: a run that is published, and then one that is rejected."""
    folder = tmp_path_factory.mktemp("secrets")
    (folder / "source").mkdir()
    (folder / "dagster").mkdir()
    (folder / "dagster" / "dagster.yaml").write_text("telemetry: {enabled: false}")
    rentals().to_csv(folder / "source" / "rentals.csv", index=False)
    command = [sys.executable, "-m", "synth_assets", "run", "source/rentals.csv", "--out", "out", "--rows", "30000"]
    environment = os.environ | {"DAGSTER_HOME": str(folder / "dagster")}
    for status, extra in enumerate([[], ["--set", "method=independent"]]):
        run = subprocess.run(command + extra, cwd=folder, env=environment, capture_output=True, text=True)
        assert run.returncode == status, run.stdout + run.stderr
        (folder / "terminal").mkdir(exist_ok=True)
        (folder / "terminal" / f"{status}.txt").write_text(run.stdout + run.stderr)
    return folder


@pytest.fixture(scope="module")
def synthetic(runs):
    return pd.read_parquet(runs / "out" / "synthetic")


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".duckdb", ".db"])
def test_the_search_finds_every_secret_where_it_is(tmp_path, suffix):
    rows, path = rentals(), tmp_path / f"rentals{suffix}"
    if suffix == ".duckdb":
        with duckdb.connect(path) as database:
            database.from_df(rows).create("rentals")
    elif suffix == ".db":
        with closing(sqlite3.connect(path)) as database:
            pd.DataFrame({"event": [rows.to_json()]}).to_sql("events", database)
    else:
        getattr(rows, f"to_{suffix[1:]}")(path)
    assert contents(tmp_path).secrets() == {*WORDS, *NUMBERS}


@pytest.mark.parametrize("place", ["out", "dagster", "terminal"])
def test_no_secret_leaves_the_source(runs, place):
    found = contents(runs / place)
    assert any("room_type" in text for text in found.texts)
    assert found.secrets() == set()


def test_the_rejected_run_was_searched_too(runs):
    assert {path.name for path in (runs / "out" / "rejected").iterdir()} >= {"gates.json", "report.html"}


def test_extremes_leave_no_trace_in_the_rows(synthetic):
    """Not even as a mean of five, from which the extreme could be worked back."""
    assert synthetic.price.max() <= rentals().price.nlargest(2).iloc[-1]
    assert synthetic.longitude.max() < 6
    assert synthetic.latitude.max() < 53


def test_a_value_that_one_unit_repeats_is_no_point_mass(synthetic):
    """Each fills a tenth of the source."""
    assert (synthetic.deposit == NUMBERS["a value in one host's 300 rows"]).mean() < 0.002
    assert (synthetic.longitude == NUMBERS["the longitude of one host's 300 rows"]).mean() < 0.002


def test_no_real_identifier_name_or_address_comes_back(synthetic):
    real = rentals()
    for name in ("listing_id", "host_id", "host_name", "contact", "notes"):
        assert not synthetic[name].isin(real[name]).any()
    address = ["house_number", "street"]
    assert synthetic[address].merge(real[address]).empty


def test_no_column_is_withheld_on_its_name_alone(synthetic):
    assert set(synthetic.plan_name) == set(rentals().plan_name)


def test_the_key_that_repeats_is_proposed_as_the_unit(runs):
    assert "privacy: {unit: host_id}" in propose(runs / "source" / "rentals.csv")


@pytest.mark.parametrize("method", ["copula", "independent"])
def test_no_other_method_stores_a_secret(tmp_path, method):
    sa.fit(rentals(), method=method).save(tmp_path / "model")
    assert contents(tmp_path).secrets() == set()
