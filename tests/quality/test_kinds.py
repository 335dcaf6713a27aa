"""Each fault here leaves every single column as it was."""

import numpy as np
import pytest

import synth_assets as sa
from synth_assets.quality import sampling
from tests.features import footprints, stations, trips


def failed(real, synthetic):
    verdict = sa.evaluate(real, synthetic)
    return {(f.measure, *f.columns) for gate in verdict.gates.values() for f in gate.breakdown if not f.passed}


def measures(failures):
    return {measure for measure, *_ in failures}


@pytest.mark.parametrize("make", [footprints, trips, stations])
def test_a_second_real_sample_passes(make):
    assert failed(make(), make(seed=1)) == set()


def test_shapes_of_the_wrong_size_or_on_top_of_each_other_fail():
    real, other = footprints(), footprints(seed=1)
    assert ("ks", "(shape area)") in failed(real, other.set_geometry(other.scale(0.8, 0.8)))
    shifts = np.random.default_rng(0).uniform(-15, 15, (len(other), 2))
    moved = [other.geometry[[k]].translate(*shift)[k] for k, shift in enumerate(shifts)]
    assert "overlaps" in measures(failed(real, other.set_geometry(moved, crs=other.crs)))


def test_shuffled_destinations_and_stretched_durations_fail():
    real, other = trips(), trips(seed=1)
    shuffled = other.assign(**other[["dropoff_lon", "dropoff_lat"]].sample(frac=1, random_state=0, ignore_index=True))
    assert {("flows",), ("ks", "(trip length)")} <= failed(real, shuffled)
    slow = other.assign(dropped_off=other.dropped_off + (other.dropped_off - other.picked_up))
    assert {("ks", "(trip duration)"), ("ks", "(trip speed)")} <= failed(real, slow)


def test_broken_series_fail():
    real, other = stations(), stations(seed=1)
    rng = np.random.default_rng(0)
    broken = other.assign(
        level=other.groupby("station_id")["level"].transform(rng.permutation),
        snow=rng.permutation(other.snow),
        height=rng.permutation(other.height),
    )
    assert {("lag_one", "level"), ("site_gaps", "snow"), ("site_constants", "height")} <= failed(real, broken)
    assert {"repeated_times", "cadence"} <= measures(failed(real, other.assign(date=rng.permutation(other.date))))


def test_series_are_judged_on_whole_sites_when_rows_are_sampled(monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 2000)
    assert not {"lag_one", "cadence"} & measures(failed(stations(), stations(200, seed=1)))
