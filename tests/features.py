"""Made-up parcels, trips and sensors whose structure is known."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import Geod
from scipy.spatial import KDTree

ORIGIN = np.array([385_000, 6_672_000])


def footprints(n=900, seed=0):
    """Detached houses, turned by 30° in the east. Value goes with area."""
    rng = np.random.default_rng(seed)
    spots = rng.uniform(0, 47 * n**0.5, (3 * n, 2))
    x, y = (np.delete(spots, KDTree(spots).query_pairs(24, output_type="ndarray")[:, 1], axis=0)[:n] + ORIGIN).T
    length, width = rng.uniform(8, 20, n), rng.uniform(6, 10, n)
    angle = np.radians(30 * (x > x.mean()) + rng.normal(0, 1, n))
    corners = (
        (np.outer(length, [-1, 1, 1, -1]) + 1j * np.outer(width, [-1, -1, 1, 1])) / 2 * np.exp(1j * angle)[:, None]
    )
    shapes = shapely.polygons(np.stack([x[:, None] + corners.real, y[:, None] + corners.imag], axis=2))
    value = (length * width * rng.lognormal(8, 0.15, n)).round(-2)
    return gpd.GeoDataFrame({"value": value, "floors": rng.integers(1, 4, n)}, geometry=shapes, crs=3067)


def trip_lengths(frame):
    return Geod(ellps="WGS84").inv(frame.pickup_lon, frame.pickup_lat, frame.dropoff_lon, frame.dropoff_lat)[2]


def trips(n=3000, seed=0):
    """Two towns 20 km apart. A fifth of the trips from the west go east, and none the other way."""
    rng = np.random.default_rng(seed)
    east = rng.random(n) < 0.4
    start = rng.normal([10 + 0.3 * east, np.full(n, 50)], 0.012)
    crossing = ~east & (rng.random(n) < 0.2)
    end = np.where(crossing, rng.normal([[10.3], [50]], 0.012, (2, n)), start + rng.normal(0, 0.007, (2, n)))
    frame = pd.DataFrame(
        np.vstack([start, end]).T.round(6), columns=["pickup_lon", "pickup_lat", "dropoff_lon", "dropoff_lat"]
    )
    metres = trip_lengths(frame) * (1 + rng.exponential(0.3, n))
    frame["picked_up"] = pd.Timestamp("2024-03-01") + pd.to_timedelta(rng.integers(0, 30 * 86400, n), "s")
    frame["dropped_off"] = frame.picked_up + pd.to_timedelta((60 + metres / rng.uniform(5, 10, n)).round(), "s")
    return frame.assign(km=(metres / 1000).round(2), fare=(3 + metres * rng.uniform(0.0018, 0.0022, n)).round(2))


def stations(sites=80, days=60, seed=0):
    """Daily readings with a weekly rhythm. `level` is AR(1) at 0.8 about a site's own mean; `noise` is white."""
    rng = np.random.default_rng(seed)
    site, day = np.indices((sites, days)).reshape(2, -1)
    lon, lat, height = rng.uniform([8, 47, 100], [12, 52, 1500], (sites, 3)).T
    wander = rng.normal(size=(sites, days))
    for k in range(1, days):
        wander[:, k] = 0.8 * wander[:, k - 1] + 0.6 * wander[:, k]
    date = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")
    return pd.DataFrame(
        {
            "station_id": [f"DE{number:04}" for number in site],
            "lon": lon[site].round(4),
            "lat": lat[site].round(4),
            "height": height[site].round(1),
            "date": date,
            "level": ((rng.normal(20, 1.5, sites) - height / 150)[site] + 2 * wander.ravel()).round(2),
            "noise": (rng.normal(size=len(site)) + 3 * (date.day_of_week >= 5)).round(2),
            "snow": np.where((rng.random(sites) < 0.35)[site], np.nan, rng.gamma(2, 3, len(site)).round(1)),
        }
    )
