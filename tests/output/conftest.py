import pytest

import synth_assets as sa
from tests.parcels import parcels


@pytest.fixture(scope="session")
def model():
    return sa.fit(parcels(), tiles=4)


@pytest.fixture
def staging(tmp_path):
    (folder := tmp_path / "staging" / "tiles").mkdir(parents=True)
    return folder
