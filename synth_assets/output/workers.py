"""Filling a folder with a plan's tiles: what is already there is kept, and the rest is shared among workers."""

import os
import threading
import time
from collections.abc import Callable, Collection, Generator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
from threadpoolctl import threadpool_limits

from synth_assets.output.files import free_bytes, require_space
from synth_assets.output.geoparquet import write_parquet
from synth_assets.output.tiles import TileFile, gather_tiles, plan_stamp, write_tile

if TYPE_CHECKING:
    from synth_assets.model.model import Model
    from synth_assets.model.sampling.plan import Plan, Tile

PULSE_SECONDS = 0.25  # how often progress is reported, and so how soon a cancel is noticed
LEAST_ROW_BYTES = 1 / 8  # a single boolean
AMPLE_ROW_BYTES = 100_000  # with this much disk for each row, no trial of their size is needed


@dataclass(frozen=True)
class Progress:
    rows: int
    total: int
    seconds: float

    @property
    def rate(self) -> float:
        return self.rows / max(self.seconds, 1e-9)

    def __str__(self) -> str:
        return f"{self.rows:,} of {self.total:,} rows, {self.rate:,.0f} rows/s"


def default_workers() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def fill(
    model: Model,
    plan: Plan,
    folder: Path,
    published: Path,
    *,
    redo: Collection[str] = (),
    workers: int | None = None,
    cluster: str | None = None,
    on_progress: Callable[[Progress], None] = lambda progress: None,
) -> tuple[dict[str, TileFile], set[str]]:
    """All of the plan's tiles, in `folder`, and the keys of those that were drawn: the missing, and those in `redo`."""
    found = gather_tiles(plan_stamp(plan), folder, published)
    for key in found.keys() & redo:
        (folder / found.pop(key).name).unlink()
    # The largest go first, so that the workers finish together.
    missing = sorted((tile for tile in plan.tiles if tile.key not in found), key=lambda tile: -tile.rows)
    if missing:
        total, start = sum(tile.rows for tile in missing), time.monotonic()
        require_space(folder, total * LEAST_ROW_BYTES)
        if total * AMPLE_ROW_BYTES > free_bytes(folder):
            require_space(folder, total * _row_bytes(model, plan, missing[0]))
        if cluster:
            from synth_assets.output.cluster import on_cluster

            pulses = on_cluster(model, plan, missing, folder, cluster, PULSE_SECONDS)
        else:
            pulses = _on_threads(model, plan, missing, folder, workers or default_workers())
        with closing(pulses):
            for rows in pulses:
                on_progress(Progress(rows, total, time.monotonic() - start))
        found = gather_tiles(plan_stamp(plan), folder, published)
    return found, {tile.key for tile in missing}


def _row_bytes(model: Model, plan: Plan, tile: Tile) -> float:
    trial, counter = list(islice(model.batches(plan, tile), 1)), pa.MockOutputStream()
    write_parquet(counter, trial, plan.layout(model.schema), {})
    return counter.size() / max(sum(batch.num_rows for batch in trial), 1)


def _on_threads(model: Model, plan: Plan, tiles: Sequence[Tile], folder: Path, workers: int) -> Generator[int]:
    """Write the tiles, yielding the count of rows so far. The sampler and pyarrow both release the GIL."""
    done = dict.fromkeys((tile.key for tile in tiles), 0)
    stop = threading.Event()

    def work(tile: Tile) -> None:
        def count(rows: int) -> None:
            done[tile.key] += rows
            if stop.is_set():
                raise CancelledError

        write_tile(model, plan, tile, folder, count)

    with threadpool_limits(1), ThreadPoolExecutor(workers) as pool:
        try:
            pending = {pool.submit(work, tile) for tile in tiles}
            while pending:
                finished, pending = wait(pending, PULSE_SECONDS, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                yield sum(done.values())
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
