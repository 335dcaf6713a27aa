import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def town():
    """Draws independent samples of one made-up population of houses, with a trend, classes, nulls and a sum."""

    def draw(rows, seed):
        rng = np.random.default_rng(seed)
        centres = np.array([[-1.55, 53.8], [-1.5, 53.82], [-1.48, 53.78]])
        lon, lat = (centres[rng.choice(3, rows, p=[0.5, 0.3, 0.2])] + rng.normal(0, 0.006, (rows, 2))).T
        wealth = np.sin(lon * 90) + np.cos(lat * 120) + rng.normal(0, 0.5, rows)
        kind = rng.choice(["flat", "terrace", "villa"], rows, p=[0.3, 0.5, 0.2])
        upstairs = np.rint(rng.gamma(6, 8, rows) * np.exp(0.2 * wealth))
        downstairs = np.rint(rng.gamma(9, 6, rows) * np.where(kind == "villa", 1.8, 1))
        area = upstairs + downstairs
        return pd.DataFrame(
            {
                "lon": lon.round(6),
                "lat": lat.round(6),
                "kind": kind,
                "heating": np.where(rng.random(rows) < np.where(kind == "flat", 0.1, 0.9), "gas", "electric"),
                "upstairs": upstairs.astype(int),
                "downstairs": downstairs.astype(int),
                "area": area.astype(int),
                "price": (area * 2000 * np.exp(0.3 * wealth + rng.normal(0, 0.2, rows))).round(2),
                "garden": np.where(rng.random(rows) < 0.2, np.nan, rng.lognormal(4, 1, rows).round(1)),
            }
        )

    return draw


@pytest.fixture(scope="session")
def failing():
    """The failed measures of a verdict, by gate."""
    return lambda verdict: {
        gate.name: {figure.measure for figure in gate.figures if not figure.passed}
        for gate in verdict.gates.values()
        if not gate.passed
    }
