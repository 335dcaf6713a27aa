"""The page, in a real browser."""

import re

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from playwright.sync_api import expect


def halves(frame):
    shuffled = frame.sample(frac=1, random_state=0)
    return shuffled.iloc[::2].reset_index(drop=True), shuffled.iloc[1::2].reset_index(drop=True)


def scattered(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    columns = {"lon": rng.uniform(10, 10.1, rows), "lat": rng.uniform(50, 50.1, rows), "a": rng.normal(size=rows)}
    return pd.DataFrame(columns | {"b": rng.normal(size=rows), "kind": rng.choice(["x", "y"], rows)})


def test_a_passing_report_shows_every_part(report, visit, ames):
    path, verdict = report(*halves(ames))
    page = visit(path)
    expect(page.locator("#verdict h2")).to_have_text("Passed all 7 gates")
    expect(page.locator("#gates .status")).to_have_text(["Pass"] * 7)
    expect(page.locator("#columns .card svg")).to_have_count(len(ames.columns) - 2)
    assert page.locator("#pairs img").evaluate_all("all => all.map(image => image.naturalWidth)") == 3 * [
        len(verdict.correlations.names)
    ]
    for part in ("place", "pairs", "tails", "privacy", "rules", "measures", "sign-off"):
        expect(page.locator(f"#{part} table").first).to_be_visible()
    expect(page.locator("#sign-off")).to_contain_text("North_Ames")

    figure = next(figure for figure in verdict.gates["ks"].breakdown if figure.columns == ("Sale_Price",))
    shown = page.locator(".card", has_text="Sale_Price").locator(".scores").inner_text().split()
    expected = [figure.value, figure.halves, figure.threshold]
    assert [float(word) for word in shown[1::3]] == pytest.approx(expected, abs=5e-4)

    page.locator("label", has_text="Year_Built").click()
    expect(page.get_by_role("img", name="Synthetic map: Year_Built")).to_be_visible()
    expect(page.get_by_role("img", name="Real map: Density")).to_be_hidden()
    visit(path, width=390)  # a phone


def test_a_failed_report_says_what_failed_and_what_to_try(report, visit, ames):
    real, synthetic = halves(ames)
    synthetic["Garage_Area"] = synthetic["Garage_Area"].sample(frac=1, random_state=0).to_numpy()
    path, verdict = report(real, synthetic, gates={"tail": "warn"})
    page = visit(path)
    expect(page.locator("#verdict h2")).to_have_text(f"Rejected: {len(verdict.failures)} of 7 gates failed")
    expect(page.locator(".advice", has_text="frobenius")).to_contain_text("Garage_Cars with Garage_Area")
    expect(page.locator(".advice", has_text="frobenius")).to_contain_text("method: chain")
    expect(page.locator("#gates .status.warn")).to_have_count(1)
    expect(page.locator(".signature")).to_have_count(0)


def test_a_steered_sample_is_drawn_beside_the_real_rows_that_match(report, visit):
    page = visit(report(scattered(), scattered(seed=1).query("a > 0"), where="a > 0")[0])
    expect(page.locator("#verdict")).to_contain_text("steers")
    assert "−" not in page.get_by_role("img", name="Distribution of a").text_content()
    assert "−" in page.get_by_role("img", name="Distribution of b").text_content()


@pytest.mark.parametrize("least", [2.3, 9])  # a few real rows match, or none
def test_steering_past_the_source_draws_no_real_row(report, visit, least):
    real = scattered()
    assert (real["a"] > least).sum() < 5
    page = visit(report(real, scattered(seed=1).assign(a=10.0), where=f"a > {least}")[0])
    expect(page.locator("svg")).to_have_count(0)


def test_sensors_are_mapped_by_site_and_followed_over_time(report, visit):
    def readings(seed):
        sites = scattered(100, seed).assign(station=[f"S{seed}{n:03}" for n in range(100)])
        frame = sites.merge(pd.DataFrame({"day": pd.date_range("2020-01-01", periods=12)}), how="cross")
        return frame.assign(b=np.random.default_rng(seed).normal(size=(100, 12)).cumsum(axis=1).ravel())

    page = visit(report(readings(0), readings(1), site="station", time="day")[0])
    expect(page.locator("#series")).to_contain_text("lag-1 autocorrelation")
    assert page.get_by_role("img", name="Real map: Density").inner_html().count("h0") == 100 // 5


def test_names_and_levels_stay_text(report, visit):
    name, level = '"><img src=x onerror=alert(1)>{{ 7*7 }}', "</svg><script>x</script>"
    frame = scattered().rename(columns={"a": name}).replace({"kind": {"x": level}})
    page = visit(report(*halves(frame))[0])
    expect(page.locator("script, img[src=x]")).to_have_count(0)
    assert name in page.locator(".card figcaption").all_text_contents()
    assert level in page.locator("#sign-off q").all_text_contents()


@pytest.mark.parametrize("kept", [["a"], ["kind"], ["a", "b"], ["lon", "lat"]])
@pytest.mark.parametrize("rows", [30, 400])
def test_a_table_may_lack_a_location_labels_or_measures(report, visit, kept, rows):
    page = visit(report(scattered(rows)[kept], scattered(rows, 1)[kept])[0])
    expect(page.locator(".map svg")).to_have_count(2 * ("lon" in kept))
    expect(page.locator("#pairs img")).to_have_count(3 * ("b" in kept))
    assert not re.search(r"\b(nan|inf|None)\b", re.sub(r"base64,[^\"]*", "", page.content()))


def test_a_synthetic_table_of_nulls_and_strays_is_still_reported(report, visit):
    page = visit(report(scattered(), scattered(seed=1).assign(a=np.nan, lon=-70.0, kind="z"))[0])
    expect(page.locator("#verdict h2")).to_contain_text("Rejected")
    expect(page.locator(".card", has=page.get_by_title("a", exact=True))).to_contain_text("100% synthetic")


def test_trips_get_a_map_of_destinations_and_their_derived_measures(report, visit):
    trips = scattered(800).assign(to_lon=scattered(800, 1)["lon"], to_lat=scattered(800, 1)["lat"])
    keys = {"location": {"x": "lon", "y": "lat"}, "destination": {"x": "to_lon", "y": "to_lat"}}
    page = visit(report(*halves(trips), **keys)[0])
    expect(page.locator("label", has_text="Destinations")).to_be_visible()
    expect(page.locator("#place th", has_text="Trips")).to_be_visible()
    expect(page.locator(".card", has_text="(trip length)").locator("svg")).to_be_visible()


@pytest.mark.parametrize("outline", [shapely.box, lambda *c: shapely.linestrings(np.transpose(c).reshape(-1, 2, 2))])
def test_synthetic_shapes_are_drawn_unless_they_are_copies(report, visit, outline):
    def layer(seed):
        frame = scattered(seed=seed)
        x, y = frame.pop("lon"), frame.pop("lat")
        return gpd.GeoDataFrame(frame, geometry=outline(x, y, x + 1e-3, y + 1e-3), crs=4326)

    assert visit(report(layer(0), layer(1))[0]).locator("#shapes path.synthetic").count() > 100
    expect(visit(report(layer(0), layer(0))[0]).locator("#shapes")).to_have_count(0)


def test_a_wide_table_stays_small(report, visit):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 100)).round(2)).add_prefix("column ")
    path, _ = report(*halves(frame))
    assert path.stat().st_size < 500_000  # so 5 MB hold a thousand columns
    page = visit(path)
    expect(page.locator(".card:visible")).to_have_count(12)
    page.get_by_text("The other 88 columns").click()
    expect(page.locator(".card:visible")).to_have_count(100)
