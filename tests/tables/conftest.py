import numpy as np
import pandas as pd
import pytest

from synth_assets.config import make_config
from synth_assets.tables.ingest import ingest


@pytest.fixture(scope="session")
def read():
    return lambda source, **keys: ingest(source, make_config(keys))


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def shops(rng):
    """A small table with a column of each common kind."""
    count = 60
    return pd.DataFrame(
        {
            "kind": rng.choice(["Café", "Bäckerei", "Bar, late"], count),
            "zip": rng.choice(["02116", "10001"], count),
            "rent": rng.uniform(500, 25_000, count).round(2),
            "visits": rng.integers(100, 2_000_000, count),
            "opened": (pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, count), "D")).date,
            "lon": rng.uniform(4, 5, count).round(5),
            "lat": rng.uniform(52, 53, count).round(5),
        }
    )
