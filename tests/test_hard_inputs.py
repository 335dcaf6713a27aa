"""Tables that break other synthesizers, through `fit` and `sample`.

Shares are compared within 0.04: over 2,000 synthetic rows, that is at least 3.5 standard errors.
"""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import synth_assets as sa

ROWS = 2_000
SHARE = 0.04


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def synthesize(source, rows=ROWS, **keys):
    real = pd.DataFrame(source) if isinstance(source, dict) else source
    synthetic = sa.fit(real, **keys).sample(rows, geometry=False)
    if isinstance(real, pd.DataFrame):
        assert synthetic.dtypes.to_dict() == real.dtypes.to_dict()
        assert list(synthetic) == list(real)
    return synthetic


def assert_same_shares(real, synthetic):
    expected = pd.Series(real).value_counts(normalize=True, dropna=False).to_dict()
    assert synthetic.value_counts(normalize=True, dropna=False).to_dict() == pytest.approx(expected, abs=SHARE)


def test_postcodes_and_levels_that_look_missing(rng, tmp_path):
    levels = {"zip": ["02116", "10001"], "veneer": ["None", "Stone"], "country": ["NA", "ZA", "BW"]}
    real = pd.DataFrame({name: rng.choice(values, ROWS) for name, values in levels.items()})
    real.to_csv(tmp_path / "real.csv", index=False)
    synthetic = synthesize(tmp_path / "real.csv")
    for name in levels:
        assert_same_shares(real[name], synthetic[name])


@pytest.mark.parametrize("method", ["chain", "copula"])
def test_null_constant_and_identical_columns(rng, method):
    a, use = rng.normal(size=ROWS).round(3), rng.choice(["x", "y", "z"], ROWS)
    real = {"empty": np.nan, "seven": 7, "word": "same", "a": a, "b": a, "use": use, "use_again": use}
    synthetic = synthesize(real, method=method)
    assert synthetic["empty"].isna().all() and set(synthetic.seven) == {7} and set(synthetic.word) == {"same"}
    assert synthetic.a.equals(synthetic.b) and synthetic.use.equals(synthetic.use_again)


def test_a_single_attribute(rng):
    real = rng.gamma(2, size=ROWS)
    assert stats.ks_2samp(real, synthesize({"a": real}).a).statistic < SHARE


@pytest.mark.parametrize("method", ["chain", "copula"])
def test_more_columns_than_rows(rng, method):
    real = pd.DataFrame(rng.normal(size=(40, 1)) + rng.normal(size=(40, 50)) / 2).add_prefix("c")
    pairs = np.triu_indices(50, 1)
    correlations = [
        frame.corr("spearman").to_numpy()[pairs].mean() for frame in (real, synthesize(real, method=method))
    ]
    assert correlations[1] == pytest.approx(correlations[0], abs=0.15)  # 40 rows give a standard error of 0.07


def test_numbers_of_every_type(rng):
    present = rng.random(ROWS) > 0.2
    real = pd.DataFrame(
        {
            "nullable": pd.Series(rng.integers(0, 50, ROWS), dtype="Int64").where(present),
            "huge": 2**60 + rng.integers(0, 100, ROWS),
            "fine": rng.random(ROWS).round(15),
            "ratio": np.where(rng.random(ROWS) < 0.1, np.inf, rng.random(ROWS)),
            "money": [Decimal(int(cents)).scaleb(-2) for cents in rng.integers(0, 10**6, ROWS)],
            "single": rng.random(ROWS).round(2).astype("float32"),
        }
    )
    synthetic = synthesize(real)
    assert synthetic.nullable.isna().mean() == pytest.approx(0.2, abs=SHARE)
    assert set(synthetic.huge) <= set(real.huge) and synthetic.huge.nunique() > 90
    assert synthetic.fine.nunique() > 0.95 * ROWS and not synthetic.fine.isin(real.fine).any()
    assert np.isposinf(synthetic.ratio).mean() == pytest.approx(0.1, abs=SHARE)
    assert synthetic.ratio[np.isfinite(synthetic.ratio)].between(0, 1).all()
    assert {value.as_tuple().exponent for value in synthetic.money} == {-2}
    assert set(synthetic.single) <= set(np.linspace(0, 1, 101).round(2).astype("float32").tolist())


def test_times_keep_their_zone_order_and_rhythm(rng):
    days = rng.choice(pd.bdate_range("2023-01-01", "2023-12-31"), ROWS)
    start = pd.Series(days + pd.to_timedelta(rng.integers(8 * 3600, 18 * 3600, ROWS), "s")).dt.tz_localize(
        "Europe/Oslo"
    )
    due = pd.Series(rng.choice(pd.date_range("2020-01-01", "2021-01-01").date, ROWS)).where(
        rng.random(ROWS) > 0.2, None
    )
    real = pd.DataFrame({"start": start, "end": start + pd.to_timedelta(rng.integers(60, 3600, ROWS), "s"), "due": due})
    synthetic = synthesize(real)
    assert (synthetic.start < synthetic.end).all()
    assert (synthetic.end - synthetic.start).max() <= pd.Timedelta(hours=1)
    assert synthetic.start.dt.hour.between(8, 17).mean() > 0.98
    assert (synthetic.start.dt.day_of_week < 5).mean() > 0.98
    assert synthetic.due.isna().mean() == pytest.approx(0.2, abs=SHARE)
    assert {type(day) for day in synthetic.due.dropna()} == {dt.date}


@pytest.mark.parametrize("method", ["chain", "copula"])
def test_heaps_and_ties(rng, method):
    real = {
        "claim": np.where(rng.random(ROWS) < 0.89, 0, rng.lognormal(6, 1.5, ROWS)).round(2),
        "cars": rng.choice(4, ROWS, p=[0.1, 0.1, 0.2, 0.6]),
        "suit": np.tile(list("abcd"), ROWS // 4),
    }
    synthetic = synthesize(real, method=method)
    assert_same_shares(real["claim"] == 0, synthetic.claim == 0)
    assert stats.ks_2samp(real["claim"][real["claim"] > 0], synthetic.claim[synthetic.claim > 0]).pvalue > 0.01
    assert_same_shares(real["cars"], synthetic.cars)
    assert_same_shares(real["suit"], synthetic.suit)


@pytest.mark.parametrize("method", ["chain", "copula"])
def test_structural_nulls_and_sentinels(rng, method):
    garage = rng.choice(["none", "attached", "detached"], ROWS)
    rain = np.where(rng.random(ROWS) < 0.1, -7777, rng.gamma(2, 9, ROWS).round(1))
    real = {"area": np.where(garage == "none", np.nan, rng.uniform(10, 50, ROWS)), "garage": garage, "rain": rain}
    synthetic = synthesize(real, method=method)
    assert synthetic.area.isna().equals(synthetic.garage == "none")
    assert set(synthetic.rain[synthetic.rain < 0]) == {-7777}
    assert_same_shares(rain < 0, synthetic.rain < 0)


def test_dates_as_digits_or_split_over_columns(rng):
    at = pd.Series(pd.Timestamp("2019-01-01") + pd.to_timedelta(rng.integers(0, 10**6, ROWS), "min"))
    other = pd.Series(rng.choice(pd.date_range("2019-01-01", "2020-12-31"), ROWS))
    real = {
        "sale_date": at.sample(frac=1, random_state=0, ignore_index=True).dt.strftime("%y%m%d").astype(int),
        "date": at.dt.strftime("%d/%m/%Y"),
        "time": at.dt.strftime("%H:%M"),
        **{part: getattr(other.dt, part) for part in ("year", "month", "day")},
    }
    synthetic = synthesize(real)
    for days in (
        pd.to_datetime(synthetic.sale_date.astype(str), format="%y%m%d"),
        pd.to_datetime(synthetic.date + synthetic.time, format="%d/%m/%Y%H:%M"),
        pd.to_datetime(synthetic[["year", "month", "day"]]),
    ):
        assert days.between("2019-01-01", "2020-12-31").all()


def test_300_000_distinct_strings(rng):
    real = {"remark": [f"seen by inspector {n}" for n in range(300_000)], "a": rng.integers(0, 9, 300_000)}
    assert set(synthesize(real, method="copula").remark) == {"(withheld)"}


def test_300_columns(rng):
    real = pd.DataFrame(rng.normal(size=(400, 1)) + rng.normal(size=(400, 300))).add_prefix("c")
    correlations = np.corrcoef(synthesize(real, method="copula").to_numpy().T)[np.triu_indices(300, 1)]
    assert correlations.mean() == pytest.approx(0.5, abs=0.06)  # the source's own is 0.5 give or take 0.02


def test_the_index_is_ignored(rng):
    real = pd.DataFrame({"a": rng.normal(size=200), "use": rng.choice(["x", "y"], 200)})
    for index in (rng.permutation(200), np.zeros(200)):
        pd.testing.assert_frame_equal(synthesize(real.set_axis(index)), synthesize(real))


def test_awkward_column_names(rng):
    names = ["tile", "geometry", "select", 'a"b', "面積", "Area", "area"]
    real = pd.DataFrame({name: rng.normal(10 * place, 1, 500) for place, name in enumerate(names)})
    real = real.assign(lon=rng.uniform(4, 5, 500), lat=rng.uniform(52, 53, 500))
    synthetic = sa.fit(real).sample(ROWS)
    np.testing.assert_allclose(synthetic[names].mean(), real[names].mean(), atol=0.2)
    np.testing.assert_array_equal(synthetic[synthetic.active_geometry_name].x, synthetic.lon)


def test_no_planted_secret_reaches_the_rows_or_the_model(rng, tmp_path):
    host = np.where(
        np.arange(ROWS) < 300, "Zebulon Quarrington", [f"Host{n:c} Other{n:c}" for n in rng.integers(256, 382, ROWS)]
    )
    real = {
        "host": host,
        "email": [f"guest{n}@example.org" for n in range(ROWS)],
        "style": np.where(host == "Zebulon Quarrington", "lighthouse", rng.choice(["flat", "house"], ROWS)),
        "price": np.where(host == "Zebulon Quarrington", 98_765, rng.integers(50, 300, ROWS)),
        "deposit": np.where(host == "Zebulon Quarrington", 777.77, rng.uniform(100, 1500, ROWS).round(2)),
    }
    model = sa.fit(pd.DataFrame(real))
    model.save(tmp_path / "model")
    synthetic = model.sample(ROWS)
    everything = synthetic.to_csv().encode() + b"".join(path.read_bytes() for path in (tmp_path / "model").iterdir())
    assert not [secret for secret in (b"Zebulon", b"example.org", b"lighthouse") if secret in everything]
    assert synthetic.price.max() < 98_765 / 2
    assert synthetic.deposit.between(770, 785).mean() < SHARE  # 15% of the source's rows, and 1% by chance


def test_every_cell_of_a_sample_can_be_set(rng):
    real = pd.DataFrame({"lon": rng.uniform(4, 5, ROWS), "lat": rng.uniform(50, 51, ROWS), "n": rng.poisson(50, ROWS)})
    real["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 400, ROWS), "D")
    real["kind"] = pd.Categorical(rng.choice(["a", "b"], ROWS))
    real["count"] = pd.array(rng.poisson(9, ROWS), "Int64")
    model = sa.fit(real)
    for rows in (model.sample(50), model.sample(at=real[["lon", "lat"]])):
        for name in real:
            rows.loc[0, name] = rows.loc[1, name]
        assert rows.loc[0, list(real)].equals(rows.loc[1, list(real)].rename(0))
    assert real.lon[0] != real.lon[1]
