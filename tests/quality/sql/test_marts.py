"""The bundled models against pandas."""

import datetime as dt

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

MEASURES = ["area", "price", "age"]


def test_every_mart_agrees_with_pandas_on_the_synthetic_rows(summaries, homes):
    real, synthetic = homes(), homes(1, 3000)
    outcome, tables = summaries(real, synthetic)
    assert not any(outcome.tests.values())

    columns = tables["column_summary"].set_index("column_name")
    np.testing.assert_allclose(columns.loc[MEASURES, "synthetic_mean"], synthetic[MEASURES].mean())
    np.testing.assert_allclose(columns.loc[MEASURES, "synthetic_sd"], synthetic[MEASURES].std(ddof=0))
    assert columns.loc["age", "synthetic_missing_share"] == pytest.approx(synthetic["age"].isna().mean())

    levels = tables["level_summary"].set_index("level")["synthetic_rows"]
    assert levels.to_dict() == synthetic["kind"].value_counts().to_dict()

    classes = tables["class_summary"].pivot(index="class", columns="column_name", values="synthetic_mean")
    np.testing.assert_allclose(classes[MEASURES], synthetic.groupby("kind")[MEASURES].mean())

    tiles = tables["tile_summary"].pivot(index="tile", columns="column_name", values="synthetic_mean")
    assert list(tiles.index) == ["t0", "t1", "t2"]
    np.testing.assert_allclose(tiles[MEASURES], synthetic.groupby(np.arange(3000) // 1000)[MEASURES].mean())

    filled = synthetic[MEASURES].fillna(columns["real_mean"]).corr()
    assert len(tables["pair_summary"]) == 3
    for pair in tables["pair_summary"].itertuples():
        assert pair.synthetic_correlation == pytest.approx(filled.loc[pair.column_a, pair.column_b])

    cells = tables["cell_summary"].query("column_name == 'price'").dropna(subset="cell")
    assert len(cells) >= 9
    for cell in cells.itertuples():
        inside = "@cell.west <= lon < @cell.east and @cell.south <= lat < @cell.north"
        assert cell.synthetic_mean == pytest.approx(synthetic.query(inside)["price"].mean())
        assert abs(cell.real_rows - len(real.query(inside))) <= 2  # rounded to a multiple of 5


def test_a_table_matches_itself_but_for_rounding(summaries, homes):
    _, tables = summaries(homes(), homes())
    # Means are rounded by at most 1.25 sd / rows, and clipping to the ends moves them less than that again.
    for name in ("column_summary", "class_summary", "cell_summary"):
        assert (tables[name]["gap_in_sd"].abs() * tables[name]["real_rows"]).max() < 3
    assert tables["pair_summary"]["gap"].abs().max() < 0.01
    assert tables["tile_summary"]["gap_in_sd"].abs().max() < 0.2  # 3 standard errors of a mean of 200 rows


def test_every_type_is_counted_as_it_is_encoded(summaries):
    rng = np.random.default_rng(0)
    times = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 10**7, 300), "s")
    frame = pd.DataFrame(
        {
            "stamp": times,
            "zoned": times.tz_localize("UTC").tz_convert("Asia/Tokyo"),
            "day": pd.array(times.date, pd.ArrowDtype(pa.date32())),
            "written": times.strftime("%Y%m%dT%H%M%S"),
            "clock": pd.array([dt.time(t.hour, t.minute) for t in times], pd.ArrowDtype(pa.time64("us"))),
            "wait": times - times.min(),
            "single": rng.normal(size=300).astype("float32"),
            "flag": rng.random(300) < 0.5,
            "grade": rng.choice([0.5, 1.0, 1e-7], 300),
            "sort": pd.Categorical(rng.choice(["a", "b"], 300)),
        }
    )
    outcome, tables = summaries(frame, frame, columns={"grade": "category"})
    gaps = tables["column_summary"].set_index("column_name")["gap_in_sd"].dropna()
    assert set(gaps.index) == set(frame.columns[:7])
    assert gaps.abs().max() < 0.01  # rounding, 1.25 sd / 300 rows, and the clipped ends
    assert len(tables["level_summary"]) == 7
    assert not any(outcome.tests.values())


def test_names_values_and_paths_stay_text(summaries, homes):
    names = ["select", 'a"b', "tile", "_tile", "面积", "Area", "filename", "{{ 1 }}", "x'); drop table t; --", "m4"]
    real = homes().assign(**{name: homes(seed)["price"] + 100 * seed for seed, name in enumerate(names, 1)})
    real["kind"] = real["kind"].replace({"flat": "it's", "house": '"); --', "barn": "NULL"})
    outcome, tables = summaries(real, real, folder="it's [a=b]*")
    means = tables["column_summary"].set_index("column_name")["synthetic_mean"]
    np.testing.assert_allclose(means[[*names, "area"]], real[[*names, "area"]].mean())
    assert set(tables["class_summary"]["class"]) == set(real["kind"])
    assert not any(outcome.tests.values())


@pytest.mark.parametrize("kept", [["area"], ["kind"], ["lon", "lat"]])
def test_a_table_needs_no_location_label_or_measure(summaries, homes, kept):
    outcome, tables = summaries(homes()[kept], homes(1, 2)[kept])  # one of the three tiles is empty
    assert list(tables["tile_summary"]["synthetic_rows"]) == [1, 1, 0]
    assert not any(outcome.tests.values())


@pytest.mark.parametrize("radius", [0, 0.001])
def test_geometry_alone_places_rows_in_cells(summaries, homes, radius):
    frame = homes()
    points = gpd.points_from_xy(frame.pop("lon") * 1e4, frame.pop("lat") * 1e4)
    real = gpd.GeoDataFrame(frame, geometry=points.buffer(radius * 1e4) if radius else points, crs=32632)
    cells = summaries(real, real)[1]["cell_summary"]
    assert cells["cell"].nunique() >= 9
    assert (cells["real_rows"] - cells["synthetic_rows"]).abs().max() <= 2


def test_a_wide_table_keeps_its_strongest_pairs(summaries):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 60))).add_prefix("v")
    frame["v59"] += 2 * frame["v7"]
    pairs = summaries(frame, frame)[1]["pair_summary"]
    assert len(pairs) == 60
    assert tuple(pairs.loc[pairs["real_correlation"].idxmax(), ["column_a", "column_b"]]) == ("v7", "v59")


def test_another_generators_table_may_hold_the_pooled_levels(summaries, homes):
    real = homes()
    real.loc[:9, "kind"] = [f"rare {n}" for n in range(10)]
    outcome, tables = summaries(real, real[real.columns[::-1]], tiles=0)
    assert not any(outcome.tests.values())
    assert tables["level_summary"].set_index("level").loc["(other)", "synthetic_rows"] == 10


def test_another_generators_absurd_numbers_do_not_stop_the_models(summaries, homes):
    synthetic = homes(1)
    synthetic.loc[:2, "area"] = [1e308, np.inf, -np.inf]
    synthetic.loc[3, "lon"] = 1e300
    columns = summaries(homes(), synthetic, tiles=0)[1]["column_summary"].set_index("column_name")
    assert columns.loc["area", "synthetic_missing_share"] == pytest.approx(2 / 600)
    assert columns.loc["area", "gap_in_sd"] > 1e300


def test_the_bundled_tests_catch_new_levels_and_new_gaps(summaries, homes):
    synthetic = homes(1)
    synthetic.loc[:99, ["kind", "area"]] = ["castle", np.nan]
    outcome, tables = summaries(homes(), synthetic, tiles=0)
    assert {name for name, rows in outcome.tests.items() if rows} == {
        "levels_are_known",
        "complete_columns_stay_complete",
    }
    assert "castle" not in str(tables)


def test_the_bundled_tests_catch_a_replaced_model_that_loses_rows_and_shows_a_small_group(summaries, homes):
    model = "select 'barn' as class, 2 as real_rows, 1.5 as real_mean, 7 as synthetic_rows"
    outcome, _ = summaries(homes(), homes(1), models={"class_summary.sql": model})
    assert {name for name, rows in outcome.tests.items() if rows} == {"every_row_is_counted", "real_groups_are_large"}
