import json

import dagster as dg
import pytest
from dagster.components.testing import create_defs_folder_sandbox

import synth_assets as sa
from synth_assets.pipeline import location
from synth_assets.pipeline.component import SynthAssets
from tests.parcels import parcels, read_rows, write_config


def parents(defs):
    nodes = defs.resolve_asset_graph().asset_nodes
    return {"/".join(node.key.path[1:]): {"/".join(key.path[1:]) for key in node.parent_keys} for node in nodes}


def test_the_graph(config):
    graph = parents(sa.build_definitions(config))
    marts = graph.pop("report")
    assert {key: needs for key, needs in graph.items() if not key.startswith("sql/")} == {
        "source": set(),
        "real_table": {"source"},
        "placement": {"real_table"},
        "covariates": {"placement"},
        "rules": {"real_table"},
        "marginals": {"placement", "rules"},
        "trend": {"covariates", "marginals"},
        "rank_correlation": {"trend"},
        "repaired_correlation": {"rank_correlation"},
        "model": {"repaired_correlation"},
        "tiles": {"model"},
        "fidelity": {"tiles"},
        "published": {"fidelity", "report"},
    }
    assert "tiles" in graph["sql/stg_synthetic"]
    assert "sql/column_summary" in marts


def test_the_bundled_configs_load_with_a_schedule_and_a_sensor(configs):
    defs = sa.build_definitions(*sorted(configs.glob("*.yaml")))
    dg.Definitions.validate_loadable(defs)
    specs = defs.resolve_all_asset_specs()
    assert {"ames", "storms"} <= {spec.group_name for spec in specs}
    assert not [spec.key for spec in specs if not spec.description or "config_error" in spec.key.path]
    assert [spec.key.path[-1] for spec in specs if not spec.code_version] == ["source"] * len(defs.resources)
    assert defs.resolve_schedule_def("storms_schedule").cron_schedule == "0 3 * * *"
    assert defs.resolve_sensor_def("storms_watch").default_status == dg.DefaultSensorStatus.RUNNING


def test_a_schedule_has_its_time_zone(tmp_path):
    defs = sa.build_definitions(write_config(tmp_path, schedule="30 2 * * 1", timezone="Asia/Tokyo"))
    assert defs.resolve_schedule_def("lots_schedule").execution_timezone == "Asia/Tokyo"


def test_gates_block_unless_set_to_warn(tmp_path):
    graph = sa.build_definitions(write_config(tmp_path, gates={"tail": "warn"})).resolve_asset_graph()
    blocking = {key.name for key in graph.asset_check_keys if graph.get_check_spec(key).blocking}
    assert blocking == {"ks", "frobenius", "conditional", "spatial", "rules", "privacy", "source_drift"}


def test_a_sql_file_becomes_an_asset(tmp_path):
    (tmp_path / "sql").mkdir()
    (tmp_path / "sql" / "mine.sql").write_text("SELECT count(*) AS n FROM {{ ref('stg_synthetic') }}")
    graph = parents(sa.build_definitions(write_config(tmp_path, sql="sql")))
    assert graph["sql/mine"] == {"sql/stg_synthetic"}
    assert "sql/mine" in graph["report"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"rowz": 5}, 'Did you mean "rows"'),
        ({"schedule": "nightly"}, "not a cron expression"),
        ({"source": None}, "names no source"),
        ({"sql": "nowhere"}, "is not a folder"),
        ({"output": "out/lots"}, "already writes to"),
        ({"name": "lots"}, "already has the name"),
    ],
)
def test_a_broken_config_says_why_and_leaves_the_others(config, tmp_path, keys, message):
    defs = sa.build_definitions(config, write_config(tmp_path, "other", **keys))
    dg.Definitions.validate_loadable(defs)
    assert defs.resolve_job_def("lots_job")
    broken = defs.resolve_assets_def(dg.AssetKey(["other_broken", "config_error"]))
    assert message in next(iter(broken.specs)).description
    with pytest.raises(dg.Failure, match=message):
        broken()


@pytest.mark.parametrize("name", ["2024 sales.v2", "données", "東京", "class", "input"])
def test_any_file_name_makes_a_dataset(tmp_path, name):
    defs = sa.build_definitions(write_config(tmp_path, name))
    dg.Definitions.validate_loadable(defs)
    assert "published" in parents(defs)


@pytest.mark.parametrize("source", [None, "written.csv"], ids=["its value", "its file"])
def test_the_users_asset_is_the_source_and_another_hangs_on_published(tmp_path, instance, source):
    seen = []

    @dg.asset(key=["raw", "lots"])
    def raw():
        parcels().to_csv(tmp_path / "written.csv", index=False)
        return parcels()

    @dg.asset(deps=[["lots", "published"]])
    def consumer():
        seen.append(len(read_rows(tmp_path / "out" / "lots")))

    ours = sa.build_definitions(write_config(tmp_path, source=source, upstream="raw/lots"))
    defs = dg.Definitions.merge(ours, dg.Definitions([raw, consumer]))
    assert defs.resolve_implicit_global_asset_job_def().execute_in_process(instance=instance).success
    assert len(instance.get_materialized_partitions(dg.AssetKey(["lots", "tiles"]))) == 4
    assert seen == [400]


def test_the_code_location_loads_although_an_upstream_asset_lives_elsewhere(config, tmp_path, monkeypatch):
    paths = [str(config), str(write_config(tmp_path, "other", source=None, upstream="raw/lots"))]
    monkeypatch.setenv("SYNTH_ASSETS_CONFIGS", json.dumps(paths))
    assert location.defs().resolve_job_def("other_job")


def test_the_component_gives_the_same_graph(config):
    name = "synth_assets.pipeline.component.SynthAssets"
    with create_defs_folder_sandbox() as sandbox:
        folder = sandbox.scaffold_component(
            SynthAssets, defs_yaml_contents={"type": name, "attributes": {"configs": ["../../lots.yaml"]}}
        )
        write_config(folder.parents[1])
        with sandbox.load_component_and_build_defs(folder) as (_, defs):
            assert parents(defs) == parents(sa.build_definitions(config))
