from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

from synth_assets.config import Config
from synth_assets.tables.ingest import ingest

CONFIGS = Path(__file__).parents[1] / "configs"

settings.register_profile(
    "seeded", derandomize=True, max_examples=30, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """No test touches the user's own private folder or Dagster instance."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SYNTH_ASSETS_HOME", str(tmp_path_factory.mktemp("home")))
        patch.delenv("DAGSTER_HOME", raising=False)
        yield


@pytest.fixture(scope="session")
def configs():
    return CONFIGS


@pytest.fixture(scope="session")
def ames_path():
    return CONFIGS / "data" / "ames.csv"


@pytest.fixture(scope="session")
def storms_path():
    return CONFIGS / "data" / "storms.csv.gz"


@pytest.fixture
def ames(ames_path):
    return pd.read_csv(ames_path)


@pytest.fixture
def storms(storms_path):
    return pd.read_csv(storms_path)


@pytest.fixture(scope="session")
def ames_table(ames_path):
    return ingest(ames_path, Config())


@pytest.fixture(scope="session")
def storms_table(storms_path):
    return ingest(storms_path, Config())
