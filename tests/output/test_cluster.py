"""A real scheduler and two worker processes, on loopback."""

import shutil
from contextlib import ExitStack
from pathlib import Path

import distributed
import psutil
import pytest

import synth_assets as sa
from synth_assets.output import cluster
from synth_assets.output.workers import fill
from tests.parcels import names
from tests.processes import PATIENCE, free_port, running, wait_for

LOCAL = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def test_a_cluster_draws_the_local_rows_despite_a_lost_worker_and_refuses_another_version(model, staging, tmp_path):
    plan, port, log = model.plan(3_000_000), free_port(), tmp_path / "dask.log"
    address = f"tcp://127.0.0.1:{port}"
    (local := tmp_path / "local").mkdir()
    expected, _ = fill(model, plan, local, tmp_path)

    with ExitStack() as stack:

        def worker(**options):
            arguments = ("-m", "distributed.cli.dask_worker", address, *LOCAL, "--no-nanny", "--nthreads", "1")
            return stack.enter_context(running(*arguments, log=log, **options))

        stack.enter_context(running("-m", "distributed.cli.dask_scheduler", "--port", port, *LOCAL, log=log))
        workers = [worker(), worker()]
        client = stack.enter_context(distributed.Client(address, timeout=PATIENCE, set_as_default=False))
        client.wait_for_workers(2, timeout=PATIENCE)

        def kill_a_busy_worker(progress):
            if workers[0].poll() is None:
                wait_for(lambda: writes_a_tile(workers[0]), "a worker to start on a tile")
                workers[0].kill()
                workers[0].wait()

        tiles, _ = fill(model, plan, staging, tmp_path, cluster=address, on_progress=kill_a_busy_worker)
        assert tiles == expected  # a tile's name holds the hash of its content
        assert names(staging) == names(local)

        other = shutil.copytree(Path(sa.__file__).parent, tmp_path / "other" / "synth_assets")
        (other / "newer.py").touch()
        worker(cwd=other.parent)
        client.wait_for_workers(2, timeout=PATIENCE)
        with pytest.raises(sa.InputError, match="runs another version"):
            fill(model, model.plan(10), staging, tmp_path, cluster=address)


def writes_a_tile(process):
    return any("partial" in file.path for file in psutil.Process(process.pid).open_files())


def test_no_scheduler_is_one_clear_error(model, staging, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with pytest.raises(sa.InputError, match="no dask scheduler answers"):
        fill(model, model.plan(10), staging, tmp_path, cluster=f"tcp://127.0.0.1:{free_port()}")
