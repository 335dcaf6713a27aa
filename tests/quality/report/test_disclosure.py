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


@given(st.integers(1, 120), st.integers(1, 500), st.integers(2, 9), st.integers(0, 99))
def test_each_dot_is_the_mean_of_its_own_rows_from_min_group_units(size, unit_count, min_group, seed):
    rng = np.random.default_rng(seed)
    rows = np.hstack([rng.integers(0, 6, (size, 2)), np.eye(size)])  # so that a dot's mean shows who is in it
    sides = [(rows, rng.integers(0, unit_count, size)) for _ in range(2)]
    for dots, (_, units) in zip(paired_dots(*sides, min_group, most=1000), sides, strict=True):
        members = dots[:, 2:] > 0
        assert all(len(set(units[dot])) == dot.sum() == min_group for dot in members)
        assert members.sum(axis=0).max() <= 1


def test_units_that_roam_are_drawn_wherever_they_go():
    places = np.random.default_rng(0).normal(size=(1000, 2))
    real, synthetic = paired_dots((places, np.arange(1000) % 50), (places, np.arange(1000)), 5, most=1000)
    assert len(real) == len(synthetic) == 200


def test_dots_follow_clusters():
    corners = np.array([[0, 0], [0, 100], [200, 0], [200, 100]])
    points = corners.repeat(10, axis=0) + np.random.default_rng(0).normal(size=(40, 2))
    assert cluster_means(points, np.array([0, 4]), 10) == pytest.approx(corners, abs=1.3)  # four standard errors


def test_an_axis_ignores_a_far_code_and_a_lone_extreme():
    side = np.concatenate([np.full(50, -7777.0), np.linspace(0.5, 97.5, 500), [250]]), np.arange(551)
    assert [text.text for text in histogram(side, side, None, 5).texts] == ["≤ 0", "≥ 100"]


@pytest.mark.parametrize(("units", "bars"), [(np.arange(300), 3), (np.minimum(np.arange(300), 202), 2)])
def test_a_bin_of_few_units_is_left_empty(units, bars):
    side = np.repeat([0.0, 5, 10], [120, 80, 100]), units
    outline = histogram(side, side, None, 5).marks[0].path
    assert len({float(point.split(",")[1]) for point in outline.split()} - {BASE}) == bars
