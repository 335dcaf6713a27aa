"""Reading each format, with types and roles inferred."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd

import synth_assets as sa
from benchmarks.bench import FEWEST_ROWS, Bench
from benchmarks.results import Results
from benchmarks.timing import timed
from synth_assets.config import Config
from synth_assets.tables.ingest import ingest

FAST, SLOW = 500_000, 20_000  # rows: some formats take far longer to write than to read


def _plain(frame: Any) -> pd.DataFrame:
    return pd.DataFrame(frame.drop(columns="geometry"))


def _layer(frame: Any, path: Path) -> None:
    frame.rename(columns=lambda name: name[-10:].lstrip("_")).to_file(path)  # a Shapefile's names have ten letters


def _database(frame: Any, path: Path) -> None:
    with duckdb.connect(path) as database:
        database.from_df(_plain(frame)).create("places")


WRITERS: dict[str, tuple[int, Callable[[Any, Path], object]]] = {
    "csv": (FAST, lambda frame, path: _plain(frame).to_csv(path, index=False)),
    "csv.gz": (SLOW, lambda frame, path: _plain(frame).to_csv(path, index=False)),
    "parquet": (FAST, lambda frame, path: _plain(frame).to_parquet(path)),
    "geoparquet": (FAST, lambda frame, path: frame.to_parquet(path)),
    "duckdb": (FAST, _database),
    "xlsx": (SLOW, lambda frame, path: _plain(frame).to_excel(path, index=False)),
    **dict.fromkeys(("gpkg", "shp", "geojson", "fgb"), (SLOW, _layer)),
}


def measure(bench: Bench) -> Iterator[Results]:
    frame = sa.fit(bench.lead).sample(bench.rows(FAST))
    lines: list[dict[str, object]] = []
    for suffix, (nominal, write) in WRITERS.items():
        small, large = (bench.folder() / f"table.{suffix}" for _ in range(2))
        write(frame.head(FEWEST_ROWS), small)
        write(frame.head(bench.rows(nominal)), large)
        ingest(small, Config())
        (few, _), (many, table) = (timed(partial(ingest, path, Config())) for path in (small, large))
        rows = table.source_rows
        lines.append({"Format": suffix, f"{FEWEST_ROWS:,} rows, s": few, "Large file": rows, "Rows/s": rows / many})
    yield Results("Readers", "From the file to a typed table with its roles inferred.", lines)
