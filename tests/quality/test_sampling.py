from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import stats

from synth_assets.quality.sampling import read_sample, scan
from synth_assets.tables.encoding import encode_column
from synth_assets.tables.schema import Column, Schema, Table

SCHEMA = Schema((Column("row", "measure", "integer", pa.int64(), decimals=0),))
ROWS = 300_000


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Tiles of very different sizes, one of them empty, holding the row numbers in order."""
    folder = tmp_path_factory.mktemp("tiles")
    for tile, rows in enumerate(np.split(np.arange(ROWS), [10, 10, 40_000])):
        pq.write_table(pa.table({"row": rows}), folder / f"tile-{tile}.parquet", row_group_size=30_000)
    return folder


def test_the_sample_is_uniform_distinct_and_shuffled(folder):
    sample = read_sample(folder, SCHEMA, 5000)
    rows = sample.rows["row"].to_numpy()
    assert (sample.source_rows, len(np.unique(rows))) == (ROWS, 5000)
    assert stats.kstest(rows / ROWS, "uniform").pvalue > 0.001
    assert stats.kstest(rows[:500] / ROWS, "uniform").pvalue > 0.001


def test_the_sample_depends_on_the_seed_and_not_on_the_workers(folder):
    one, four = (scan(folder, SCHEMA, lambda batch: {}, rows=2000, workers=workers)[0] for workers in (1, 4))
    assert one.rows.equals(four.rows)
    assert not one.rows.equals(read_sample(folder, SCHEMA, 2000, seed=1).rows)


def test_every_row_is_tallied(folder):
    def tally(batch):
        return {"sum": int(batch["row"].to_numpy().sum())}

    in_memory = Table(pa.table({"row": np.arange(ROWS)}), SCHEMA, ROWS)
    for source in (folder, in_memory):
        assert scan(source, SCHEMA, tally, rows=100)[1] == {"sum": ROWS * (ROWS - 1) // 2}


def test_our_own_tiles_give_what_conforming_them_would(tmp_path):
    label = Column("kind", "category", "string", pa.string(), levels=("a", "b", "c"))
    for tile, kinds in enumerate([["c", None, "a"] * 400, ["b", "unknown"] * 500]):
        pq.write_table(pa.table({"kind": kinds}), tmp_path / f"tile-{tile}.parquet", row_group_size=300)

    def tally(batch):
        return Counter(map(str, encode_column(batch["kind"], label)))

    (fast, counts), (plain, same) = (scan(tmp_path, Schema((label,)), tally, rows=90, own=own) for own in (True, False))
    assert fast.rows.equals(plain.rows)
    assert counts == same == {"2.0": 400, "nan": 400, "0.0": 400, "1.0": 500, "-1.0": 500}


def test_a_small_table_is_kept_whole():
    sample = read_sample(Table(pa.table({"row": np.arange(50)}), SCHEMA, 50), SCHEMA)
    assert sorted(sample.rows["row"].to_pylist()) == list(range(50))
