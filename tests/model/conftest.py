from functools import cache

import numpy as np
import pytest

import synth_assets as sa
from tests.towns import GRID, town


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def houses():
    return town(np.random.default_rng(0))


@pytest.fixture(scope="session")
def fitted(houses):
    """The model of the houses under a method."""
    return cache(lambda method="chain": sa.fit(houses, location=GRID, method=method))
