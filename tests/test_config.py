import subprocess
import sys

import pytest

from synth_assets.config import Config, load_config, make_config, parse_overrides
from synth_assets.errors import InputError


@pytest.fixture
def written(tmp_path):
    def write(text):
        path = tmp_path / "configs" / "parcels.yaml"
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    return write


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rowz: 5", 'Unknown key "rowz". Did you mean "rows"?'),
        ("privacy: {min_grup: 5}", 'Unknown key "privacy.min_grup". Did you mean "min_group"?'),
        ("min_group: 5", 'Did you mean "privacy.min_group"?'),
        ("location: {x: a, y: b, csr: 4326}", 'Unknown key "location.csr". Did you mean "crs"?'),
        ("location: {longitude: a}", "Known keys: x, y, wkt, crs."),
        ("covariates: {dem: {path: a.tif, bands: 2}}", 'Unknown key "covariates.dem.bands". Did you mean "band"?'),
        ("covariates: {dem: {band: 2}}", "covariates.dem: path is missing."),
        ("gates: {spacial: 0.1}", 'Unknown key "gates.spacial". Did you mean "spatial"?'),
        ("gates: {ks: off}", "gates.ks: should be a valid number or 'warn', not 'off'."),
        ("gates: {ks: false}", "gates.ks: should be a number, not False."),
        ("gates: {ks: nan}", "gates.ks: should be"),
        ("location: lonlat", "location: should be a mapping such as {key: value} or 'none', not 'lonlat'."),
        ("location: {x: lon}", "location: x and y should name two different columns"),
        ("location: {x: a, y: b, wkt: c}", "either x and y, or wkt"),
        ("method: copola", 'Did you mean "copula"?'),
        ("columns: {zip: categorical}", "columns.zip: should be 'measure', 'category'"),
        ("rows: 0", "rows: should be greater than or equal to 1, not 0."),
        ("rows: 2.5", "rows: should be a valid integer, not 2.5."),
        ("tiles: 100000", "tiles: should be less than or equal to 4096"),
        ("family: gumbel", '"family" is for method copula, not chain.'),
        ("method: copula\npredictors: 3", '"predictors" is for method chain, not copula.'),
        ("method: copula\ncorrelations: [[a, b, 1.5]]", "correlations.0.2: should be less than or equal to 1"),
        ("method: copula\ncorrelations: [[a, b]]", "correlations.0: ['a', 'b'] is too short."),
        ("encoding: klingon", "encoding: should be an encoding such as"),
        ("delimiter: '\"'", "delimiter: should be an ASCII character other than a quote"),
        ("delimiter: §", "delimiter: should be an ASCII character"),
        ("timezone: Mars/Olympus", "timezone: should be a time zone"),
        ("rows: 5\nseed: 1\nrows: 6", 'line 3 is not valid YAML: "rows" is given twice.'),
        ("rows: 5\nschedule: * * * * *", "line 2 is not valid YAML"),
        ("- a\n- b", 'holds no "key: value" lines'),
        ("", 'holds no "key: value" lines'),
    ],
)
def test_a_bad_config_gives_one_message_with_the_cause(written, text, message):
    with pytest.raises(InputError) as raised:
        load_config(written(text))
    assert message in str(raised.value)
    assert "\n" not in str(raised.value)


def test_a_missing_config_is_named(tmp_path):
    with pytest.raises(InputError, match=r"nowhere\.yaml: No such file"):
        load_config(tmp_path / "nowhere.yaml")


def test_values_mean_what_they_look_like(written):
    text = "rows: 1e6\nwatch: yes\ncolumns: {no: drop, 2020: code}\nmix: {zip: {02116: 1}}\nlocation: {crs: 28992}"
    config = load_config(written(text))
    assert (config.rows, config.watch, config.location.crs) == (1_000_000, True, "EPSG:28992")
    assert config.columns == {"no": "drop", "2020": "code"}
    assert config.mix == {"zip": {"02116": 1}}


def test_overrides_reach_into_sections_and_keep_the_rest(written):
    settings = ["privacy.min_group=10", "columns.dist.m=drop", "rules=[a < b, c < d]", "where=kind == 'a #1'", "seed=3"]
    config = load_config(written("privacy: {unit: host}\ncolumns: {zip: code}"), parse_overrides(settings))
    assert (config.privacy.min_group, config.privacy.unit, config.seed) == (10, "host", 3)
    assert config.columns == {"zip": "code", "dist.m": "drop"}
    assert (config.rules, config.where) == (("a < b", "c < d"), "kind == 'a #1'")


def test_an_override_needs_a_key_and_a_value():
    with pytest.raises(InputError, match="KEY=VALUE"):
        parse_overrides(["rows"])


def test_paths_start_from_where_they_were_written(written, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = load_config(written("source: a.csv"), parse_overrides(["within=b.gpkg", "covariates.dem=c.tif"]))
    assert config.source == tmp_path / "configs" / "a.csv"
    assert (config.within, config.covariates["dem"]) == (tmp_path / "b.gpkg", tmp_path / "c.tif")


def test_the_bundled_configs_load_and_survive_a_round_trip(configs):
    for name in ("ames.yaml", "storms.yaml"):
        config = load_config(configs / name)
        assert config.source.is_file()
        assert make_config(config.model_dump()) == config == Config.model_validate_json(config.model_dump_json())


def test_reading_a_config_imports_nothing_heavy():
    code = "import sys, synth_assets.config; print({'numpy', 'pandas', 'pyarrow', 'dagster'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
