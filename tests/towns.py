"""Tables with a known truth for the model's tests, and plain measures of what comes back."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.stats import ks_2samp, rankdata

METHODS = ["chain", "copula"]
GRID = {"x": "x", "y": "y", "crs": "EPSG:32633"}
CORNER, SIDE = np.array([495_000, 5_500_000]), 10_000


def square(rng, rows):
    """Sites spread evenly over a square of 10 km, with how far east and north each lies, from 0 to 1."""
    share = rng.random((rows, 2))
    return pd.DataFrame((CORNER + SIDE * share).round(1), columns=["x", "y"]), *share.T


def across(frame):
    """How far east and north in the square each row lies."""
    return ((frame[["x", "y"]].to_numpy() - CORNER) / SIDE).T


def town(rng, rows=2000):
    """Houses with a label bound to place, a free one, a skewed size, a point mass, nulls, a sum and a date."""
    frame, east, north = square(rng, rows)
    kind = rng.choice(["flat", "house", "villa"], rows, p=[0.5, 0.35, 0.15])
    floor = np.exp(rng.normal(4.2 + 0.5 * (kind != "flat") + 0.4 * (kind == "villa"), 0.3)).round()
    cellar = np.where(rng.random(rows) < 0.6, 0, (floor * rng.uniform(0.2, 0.5, rows)).round())
    return frame.assign(
        ward=np.where(east < 0.5, "west", "east"),
        kind=kind,
        floor=floor.astype(int),
        cellar=cellar.astype(int),
        total=(floor + cellar).astype(int),
        price=(floor * np.exp(rng.normal(7.5 + north + 0.3 * np.sin(12 * east), 0.2))).round(2),
        energy=np.where(rng.random(rows) < 0.2, np.nan, rng.gamma(4, 30, rows).round(1)),
        sold=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 1500, rows), "D"),
    )


def spearman(frame, first, second):
    return frame[first].corr(frame[second], method="spearman")


def ks(first, second):
    return ks_2samp(first, second, method="asymp", nan_policy="omit").statistic


def moran(frame, column):
    """Moran's I of the ranks, over 8 neighbours."""
    points = frame[["x", "y"]].to_numpy()
    centred = rankdata(frame[column]) - (len(frame) + 1) / 2
    return centred @ centred[KDTree(points).query(points, 9)[1][:, 1:]].mean(1) / (centred @ centred)


def both_extreme(frame, first, second):
    """The chance that `second` is past its 95th percentile, given that `first` is."""
    high = frame[[first, second]].rank(pct=True) > 0.95
    return high[second][high[first]].mean()
