from functools import cache

import numpy as np
import pandas as pd
import pytest

import synth_assets as sa

CORRELATION = np.array([[1, 0.7, 0.4], [0.7, 1, 0.6], [0.4, 0.6, 1]])


@pytest.fixture(scope="session")
def correlation():
    return pd.DataFrame(CORRELATION, list("abc"), list("abc"))


@pytest.fixture(scope="session")
def normal():
    """The model of a trivariate standard normal, under a method."""
    rows = np.random.default_rng(0).multivariate_normal(np.zeros(3), CORRELATION, 20_000)
    return cache(lambda method: sa.fit(pd.DataFrame(rows, columns=list("abc")), method=method))


@pytest.fixture(scope="session")
def homes():
    """Prices rise to the east and with size. Villas are rare, large, and mostly in the north."""
    rng, n = np.random.default_rng(0), 4000
    east, north = rng.random((2, n))
    kind = np.where(rng.random(n) < 0.15 * north**3, "villa", rng.choice(["flat", "terrace"], n))
    ground = (rng.lognormal(4, 0.25, n) * np.where(kind == "villa", 2, 1)).round()
    loft = np.where(rng.random(n) < 0.5, 0, (ground * rng.uniform(0.2, 0.6, n)).round())
    return pd.DataFrame(
        {
            "home_id": np.arange(n) + 1000,
            "lon": (10 + 0.15 * east).round(6),
            "lat": (50 + 0.1 * north).round(6),
            "kind": kind,
            "ground": ground,
            "loft": loft,
            "area": ground + loft,
            "price": ((ground + loft) * np.exp(7 + 1.5 * east + rng.normal(0, 0.15, n))).round(-2),
            "garden": np.where((kind == "flat") | (rng.random(n) < 0.1), np.nan, rng.gamma(3, 50, n).round(1)),
        }
    )


@pytest.fixture(scope="session")
def model(homes):
    return sa.fit(homes, class_column="kind")


@pytest.fixture(scope="session")
def population(model):
    """What brute force filters. It shares seed 0, and so the neighbourhood field, with the steered samples."""
    return model.sample(600_000, geometry=False)
