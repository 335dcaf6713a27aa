"""Tiles on a dask.distributed cluster. Workers read the model from the shared staging folder and write tiles to it."""

import ctypes
import shutil
from collections.abc import Generator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from synth_assets.errors import InputError
from synth_assets.output.fingerprints import code_version
from synth_assets.output.tiles import write_tile

if TYPE_CHECKING:
    from synth_assets.model.model import Model
    from synth_assets.model.sampling.plan import Plan, Tile

CONNECT_SECONDS = 10
FIRST_WORKER_SECONDS = 300  # an adaptive cluster may need minutes to start one
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h
SAME_VERSION = "Install the same versions of synth-assets and NumPy on every worker as on this machine."


def on_cluster(
    model: Model, plan: Plan, tiles: Sequence[Tile], folder: Path, address: str, pulse: float
) -> Generator[int]:
    """Write the tiles, yielding the count of rows so far. The scheduler hands a lost worker's tiles to another."""
    try:
        import distributed
    except ImportError:
        raise InputError('cluster: dask is not installed. Install the extra, with pip install ".[cluster]".') from None
    model_folder = folder.parent / f"model-{model.fingerprint}"
    shutil.rmtree(model_folder, ignore_errors=True)
    model.save(model_folder)
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError, ValueError:
        raise InputError(f"cluster: no dask scheduler answers at {address}.") from None
    with client:
        _require_same_version(client)
        work = partial(_work, plan=plan, model_folder=model_folder, folder=folder, version=code_version())
        pending, rows = set(client.map(work, tiles, pure=False)), 0
        while pending:
            with suppress(TimeoutError):
                next(iter(pending)).result(timeout=pulse)
            finished = {future for future in pending if future.done()}
            rows += sum(future.result() for future in finished)
            pending -= finished
            yield rows


def _require_same_version(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
    except TimeoutError:
        raise InputError(f"cluster: no worker joined the scheduler in {FIRST_WORKER_SECONDS} seconds.") from None
    others = [
        worker for worker, found in client.run(code_version, on_error="return").items() if found != code_version()
    ]
    if others:
        raise InputError(f"cluster: the worker at {', '.join(others)} runs another version. {SAME_VERSION}")


@lru_cache(maxsize=1)
def _load(model_folder: Path) -> Model:
    from synth_assets.model.model import load

    # Dask has glibc give freed memory back at once, which halves the rate. These are glibc's own upper defaults.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_MMAP_THRESHOLD, 2**25)
        mallopt(M_TRIM_THRESHOLD, 2**26)
    return load(model_folder)


def _work(tile: Tile, *, plan: Plan, model_folder: Path, folder: Path, version: str) -> int:
    if version != code_version():
        raise InputError(f"cluster: a worker that joined during the run has another version. {SAME_VERSION}")
    if not model_folder.is_dir():
        raise InputError(f"cluster: a worker cannot see {folder.parent}. Put the output on a shared file system.")
    return write_tile(_load(model_folder), plan, tile, folder).rows
