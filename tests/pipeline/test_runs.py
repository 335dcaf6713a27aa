"""Whole runs on a real Dagster instance."""

import json
import os
import shutil

import dagster as dg
import geopandas
import pandas as pd
import pytest

import synth_assets as sa
from synth_assets.output import private
from tests.parcels import leftovers, names, parcels, read_rows, visible_files, write_config
from tests.pipeline.events import computed, drawn, errors, failed_checks, materializations, values

AFTER_THE_FIT = {"tiles", "fidelity", "sql", "report"}
SCHEDULED = {"dagster/schedule_name": "lots_schedule"}


def test_a_run_publishes_the_models_rows_and_describes_them(run, out, tmp_path):
    write_config(tmp_path, formats=["csv", "gpkg"])
    result = run(launchpad={"rows": 1234, "seed": 5})
    assert result.success

    rows = pd.read_parquet(out / "synthetic").drop(columns="geometry")
    for model in (sa.load(out / "model"), sa.fit(tmp_path / "parcels.csv", tiles=4)):
        sampled = model.sample(1234, seed=5, geometry=False)
        assert sorted(rows.itertuples(index=False)) == sorted(sampled.itertuples(index=False))
    assert len(pd.read_csv(out / "synthetic.csv")) == len(geopandas.read_file(out / "synthetic.gpkg")) == 1234
    assert json.loads((out / "gates.json").read_text())["passed"]
    assert not leftovers(out)

    published = values(materializations(result)["published"])
    assert published["dagster/row_count"] == 1234
    assert [column.name for column in published["dagster/column_schema"].columns] == [*parcels(), "geometry"]
    lineage = published["dagster/column_lineage"].deps_by_column
    assert lineage["geometry"] == [dg.TableColumnDep(dg.AssetKey(["lots", "tiles"]), "geometry")]
    assert isinstance(values(materializations(result)["fidelity"])["frobenius"], float)

    before = visible_files(out)
    assert computed(run(launchpad={"rows": 1234, "seed": 5})) == set()
    assert visible_files(out) == before


def test_a_change_recomputes_only_what_depends_on_it(run, out, tmp_path):
    def versions(result):
        return {key: made.tags["dagster/data_version"] for key, made in materializations(result).items()}

    first = run()
    os.utime(tmp_path / "parcels.csv")
    write_config(tmp_path, workers=1)
    again = run()
    assert computed(again) == set()
    assert versions(again) == versions(first)

    write_config(tmp_path, gates={"ks": 0.04})
    assert computed(run()) == {"fidelity", "report"}
    write_config(tmp_path, gates={"ks": 0.04}, rows=500, seed=1)
    assert computed(run()) == AFTER_THE_FIT

    write_config(tmp_path, tiles=2)
    assert {"real_table", "model"} | AFTER_THE_FIT <= computed(run())
    assert len(names(out / "synthetic")) == 2
    assert len(read_rows(out)) == 400


def test_a_failed_gate_changes_only_rejected_and_cannot_be_bypassed(run, out, tmp_path):
    run()
    good = visible_files(out)
    write_config(tmp_path, method="independent")
    result = run()
    assert "frobenius" in failed_checks(result)
    assert "published" not in materializations(result)
    assert not json.loads((out / "rejected" / "gates.json").read_text())["passed"]
    assert "frobenius" in (out / "rejected" / "report.html").read_text()

    assert "These gates failed" in errors(run(only=["published"]))
    assert "out of date" in errors(run(only=["published"], launchpad={"seed": 9}))
    assert {name: digest for name, digest in visible_files(out).items() if "rejected" not in name} == good

    write_config(tmp_path, method="independent", gates=dict.fromkeys(failed_checks(result), "warn"))
    assert run().success
    assert not (out / "rejected").exists()


def test_a_failed_sql_test_holds_publication(run, out, tmp_path):
    (tmp_path / "sql" / "tests").mkdir(parents=True)
    (tmp_path / "sql" / "tests" / "no_flats.sql").write_text(
        "SELECT 1 FROM {{ ref('stg_synthetic') }} WHERE kind = 'flat'"
    )
    write_config(tmp_path, sql="sql")
    assert set(failed_checks(run())) == {"no_flats"}
    assert names(out) == ["rejected"]
    assert "no_flats" in (out / "rejected" / "report.html").read_text()


def test_damaged_tiles_are_never_published_and_only_they_are_redone(run, out):
    run()
    whole = visible_files(out)
    first, second, *_ = sorted((out / "synthetic").iterdir())
    first.unlink()
    os.truncate(second, 100)
    assert "00-00, 00-01" in errors(run(only=["published"]))
    result = run()
    assert (drawn(result), computed(result)) == ({"00-00", "00-01"}, {"tiles"})
    assert visible_files(out) == whole

    result = run("lots_redo_tile", partition_key="01-01")
    assert result.success
    assert drawn(result) == {"01-01"}
    assert visible_files(out) == whole
    assert not leftovers(out)


def test_a_step_never_uses_a_result_that_is_out_of_date(run, tmp_path):
    assert "real_table is missing or out of date" in errors(run(only=["placement"]))
    assert run(only=["real_table", "placement"]).success
    write_config(tmp_path, columns={"price": "drop"})
    assert "real_table is missing or out of date" in errors(run(only=["placement"]))


def test_drift_holds_an_unattended_run_until_someone_runs_it(run, out, tmp_path):
    all_steps = set(materializations(run(tags=SCHEDULED)))
    good = visible_files(out)
    parcels().assign(area=lambda frame: (frame.area * 0.3048).round()).to_csv(tmp_path / "parcels.csv", index=False)
    for _ in range(2):
        held = run(tags=SCHEDULED)
        assert "area has values 0.3 times as large" in failed_checks(held)["source_drift"].description
        assert set(materializations(held)) == {"real_table"}

    assert run(only=all_steps - {"published"}).success
    assert "changed its shape" in errors(run(only=["published"], tags=SCHEDULED))
    assert visible_files(out) == good

    accepted = run()
    assert accepted.success
    assert failed_checks(accepted)["source_drift"].severity == dg.AssetCheckSeverity.WARN
    assert not failed_checks(run(tags=SCHEDULED))


def test_no_secret_reaches_the_output_or_dagsters_storage(config, out, tmp_path, capfd):
    frame = parcels().assign(
        owner=[f"Zyxwv{i}q Quux" for i in range(400)], email=[f"zyxwv{i}@example.org" for i in range(400)]
    )
    frame.loc[0, ["kind", "price", "lon", "lat"]] = "zyxwvlighthouse", 98765432, -93.123457, 42.765431
    frame.to_csv(tmp_path / "parcels.csv", index=False)
    (home := tmp_path / "dagster").mkdir()
    with dg.DagsterInstance.local_temp(str(home), overrides={"telemetry": {"enabled": False}}) as instance:
        job = sa.build_definitions(config).resolve_job_def("lots_job")
        assert job.execute_in_process(instance=instance).success
        frame.astype({"area": object}).assign(area=['zyxwv "the" zyxwv cell', *frame.area[1:]]).to_csv(
            tmp_path / "parcels.csv", index=False
        )
        assert "area: row 1 holds" in errors(job.execute_in_process(instance=instance, raise_on_error=False))

    stored = b"".join(path.read_bytes() for path in [*home.rglob("*"), *out.rglob("*")] if path.is_file())
    everything = (stored + "".join(capfd.readouterr()).encode() + read_rows(out).to_pandas().to_csv().encode()).lower()
    assert b"real_table" in everything
    for secret in (b"zyxwv", b"98765432", b"93.123457", b"42.765431"):
        assert secret not in everything


def test_after_clean_a_run_refits_and_gives_the_same_rows(run, out, tmp_path):
    run()
    rows = read_rows(out)
    assert private.clean(tmp_path / "parcels.csv", pytest.fail) == 1
    shutil.rmtree(out)
    assert "model" in computed(run())
    assert read_rows(out) == rows
