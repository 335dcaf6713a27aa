import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from synth_assets.config import make_config
from synth_assets.quality.sql import summarise
from synth_assets.tables.ingest import conform, ingest


@pytest.fixture
def homes():
    """Frames of one population, by seed."""

    def draw(seed=0, rows=600):
        rng = np.random.default_rng(seed)
        area = rng.normal(100, 20, rows).round(1)
        return pd.DataFrame(
            {
                "lon": rng.uniform(10, 10.4, rows).round(5),
                "lat": rng.uniform(50, 50.4, rows).round(5),
                "kind": rng.choice(["flat", "house", "barn"], rows),
                "area": area,
                "price": (area * 3 + rng.normal(0, 40, rows)).round(2),
                "age": np.where(rng.random(rows) < 0.2, np.nan, rng.uniform(0, 90, rows).round(1)),
            }
        )

    return draw


@pytest.fixture
def summaries(tmp_path):
    """Runs the models on two frames, and gives the outcome and the published tables. `models` are a user's files."""

    def run(real, synthetic, *, models=None, tiles=3, folder="tiles", **keys):
        for name, text in (models or {}).items():
            (file := tmp_path / "sql" / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        config = make_config(keys | ({"sql": tmp_path / "sql"} if models else {}))
        table = ingest(real, config)
        if tiles:
            (source := tmp_path / folder).mkdir(exist_ok=True)
            rows = conform(synthetic, table.schema).rows
            for key, part in enumerate(np.array_split(np.arange(len(rows)), tiles)):
                pq.write_table(rows.take(pa.array(part)), source / f"tile-t{key}.0123abcd.parquet")
        else:
            synthetic.to_csv(source := tmp_path / "other.csv", index=False)
        outcome = summarise(table, source, config, tmp_path / "summaries.duckdb")
        with duckdb.connect(tmp_path / "summaries.duckdb", read_only=True) as database:
            names = [name for (name,) in database.sql("show tables").fetchall()]
            return outcome, {name: database.table(name).df() for name in names}

    return run
