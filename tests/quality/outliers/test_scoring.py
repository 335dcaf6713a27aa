import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyod.models.copod import COPOD

from synth_assets.config import Config, make_config
from synth_assets.errors import InputError
from synth_assets.quality.outliers import score_outliers
from synth_assets.tables.ingest import conform, ingest


def measures(frame):
    return ingest(frame, make_config({"columns": dict.fromkeys(frame.columns, "measure"), "location": "none"}))


def skewed(seed, rows=200):
    rng = np.random.default_rng(seed)
    columns = {"right": rng.lognormal(size=rows), "left": -rng.gamma(2, size=rows), "tied": rng.poisson(0.7, rows)}
    return pd.DataFrame(columns)


@given(st.integers(0, 10_000))
def test_a_table_scores_as_pyod_scores_it(seed):
    frame = skewed(seed)
    scores = score_outliers(measures(frame))["outlier_score"]
    np.testing.assert_allclose(scores, COPOD().fit(frame.to_numpy()).decision_scores_)


def test_real_measures_score_as_pyod_scores_them(ames, ames_table):
    names = [column.name for column in ames_table.schema.columns if column.role == "measure"]
    scores = score_outliers(ames_table)["outlier_score"]
    np.testing.assert_allclose(scores, COPOD().fit(ames[names].to_numpy()).decision_scores_)


def test_another_table_scores_as_pyod_scores_its_rows_one_at_a_time():
    frame, other = skewed(0), skewed(1, 20) * 2
    reference, detector = measures(frame), COPOD().fit(frame.to_numpy())
    expected = [detector.decision_function(row[None])[0] for row in other.to_numpy()]
    np.testing.assert_allclose(score_outliers(reference, conform(other, reference.schema))["outlier_score"], expected)


def test_drivers_name_the_extreme_columns_and_their_side():
    frame = skewed(0)
    frame.loc[7] = [1000.0, frame["left"].nsmallest(3).iloc[-1], 0]
    scores = score_outliers(measures(frame)).to_pylist()[7]
    assert (scores["driver_1"], scores["driver_2"], scores["driver_3"]) == ("right high", "left low", None)
    assert scores["percentile"] > 98


def test_a_row_of_nulls_is_average_and_has_no_driver():
    reference = measures(skewed(0))
    empty = conform(skewed(0, 1).astype(float) * np.nan, reference.schema)
    scores = score_outliers(reference, empty).to_pylist()[0]
    assert scores["outlier_score"] == pytest.approx(np.mean(score_outliers(reference)["outlier_score"].to_numpy()))
    assert scores["driver_1"] is None


@pytest.mark.parametrize("noise", [1, 30])  # 30 more labels make it screen the pairs
def test_common_levels_that_never_meet_score_by_the_rows_expected_of_them(noise):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({f"noise{n}": rng.choice(["x", "y"], 400) for n in range(noise)})
    frame["kind"], frame["roof"] = ["house"] * 300 + ["barn"] * 100, ["tile"] * 300 + ["tin"] * 100
    reference = ingest(frame, Config())
    other = frame.head(3).assign(roof=["tile", "tin", "thatch"])
    usual, odd, unknown = score_outliers(reference, conform(other, reference.schema)).to_pylist()
    assert usual["combination_score"] < 0.5
    assert (odd["combination"], odd["combination_score"]) == ("kind with roof", pytest.approx(np.log(300 / 4 + 1)))
    assert (unknown["combination"], unknown["combination_score"]) == ("roof", pytest.approx(np.log(401)))


def test_a_row_of_the_reference_is_not_its_own_precedent():
    frame = pd.DataFrame({"kind": ["house"] * 200 + ["barn"] * 200, "roof": ["tile"] * 199 + ["tin"] * 201})
    scores = score_outliers(ingest(frame, Config()))["combination_score"].to_numpy()
    assert scores[199] == pytest.approx(np.log(200 * 201 / 400 + 1))
    assert np.delete(scores, 199).max() == 0


def test_a_reference_with_nothing_to_score_is_refused():
    with pytest.raises(InputError):
        score_outliers(ingest(pd.DataFrame({"id": range(100)}), Config()))
