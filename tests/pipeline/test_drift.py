import json

import numpy as np
import pandas as pd
import pytest

from synth_assets.config import Config
from synth_assets.pipeline.drift import changes, profile
from synth_assets.tables.ingest import ingest
from tests.parcels import parcels


def outline(frame):
    return json.loads(json.dumps(profile(ingest(frame, Config()), Config())))


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda f: f[:200], "The source has 200 rows, and had 400."),
        (lambda f: pd.concat([f, parcels(seed=1)]), "The source has 800 rows, and had 400."),
        (lambda f: f.assign(area=(f.area * 0.3048).round()), "area has values 0.3 times as large"),
        (lambda f: f.assign(lat=f.lat + 1), "lat has moved"),
        (lambda f: f.assign(owner=[f"Person {i}" for i in range(400)]), "owner is new."),
        (lambda f: f.drop(columns="price"), "price is gone."),
        (lambda f: f.assign(area=np.where(f.area > 1100, "large", "small")), "and is string (category)"),
        (lambda f: f.assign(price=f.price.where(f.index % 2 == 0)), "price was 0% null and is 50%."),
        (lambda f: f.assign(kind=f.kind.map({"house": "villa", "flat": "studio"})), "kind has other levels"),
    ],
)
def test_each_kind_of_drift_is_named(edit, expected):
    (found,) = changes(outline(parcels()), outline(edit(parcels())))
    assert expected in found


def test_a_unit_change_shows_through_zeros():
    frame = parcels(1000).assign(basement=lambda f: f.area.where(f.index % 10 == 0, 0))
    assert changes(outline(frame), outline(frame.assign(basement=(frame.basement * 0.3048).round())))


def test_new_rows_of_the_same_kind_are_no_drift(ames):
    for seed in range(5):
        shuffled = ames.sample(frac=1, random_state=seed)
        assert changes(outline(shuffled[:1300]), outline(shuffled[1300:])) == []


def test_dates_may_move_on():
    days = pd.Series(pd.date_range("2020-01-01", periods=400))
    assert (
        changes(outline(parcels().assign(sold=days)), outline(parcels().assign(sold=days + pd.Timedelta(days=900))))
        == []
    )
