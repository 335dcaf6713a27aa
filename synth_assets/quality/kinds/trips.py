"""What the gates see of trips. Two timestamps correlate all but perfectly, so a wrong duration shows in neither."""

import numpy as np

from synth_assets.model.kinds.detours import clocks
from synth_assets.quality.departures import Departures
from synth_assets.quality.statistics.noise import independent_rows
from synth_assets.quality.statistics.variation import level_shares, total_variation
from synth_assets.quality.statistics.zones import zones
from synth_assets.space.ground import fit_ground
from synth_assets.tables.encoding import encode_column, units
from synth_assets.tables.geometry import coordinates
from synth_assets.tables.schema import Table

FLOW_DEPTH = 3  # at most 8 zones at each end
TRIPS_PER_FLOW = 20


def ends(table: Table) -> list[np.ndarray]:
    """Origins and destinations in metres. The placeholder 0,0 is nowhere."""
    found = []
    for place in filter(None, (table.schema.location, table.schema.destination)):
        x, y = coordinates(table.rows, table.schema, place)
        x = np.where((x == 0) & (y == 0), np.nan, x)
        with np.errstate(invalid="ignore"):
            found.append(fit_ground(x, y, place.crs).metres(x, y))
    return found


def trip_measures(table: Table) -> dict[str, np.ndarray]:
    """Length in metres and, between the first two timestamps, duration and speed. Nothing for other tables."""
    if not table.schema.destination:
        return {}
    start, end = ends(table)
    length = np.linalg.norm(end - start, axis=1)
    if not clocks(table.schema):
        return {"(trip length)": length}
    began, ended = (encode_column(table.rows[name], table.schema[name]) for name in clocks(table.schema))
    duration = ended - began
    speed = length / np.where(duration == 0, np.nan, np.abs(duration))
    return {"(trip length)": length, "(trip duration)": duration, "(trip speed)": speed}


def flows(real: Table, sample: Table, risk: float, tolerance: float = 0.1) -> list[Departures]:
    if not real.schema.destination:
        return []
    both = [np.stack(ends(table)) for table in (real, sample)]
    kept = [np.flatnonzero(np.isfinite(points).all(axis=(0, 2))) for points in both]
    depth = min(int(np.log2(max(len(kept[0]) / TRIPS_PER_FLOW, 1)) / 2), FLOW_DEPTH)
    if not depth or not len(kept[1]):
        return []
    origins, destinations = (zones(both[0][end, kept[0]], both[1][end, kept[1]], depth) for end in (0, 1))
    pairs = [(a << depth) + b for a, b in zip(origins, destinations, strict=True)]
    sizes = []
    for table, rows, pair in zip((real, sample), kept, pairs, strict=True):
        order = np.random.default_rng(0).permutation(len(rows))
        sizes.append(independent_rows(pair[order, None], units(table)[rows[order]]))
    distance, noise = total_variation(
        level_shares(pairs[0], 4**depth), level_shares(pairs[1], 4**depth), sizes[0], sizes[1], risk
    )
    advice = "Check that `location` and `destination` name the two ends, each in the right order."
    return [Departures("flows", "Total variation of trips by pair of zones", distance, tolerance, noise, advice)]
