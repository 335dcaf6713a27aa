"""A steered sample passes against the source steered likewise, and a wrongly steered one does not."""

import numpy as np
import pandas as pd
import pytest
import shapely

import synth_assets as sa


@pytest.fixture(scope="module")
def real(town):
    return town(5000, 20)


@pytest.fixture(scope="module")
def population(town):
    return town(30_000, 21)


def test_where(real, population, failing):
    asked, drawn = (
        {"where": "kind = 'villa' AND price > 300000"},
        population.query("kind == 'villa' and price > 300000"),
    )
    assert "ks" in failing(sa.evaluate(real, drawn))
    assert failing(sa.evaluate(real, drawn, **asked)) == {}
    clamped = population[:2000].assign(kind="villa", price=lambda rows: rows.price.clip(lower=300_001))
    assert "ks" in failing(sa.evaluate(real, clamped, **asked))
    assert failing(sa.evaluate(real, pd.concat([drawn, population[:3]]), **asked)) == {"rules": {"declared_rules"}}


def test_too_few_real_rows_are_not_judged_but_must_not_come_back(real, population, failing):
    where = f"price > {real.price.nlargest(8).iloc[-1]}"
    verdict = sa.evaluate(real, population.query(where), where=where)
    assert verdict.passed
    assert not verdict.gates["ks"].figures
    assert any("Too few real rows" in note for note in verdict.notes)
    assert "copied_rows" in failing(sa.evaluate(real, pd.concat([real.query(where)] * 5), where=where))["privacy"]


def test_chance_matches_are_those_of_the_region_asked_for(real, population, failing):
    real, population = (rows.round({"lon": 3, "lat": 3}) for rows in (real, population))
    where = "lon > -1.555 and lon < -1.545 and lat > 53.795 and lat < 53.805"
    assert failing(sa.evaluate(real, population.query(where), where=where)) == {}


def test_within(real, population, failing, tmp_path):
    boundary = tmp_path / "west.geojson"
    boundary.write_text(shapely.to_geojson(shapely.box(-2, 53, -1.52, 54)))
    drawn = population.query("lon < -1.52")
    assert "spatial" in failing(sa.evaluate(real, drawn))
    assert failing(sa.evaluate(real, drawn, within=boundary)) == {}


def test_mix(real, population, failing):
    shares = {"flat": 0.1, "terrace": 0.1, "villa": 0.8}
    drawn = pd.concat([population[population.kind == kind][: int(5000 * share)] for kind, share in shares.items()])
    assert failing(sa.evaluate(real, drawn, mix={"kind": shares})) == {}
    relabelled = population[:5000].assign(kind=drawn.kind.to_numpy())
    assert "conditional" in failing(sa.evaluate(real, relabelled, mix={"kind": shares}))


def test_at(real, population, failing, tmp_path):
    at, drawn = tmp_path / "points.csv", population.query("lon > -1.51 and kind != 'flat'")
    drawn[["lon", "lat", "kind"]].to_csv(at, index=False)
    assert failing(sa.evaluate(real, drawn, at=at)) == {}
    placed = drawn.assign(price=np.random.default_rng(0).permutation(drawn.price))
    assert "spatial" in failing(sa.evaluate(real, placed, at=at))


def test_at_real_sites_only_what_they_carry_can_be_a_copy(real, town, failing, tmp_path):
    at, real = tmp_path / "points.csv", real[["lon", "lat", "downstairs", "garden", "kind"]]
    real[["lon", "lat"]].to_csv(at, index=False)
    assert failing(sa.evaluate(real, town(5000, 22).assign(lon=real.lon, lat=real.lat), at=at)) == {}
    assert "copied_rows" in failing(sa.evaluate(real, real, at=at))["privacy"]
