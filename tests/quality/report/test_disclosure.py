"""The page is published, so no mark on it may stand for a few real rows."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synth_assets.quality.report.clusters import cluster_means, paired_dots
from synth_assets.quality.report.marginals import BASE, histogram


def test_planted_secrets_are_not_on_the_page_even_if_the_synthetic_table_is_the_source(report, ames):
    ames["owner"] = [f"Owner number {n}" for n in range(len(ames))]
    ames.loc[0, ["owner", "Neighborhood", "Lot_Area"]] = ["Zebulon Quirk", "Hermitage", 987_654_321]
    ames.loc[0, ["Longitude", "Latitude"]] = [-80.1234, 30.4321]
    path, verdict = report(ames, ames)
    page = re.sub(r"base64,[^\"]*", "", path.read_text())
    assert not verdict.gates["privacy"].passed
    assert not re.search(r"Zebulon|Owner number|Hermitage|987,?654|80\.12|30\.43", page)
    labels = re.findall(r"<text[^>]*>([^<]*)</text>", page)
    assert not [label for label in labels if re.search(r"\d,\d{3},\d{3}", label)]  # no axis reaches for the extreme
    assert max(float(label[:-3]) for label in labels if label.endswith(" km")) < 10  # nor any map for the lone site


def test_one_hosts_many_rows_leave_no_mark_of_their_own(report):
    rng = np.random.default_rng(0)
    hosts = pd.DataFrame({"lon": rng.uniform(10, 10.1, 400), "lat": rng.uniform(50, 50.1, 400), "host": range(400)})
    real = pd.concat([hosts, hosts.head(1).loc[[0] * 300]], ignore_index=True)
    page = report(real, real, privacy={"unit": "host"}, site="none")[0].read_text()
    real_map = re.search(r'(?s)aria-label="Real map: Density".*?</svg>', page)[0]
    assert real_map.count("h0") == 400 // 5


@given(st.integers(1, 120), st.integers(2, 9), st.integers(0, 99))
def test_each_dot_is_the_mean_of_its_own_min_group_or_more_rows(size, min_group, seed):
    places = np.random.default_rng(seed).integers(0, 6, (size, 2))  # with ties
    rows = np.hstack([places, np.eye(size)])  # so that a dot's mean shows who is in it
    members = paired_dots(rows, rows, min_group, most=1000)[0][:, 2:] > 0
    assert len(members) == size // min_group
    assert (members.sum(axis=1) >= min_group).all()
    assert (members.sum(axis=0) == (size >= min_group)).all()


def test_dots_follow_clusters():
    corners = np.array([[0, 0], [0, 100], [200, 0], [200, 100]])
    points = corners.repeat(10, axis=0) + np.random.default_rng(0).normal(size=(40, 2))
    assert cluster_means(points, 4) == pytest.approx(corners, abs=1.3)  # four standard errors


@pytest.mark.parametrize(("units", "bars"), [(np.arange(300), 3), (np.minimum(np.arange(300), 202), 2)])
def test_a_bin_of_few_units_is_left_empty(units, bars):
    side = np.repeat([0.0, 5, 10], [120, 80, 100]), units
    outline = histogram(side, side, None, 5).marks[0].path
    assert len({float(point.split(",")[1]) for point in outline.split()} - {BASE}) == bars
