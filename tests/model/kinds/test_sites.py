import numpy as np
import pandas as pd
import pytest

import synth_assets as sa
from synth_assets.model.kinds.persistence import SiteNoise, serial_correlations
from synth_assets.model.sampling import dealing
from tests.features import stations


@pytest.fixture(scope="module")
def real():
    return stations()


@pytest.fixture(scope="module")
def model(real):
    return sa.fit(real)


@pytest.fixture(scope="module")
def drawn(model, real):
    return model.sample(4 * len(real)).sort_values(["station_id", "date"])


def lag_one(frame, name):
    return frame.groupby("station_id")[name].apply(pd.Series.autocorr).mean()


def steps(frame):
    return frame.sort_values("date").groupby("station_id").date.diff().dropna()


def test_sites_are_new_and_whole(real, drawn):
    sites = drawn.groupby("station_id")
    assert sites.ngroups == 320
    assert (sites[["lon", "lat", "height"]].nunique() == 1).all(axis=None)
    assert (sites.date.agg(["size", "nunique"]) == 60).all(axis=None)
    assert set(drawn.date) == set(real.date)
    assert not drawn.station_id.isin(real.station_id).any()
    assert sites.height.first().isin(real.height).mean() < 0.03  # chance alone gives 0.006
    assert drawn.merge(real, on=["lon", "lat"]).empty


@pytest.mark.parametrize("name", ["level", "noise"])
def test_series_keep_their_autocorrelation_and_their_spread_between_sites(real, drawn, name):
    assert lag_one(drawn, name) == pytest.approx(lag_one(real, name), abs=0.05)
    found, expected = (frame.groupby("station_id")[name].mean().var() / frame[name].var() for frame in (drawn, real))
    assert found == pytest.approx(expected, abs=0.08)


def test_the_rhythm_and_the_sites_constants_shape_the_series(real, drawn):
    found, expected = (frame.noise.groupby(frame.date.dt.day_of_week).mean() for frame in (drawn, real))
    assert found.to_numpy() == pytest.approx(expected.to_numpy(), abs=0.2)
    assert drawn.level.corr(drawn.height) == pytest.approx(real.level.corr(real.height), abs=0.1)


def test_a_site_has_all_of_a_series_or_none(real, drawn):
    lacking = drawn.snow.isna().groupby(drawn.station_id).mean()
    assert set(lacking) == {0, 1}
    assert lacking.mean() == pytest.approx(real.snow.isna().mean(), abs=0.08)


def test_rows_are_exact_and_no_tile_or_block_parts_a_site(model, written, monkeypatch):
    monkeypatch.setattr(dealing, "BLOCK_ROWS", 100)
    streamed = written(model, 3007)
    assert sorted(streamed.groupby("station_id").size()) == [7] + [60] * 50
    sampled = model.sample(3007)
    pd.testing.assert_frame_equal(
        *(f.sort_values(["station_id", "date"], ignore_index=True) for f in (streamed, sampled))
    )


def test_mixed_cadences_and_missed_readings(real):
    weekly = real.station_id >= "DE0050"
    source = real[np.where(weekly, real.date.dt.day_of_week == 0, np.random.default_rng(0).random(len(real)) > 0.1)]
    drawn = sa.fit(source).sample(4 * len(source))
    assert not drawn.duplicated(["station_id", "date"]).any()
    found, expected = (steps(frame).dt.days.value_counts(normalize=True)[[1, 2, 7]] for frame in (drawn, source))
    assert found.to_numpy() == pytest.approx(expected.to_numpy(), abs=0.03)


def test_times_that_no_sites_share(real):
    source = real.assign(date=real.date + pd.to_timedelta(np.random.default_rng(0).integers(0, 86400, len(real)), "s"))
    drawn = sa.fit(source, site="station_id", time="date").sample()
    assert drawn.date.between(source.date.min(), source.date.max()).all()
    assert steps(drawn).min() > pd.Timedelta(0)
    assert steps(drawn).mean() / steps(source).mean() == pytest.approx(1, abs=0.05)


def test_sites_without_a_time(real):
    drawn = sa.fit(real.drop(columns="date").sample(600, random_state=0), site="station_id").sample(3000)
    sites = drawn.groupby("station_id")
    assert sites.size().mean() == pytest.approx(7.5, abs=0.3)
    assert (sites.height.nunique() == 1).all()


def test_declared_rules_hold_between_constants_and_series(real):
    drawn = sa.fit(real, rules=["level < 28 - height / 200"]).sample()
    assert (drawn.level < 28 - drawn.height / 200).all()


def test_a_time_that_repeats_within_sites_is_refused(real):
    with pytest.raises(sa.InputError, match="repeats within a site"):
        sa.fit(pd.concat([real, real]), site="station_id", time="date")


def test_serial_correlations_agree_with_pandas(real):
    values = real.level.where(np.random.default_rng(0).random(len(real)) > 0.1)
    expected = values.groupby(real.station_id).apply(pd.Series.autocorr).to_numpy()
    assert serial_correlations(values.to_numpy(), pd.factorize(real.station_id)[0]) == pytest.approx(expected)


@pytest.mark.parametrize(("own", "a", "b"), [(0.5, 0, 0), (0, -0.6, 0), (0.3, 0.8, 0.6)])
def test_site_noise_is_standard_normal_with_the_autocorrelation_of_its_roots(own, a, b):
    noise = np.zeros(120_000, np.float32)
    SiteNoise(np.full(40_000, 3), np.array([[own, a, b]]), 0, np.arange(len(noise))).blend(noise, 0, 1.0)
    covariance = np.cov(noise.reshape(-1, 3).T)
    assert covariance.diagonal() == pytest.approx(1, abs=0.025)
    assert covariance.diagonal(1) == pytest.approx(own + (1 - own) * (a + b) / (1 + a * b), abs=0.025)


def test_a_value_that_most_sites_share_at_each_time_is_kept(real):
    rng = np.random.default_rng(0)
    cap = rng.integers(20, 24, 60)[real.date.rank(method="dense").astype(int) - 1]
    source = real.assign(hours=np.where(rng.random(len(real)) < 0.8, cap, rng.integers(0, 20, len(real))))
    found, expected = (frame.groupby("date").hours.median() for frame in (sa.fit(source).sample(), source))
    assert (found == expected).mean() > 0.95
