"""The main features through the command, a Dask cluster and the Dagster job."""

import os
from collections.abc import Iterator
from typing import Any
from unittest.mock import patch

import distributed

import synth_assets as sa
from benchmarks.bench import Bench
from benchmarks.jobs import run_job
from benchmarks.results import Results
from benchmarks.timing import fresh, timed
from benchmarks.variants import Variant, main_variants


def measure(bench: Bench) -> Iterator[Results]:
    rows = bench.rows(100_000)
    with patch.dict(os.environ):  # Dask sets its workers' malloc and thread settings here, and would leave them
        cluster = distributed.LocalCluster(threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster:
        lines = [_time(bench, variant, rows, cluster.scheduler_address) for variant in main_variants(bench, rows)]
    method = (
        f"Seconds for {rows:,} rows. The command is `sample` on a saved model, start-up included, on threads and "
        "then on a local Dask cluster whose workers pay their imports in the first line. The job fits, draws, "
        "judges and publishes."
    )
    yield Results("Features through each interface", method, lines)


def _time(bench: Bench, variant: Variant, rows: int, cluster: str) -> dict[str, object]:
    model = sa.fit(variant.source, **variant.fitting)
    model.save(folder := bench.folder() / "model")
    keys: dict[str, Any] = {"rows": variant.size(rows)} | variant.steering
    words = ["sample", folder, *(f"--{key}={value}" for key, value in keys.items() if value)]
    job = run_job(variant.config(bench.folder(), rows))
    return {
        "Feature": variant.name,
        "Python": timed(lambda: model.sample(**keys))[0],
        "Command": fresh(bench, *words).seconds,
        "Dask": fresh(bench, *words, f"--set=cluster={cluster}").seconds,
        "Dagster job": job.seconds,
        "Gates": f"fail: {', '.join(job.failed)}" if job.failed else "pass",
    }
