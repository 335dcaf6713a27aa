"""Tile files. A file's footer says which plan it belongs to and its name holds the hash of its content, so the one
rename that commits a tile also records all that is needed to trust it later."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from synth_assets.output.files import flush, link_or_copy, partial_path
from synth_assets.output.fingerprints import code_version, file_digest, fingerprint, rename
from synth_assets.output.geoparquet import write_parquet

if TYPE_CHECKING:
    from synth_assets.model.model import Model
    from synth_assets.model.sampling.plan import Plan, Tile

STAMP = "synth_assets:plan"
PATTERN = "tile-*.*.parquet"


@dataclass(frozen=True)
class TileFile:
    key: str
    name: str
    rows: int
    bytes: int


def plan_stamp(plan: Plan) -> str:
    return fingerprint(plan.fingerprint, code_version())


def write_tile(
    model: Model, plan: Plan, tile: Tile, folder: Path, on_rows: Callable[[int], None] | None = None
) -> TileFile:
    """Draw one tile into `folder`. Threads and cluster workers both call this."""

    def batches() -> Iterator[pa.Table]:
        for batch in model.batches(plan, tile):
            yield batch
            if on_rows:
                on_rows(batch.num_rows)

    partial = partial_path(folder)
    try:
        write_parquet(partial, batches(), plan.layout(model.schema), {STAMP: plan_stamp(plan)})
        flush(partial)
        return _describe(rename(partial, folder / f"tile-{tile.key}.{file_digest(partial)}.parquet"))
    finally:
        partial.unlink(missing_ok=True)


def _is_intact(path: Path) -> bool:
    return path.name.split(".")[1] == file_digest(path)


def gather_tiles(stamp: str, folder: Path, published: Path) -> dict[str, TileFile]:
    """Leave in `folder` only whole tiles with this stamp, taking over those that are already published."""
    found: dict[str, TileFile] = {}
    for path in [*sorted(folder.iterdir()), *sorted(published.glob(PATTERN))]:
        is_staged = path.parent == folder
        if path.match(PATTERN) and _key(path) not in found and _stamp(path) == stamp and _is_intact(path):
            if not is_staged:
                link_or_copy(path, folder / path.name)
            found[_key(path)] = _describe(path)
        elif is_staged:
            path.unlink(missing_ok=True)
    return found


def _key(path: Path) -> str:
    return path.name.split(".")[0].removeprefix("tile-")


def _stamp(path: Path) -> str | None:
    try:
        return (pq.read_metadata(path).metadata or {}).get(STAMP.encode(), b"").decode()
    except pa.ArrowInvalid, OSError:  # cut short, or damaged in its footer
        return None


def _describe(path: Path) -> TileFile:
    return TileFile(_key(path), path.name, pq.read_metadata(path).num_rows, path.stat().st_size)
