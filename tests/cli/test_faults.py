"""Whatever happens to a run, the output is one whole passing version, and the next run gives the undisturbed rows."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from synth_assets import InputError
from synth_assets.cli.display import Terminal
from synth_assets.output.private import private_folder
from synth_assets.output.publishing import files_under, publish
from synth_assets.pipeline import build
from synth_assets.pipeline.dataset import load_dataset
from synth_assets.pipeline.execution import execute
from synth_assets.pipeline.listener import Listener
from tests.parcels import leftovers, parcels, read_rows, visible_files, write_config

ROOT = Path(__file__).parents[2]
NEW = ("--rows", "2000", "--seed", "1")


class Study:
    """An output with an old version, and a run in a process of its own that should replace it with the new."""

    def __init__(self, folder, forker):
        self.folder, self.forker, self.out = folder, forker, folder / "out" / "lots"

    def run(self, *, die_at=None, max_file_bytes=None):
        arguments = ["run", self.folder / "lots.yaml", *NEW]
        request = {"arguments": arguments, "under": self.folder, "die_at": die_at, "max_file_bytes": max_file_bytes}
        print(json.dumps(request, default=str), file=self.forker.stdin, flush=True)
        status, self.changes = map(int, self.forker.stdout.readline().split())
        return status

    def start_over(self):
        for name in ("out", "home"):
            shutil.rmtree(self.folder / name, ignore_errors=True)
        shutil.copytree(self.folder / "old", self.out, symlinks=True)

    def assert_whole(self):
        """Rows, model and verdict belong together. Gives which version they are."""
        now = {name: digest for name, digest in visible_files(self.out).items() if name not in DATED}
        assert now in (self.old, self.new)
        assert all((self.out / name).stat().st_size for name in DATED)
        return "old" if now == self.old else "new"

    def assert_recovers(self):
        assert self.run() == 0
        assert self.assert_whole() == "new"
        assert not leftovers(self.out)
        assert not list((self.folder / "home").rglob("*.parquet"))
        assert not list((self.folder / "home").rglob("*partial*"))


DATED = ("report.html", "summaries.duckdb")  # their bytes differ from run to run


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    arguments = [sys.executable, "-m", "tests.cli.forked", "run", write_config(folder), "--out", folder / "old"]
    # OpenMP's threads do not survive a fork.
    environment = {**os.environ, "SYNTH_ASSETS_HOME": str(folder / "home"), "OMP_NUM_THREADS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(arguments, cwd=ROOT, env=environment, text=True, **pipes) as forker:
        study = Study(folder, forker)
        assert study.run() == 0
        study.old, study.new = (
            {name: digest for name, digest in visible_files(out).items() if name not in DATED}
            for out in (folder / "old", study.out)
        )
        yield study


def test_kill_9_at_20_seeded_moments(study):
    study.start_over()
    study.run()
    changes, rng, seen = study.changes, random.Random(0), set()
    for part in range(20):  # one moment in each twentieth of the run's changes to files
        study.start_over()
        assert study.run(die_at=rng.randrange(part * changes // 20, (part + 1) * changes // 20) + 1) == -signal.SIGKILL
        seen.add(study.assert_whole())
        study.assert_recovers()
    assert seen == {"old", "new"}


@pytest.mark.parametrize("max_file_bytes", [1000, 100_000])
def test_a_disk_that_takes_no_more(study, max_file_bytes):
    study.start_over()
    assert study.run(max_file_bytes=max_file_bytes) == 2
    assert study.assert_whole() == "old"
    study.assert_recovers()


def test_ctrl_c_among_the_tiles_exits_130_in_silence(command, tmp_path, monkeypatch):
    monkeypatch.setattr(Terminal, "progress", lambda self, progress: signal.raise_signal(signal.SIGINT))
    done = command("run", write_config(tmp_path))
    assert done.status == 130
    assert "Traceback" not in done.err
    assert not (tmp_path / "out" / "lots").exists()


def test_a_source_that_changes_after_it_was_read_does_not_reach_the_run(study, tmp_path):
    class Editor(Listener):
        def started(self, step):
            if step == "placement":
                parcels(seed=1).to_csv(tmp_path / "parcels.csv", index=False)

    dataset = load_dataset(write_config(tmp_path))
    assert execute(dataset, Editor())
    assert read_rows(dataset.out) == read_rows(study.folder / "old")
    assert execute(dataset, Listener())
    assert read_rows(dataset.out) != read_rows(study.folder / "old")


def test_a_stray_file_among_the_staged_tiles_is_not_judged_as_one_of_them(tmp_path):
    class Straggler(Listener):
        def started(self, step):
            if step == "fidelity":
                tile = next(private_folder(dataset.source, dataset.out).glob("staging/tiles/*"))
                shutil.copy(tile, tile.with_name("late.parquet"))

    dataset = load_dataset(write_config(tmp_path))
    assert not execute(dataset, listener := Straggler())
    assert "400 planned" in str(listener.errors[0])


def test_a_source_that_changes_while_it_is_read_stops_the_run(tmp_path, monkeypatch):
    def edit_then_ingest(source, config, ingest=build.ingest):
        parcels(seed=1).to_csv(source, index=False)
        return ingest(source, config)

    monkeypatch.setattr(build, "ingest", edit_then_ingest)
    with pytest.raises(InputError, match="changed while it was being read"):
        execute(load_dataset(write_config(tmp_path)), Listener())


def test_a_second_config_on_the_same_output_waits_for_the_first(study, tmp_path):
    """The first run is held just before it publishes, until the second, a real process, says that it is waiting."""
    first = load_dataset(write_config(tmp_path))
    second = [sys.executable, "-m", "synth_assets", "run", study.folder / "lots.yaml", *NEW, "--out", first.out]

    class Rival(Listener):
        def started(self, step):
            if step == "published":
                self.process = subprocess.Popen(second, stdout=subprocess.PIPE, text=True)
                assert self.process.stdout.readline().startswith("Waiting for another run")

    assert execute(first, rival := Rival())
    assert "Published 2,000 rows" in rival.process.communicate()[0]
    assert {name: digest for name, digest in visible_files(first.out).items() if name not in DATED} == study.new
    assert not leftovers(first.out)


def test_a_reader_during_a_publish_never_gets_a_mix(study, tmp_path):
    study.start_over()
    study.run()
    versions = [files_under(out / "synthetic", "synthetic") for out in (study.folder / "old", study.out)]
    whole = [read_rows(study.folder / "old"), read_rows(study.out)]
    publish(tmp_path, versions[0], "run")

    def read():
        with suppress(FileNotFoundError):
            rows = pq.read_table(tmp_path / "synthetic").replace_schema_metadata()
            return rows if rows.num_columns else None  # pyarrow skips files that vanish as it lists them

    seen = []
    with ThreadPoolExecutor(1) as pool:
        for turn in range(1, 41):
            publishing = pool.submit(publish, tmp_path, versions[turn % 2], "run")
            while not publishing.done():
                seen.append(read())
            publishing.result()
            assert read() == whole[turn % 2]
    assert any(rows in whole for rows in filter(None, seen))
    assert all(rows is None or rows in whole for rows in seen)
