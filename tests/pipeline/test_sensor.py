import os
import sys

import dagster as dg
import pytest

import synth_assets as sa
from tests.parcels import parcels, write_config


@pytest.fixture
def source(tmp_path):
    return tmp_path / "parcels.csv"


@pytest.fixture
def look(tmp_path, instance):
    """Evaluates the sensor `times` times, keeping only its cursor as the daemon does. Gives the run keys."""
    (tmp_path / "dem.tif").write_bytes(b"one")
    sensor = sa.build_definitions(write_config(tmp_path, watch=True, covariates={"height": "dem.tif"})).sensors[0]
    cursor = None

    def look(times=3):
        nonlocal cursor
        keys = []
        for _ in range(times):
            context = dg.build_sensor_context(instance=instance, cursor=cursor)
            if isinstance(answer := sensor(context), dg.RunRequest):
                keys.append(answer.run_key)
            cursor = context.cursor
        return keys

    assert len(look()) == 1
    return look


def test_a_touch_or_the_same_content_starts_nothing(look, source):
    os.utime(source, (1, 1))
    assert look() == []
    source.write_bytes(source.read_bytes())
    assert look() == []


@pytest.mark.parametrize("name", ["parcels.csv", "dem.tif", "lots.yaml"])
def test_each_change_starts_one_run_even_one_back_to_old_content(look, tmp_path, name):
    original, keys = (tmp_path / name).read_bytes(), []
    for content in (original + b"\n", original, original + b"\n"):
        (tmp_path / name).write_bytes(content)
        keys += look()
    assert len(set(keys)) == len(keys) == 3


def test_a_growing_file_starts_one_run_when_it_is_whole(look, source):
    for rows in (100, 200, 300):
        parcels(rows).to_csv(source, index=False)
        assert look(1) == []
    assert len(look()) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells the mode of an open file")
def test_a_stalled_writer_is_waited_for(look, source):
    with source.open("a") as file:
        print("-93.6,42.0", end="", file=file, flush=True)
        assert look() == []
    assert len(look()) == 1


def test_a_source_that_is_away_for_a_while_starts_nothing(look, source):
    away = source.rename(source.with_suffix(".bak"))
    assert look() == []
    away.rename(source)
    assert look() == []


def test_other_tiles_need_a_reload(look, tmp_path):
    write_config(tmp_path, watch=True, tiles=9)
    with pytest.raises(sa.InputError, match="Reload the definitions"):
        look()


def test_with_no_file_it_follows_the_upstream_asset(tmp_path, instance):
    sensor = sa.build_definitions(write_config(tmp_path, source=None, upstream="raw", watch=True)).sensors[0]
    context = dg.build_sensor_context(instance=instance)
    assert "has not been materialized" in sensor(context).skip_message
    instance.report_runless_asset_event(dg.AssetMaterialization("raw"))
    assert [type(sensor(context)) for _ in range(3)] == [dg.SkipReason, dg.RunRequest, dg.SkipReason]
