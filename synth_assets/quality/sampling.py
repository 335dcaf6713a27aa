"""One pass over a table of any size, in flat memory, that keeps a seeded uniform sample of its rows."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from synth_assets.errors import InputError
from synth_assets.tables.ingest import conform_batches
from synth_assets.tables.schema import Schema, Table, is_text

SAMPLE_ROWS = 50_000  # a KS distance is then known to 0.01, and a correlation to 0.02, at the gates' risk
SAMPLE_CELLS = 5_000_000  # past 100 columns the sample shrinks, since work on pairs grows with their square
BATCH_ROWS = 2**18

Tally = Callable[[pa.Table], Mapping[Any, int]]


class _Reservoir:
    """The rows with the lowest random keys: the same ones, in whatever order batches arrive."""

    def __init__(self, size: int) -> None:
        self.size, self.bar, self.rows_seen = size, 1.0, 0
        self.parts: list[pa.Table] = []
        self.keys: list[np.ndarray] = []
        self.lock = Lock()

    def offer(self, batch: pa.Table, keys: np.ndarray) -> None:
        kept = np.flatnonzero(keys <= self.bar)
        part = batch.take(kept)
        with self.lock:
            self.rows_seen += len(keys)
            self.parts.append(part)
            self.keys.append(keys[kept])
            if sum(map(len, self.keys)) > 2 * self.size:
                self.trim()

    def trim(self) -> pa.Table:
        keys = np.concatenate(self.keys)
        lowest = keys.argsort()[: self.size]
        self.parts = [pa.concat_tables(self.parts, promote_options="permissive").take(lowest)]
        self.keys = [keys[lowest]]
        if len(lowest) == self.size:
            self.bar = keys[lowest[-1]]
        return self.parts[0]


def sample_rows(schema: Schema) -> int:
    return min(SAMPLE_ROWS, SAMPLE_CELLS // max(len(schema.columns), 1))


def read_sample(synthetic: Path | Table, schema: Schema, rows: int | None = None, seed: int = 0) -> Table:
    """At most `rows` rows (by default `sample_rows`), in random order. The result's `source_rows` counts them all."""
    return scan(synthetic, schema, lambda batch: {}, rows=rows, seed=seed)[0]


def scan(
    synthetic: Path | Table,
    schema: Schema,
    tally: Tally,
    *,
    rows: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    own: bool = False,
) -> tuple[Table, Counter[Any]]:
    """The sample, and the sum of `tally` over batches that hold every row. Our `own` tiles need no conforming."""
    reservoir = _Reservoir(rows or sample_rows(schema))

    def read(number: int, part: Path | Table) -> Counter[Any]:
        rng, counts = np.random.default_rng([seed, number]), Counter[Any]()
        for batch in _batches(part, schema, own=own):
            if len(batch):
                counts.update(tally(batch))
                reservoir.offer(batch, rng.random(len(batch)))
        return counts

    parts = _parts(synthetic)
    with ThreadPoolExecutor(workers or pa.cpu_count()) as pool:
        counts = sum(pool.map(read, range(len(parts)), parts), Counter[Any]())
    if not reservoir.rows_seen:
        raise InputError("The synthetic table has no rows, so there is nothing to judge.")
    return Table(_spelt_out(reservoir.trim(), schema), schema, reservoir.rows_seen), counts


def _parts(synthetic: Path | Table) -> list[Path | Table]:
    """What can be read side by side: the files of a flat folder of Parquet, or else the whole."""
    if isinstance(synthetic, Path) and synthetic.is_dir():
        files = sorted(synthetic.iterdir())
        if files and all(file.suffix == ".parquet" and file.is_file() for file in files):
            return [*files]
    return [synthetic]


def _batches(part: Path | Table, schema: Schema, *, own: bool) -> Iterable[pa.Table]:
    if isinstance(part, Table):
        return (part.rows.slice(start, BATCH_ROWS) for start in range(0, len(part), BATCH_ROWS))
    if not own:
        return conform_batches(part, schema)
    # Parquet stores labels as dictionaries. Spelling them out in every row would take half of the scan's time.
    tile = pq.ParquetFile(part, read_dictionary=[*_text_labels(schema)])
    return (tile.read_row_group(group, use_threads=False) for group in range(tile.num_row_groups))


def _text_labels(schema: Schema) -> dict[str, pa.DataType]:
    return {column.name: column.type for column in schema.columns if column.is_label and is_text(column.type)}


def _spelt_out(rows: pa.Table, schema: Schema) -> pa.Table:
    texts = _text_labels(schema)
    return pa.table({name: rows[name].cast(texts.get(name, rows[name].type)) for name in rows.column_names})
