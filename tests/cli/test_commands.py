import json
import re
import socket
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from synth_assets.config import load_config
from tests.parcels import names, parcels, read_rows, write_config


@pytest.fixture(autouse=True)
def config(tmp_path):
    return write_config(tmp_path)


def test_run_then_sample_check_and_clean(command, tmp_path):
    done = command("run", "lots.yaml", "--rows", "1e3", "--seed", 2, "--out", "run")
    assert (done.status, done.err) == (0, "")
    for line in (
        r"kind +category +\w",
        r"lon +coordinate",
        r"1,000 rows at [\d,]+ rows/s",
        "passed +frobenius",
        "Published",
    ):
        assert re.search(line, done.out)

    assert command("clean", "parcels.csv").out.startswith("Deleted 1 private copy")
    real = Path("parcels.csv").rename("elsewhere.csv")
    assert command("sample", "run/model", "--out", "more", "--rows", 1000, "--seed", 2, "--workers", 1).status == 0
    assert read_rows(tmp_path / "more") == read_rows(tmp_path / "run")
    assert command("sample", "run/model", "--out", "run").status == 2

    parcels(seed=1).to_csv("holdout.csv", index=False)
    assert command("check", real, "more/synthetic", "--config", "lots.yaml", "--holdout", "holdout.csv").status == 0
    gates = json.loads(Path("out/lots-check/gates.json").read_text())["gates"]
    assert "membership" in [figure["measure"] for figure in gates["privacy"]["figures"]]


def test_a_failed_gate_exits_1_and_says_why(command):
    done = command("run", "parcels.csv", "--set", "method=independent")
    assert done.status == 1
    assert re.search(r"FAILED +frobenius .*\n.*area with price", done.out)
    assert "out/parcels/rejected/report.html" in done.out
    assert names("out/parcels") == ["rejected"]


def test_check_fails_a_copy_of_the_source(command):
    done = command("check", "parcels.csv", "parcels.csv", "--out", "checked")
    assert done.status == 1
    assert re.search("FAILED +privacy", done.out)
    assert {"gates.json", "report.html", "summaries.duckdb"} < set(names("checked"))


def test_an_unattended_run_stops_at_drift(command):
    command("run", "lots.yaml")
    parcels(150).to_csv("parcels.csv", index=False)
    done = command("run", "lots.yaml", "--unattended")
    assert done.status == 1
    assert "has 150 rows, and had 400" in done.out


def test_init_prints_a_config_that_loads_and_lists_the_rules(command):
    parcels().assign(total=lambda frame: frame.area + frame.price).to_csv("sums.csv", index=False)
    Path("sums.yaml").write_text(text := command("init", "sums.csv").out)
    assert load_config(Path("sums.yaml")).source.name == "sums.csv"
    assert re.search(r"#   total = (area \+ price|price \+ area)", text)


def test_outliers_scores_every_row_and_spares_the_input(command):
    for _ in range(2):
        assert command("outliers", "parcels.csv", "--out", "scores.csv").status == 0
    assert len(pd.read_csv("scores.csv")) == 400
    assert "not written by synth-assets" in command("outliers", "parcels.csv", "--out", "parcels.csv").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run parcel.csv", 'does not exist. Did you mean "parcels.csv"?'),
        ("run missing.yaml", "Cannot read"),
        ("run empty.csv", "no rows"),
        ("run lots.yaml --set rowz=5", 'Did you mean "rows"?'),
        ("run lots.yaml --set class_column=knid", 'Did you mean "kind"?'),
        ("run lots.yaml --set within=nowhere.geojson", "nowhere.geojson does not exist"),
        ("run lots.yaml --set sql=nowhere", "is not a folder"),
        ("run lots.yaml --rows 0", "rows"),
        ("run lots.yaml --rows many", "rows"),
        ("run lots.yaml --rows 1e15", "MB free"),
        ("run lots.yaml --out empty.csv/out", "is not a folder"),
        ("run lots.yaml --out mine", "report.html was not written by synth-assets"),
        ("sample mine --out more", "model"),
        ("sample mine --out more --set method=copula", 'cannot set "method"'),
        ("check parcels.csv nowhere", "nowhere does not exist"),
        ("init nowhere.csv", "nowhere.csv does not exist"),
        ("ui nowhere.yaml", "nowhere.yaml does not exist"),
    ],
)
def test_bad_input_exits_2_with_one_message(command, arguments, message):
    Path("empty.csv").write_text("a,b\n")
    Path("mine").mkdir()
    Path("mine/report.html").write_text("mine")
    done = command(*arguments.split())
    assert done.status == 2
    assert message in done.err
    assert len(done.err.splitlines()) == 1
    assert not Path("out/lots").exists()


def test_ui_refuses_a_port_that_is_taken(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another with --port" in command("ui", "lots.yaml", "--port", taken.getsockname()[1]).err


def test_a_column_name_cannot_command_the_terminal(command):
    parcels().rename(columns={"area": "[red]\x1b[2Jarea"}).to_parquet("odd.parquet")
    done = command("run", "odd.parquet", "--set", "class_column=price")
    assert r"[red]\x1b[2Jarea" in done.out
    assert "\x1b" not in done.out + done.err


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--help"], ["run", "lots.yaml", "--set", "rowz=1"]])
def test_help_and_config_errors_import_nothing_heavy(tmp_path, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "synth_assets", *arguments]
    imported = set(
        re.findall(r"\| +(\w+)", subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr)
    )
    assert "typer" in imported
    assert not imported & {"dagster", "scipy", "numba", "numpy", "pandas", "pyarrow"}
