"""Where a table's rows lie: in which columns or geometry, and in which CRS. What is unclear is asked, not guessed."""

import json
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth_assets.config import Config, Coordinates
from synth_assets.errors import InputError, OpenQuestion
from synth_assets.tables.copies import fit_copy
from synth_assets.tables.encoding import encode_column
from synth_assets.tables.geometry import centroids, coordinates
from synth_assets.tables.inference.pairs import Pair, find_pairs
from synth_assets.tables.inference.personal import matching
from synth_assets.tables.outlines import inspect
from synth_assets.tables.schema import Column, Kind, Location, Role, Schema, is_text
from synth_assets.tables.spelling.numerals import decimals_of

LON_LAT = "EPSG:4326"
STRAY = 0.05  # up to this share of impossible coordinates are placeholders such as -999; more is another CRS
PROJECTED = 10_000  # columns named just x and y are coordinates on a national grid if both are this large


@dataclass
class Draft:
    """A table while its columns are being described."""

    arrays: dict[str, pa.Array]
    columns: dict[str, Column]
    notes: list[str]

    def values(self, name: str) -> np.ndarray:
        return encode_column(self.arrays[name], self.columns[name])

    def assign(self, pair: Pair, role: Role, reason: str) -> None:
        for name in (pair.x, pair.y):
            self.columns[name] = replace(self.columns[name], role=role, reason=reason)


def locate(draft: Draft, schema: Schema, crs: str | None, config: Config) -> Schema:
    """The schema with its location, destination and copies. Their columns in `draft` get their role.

    `crs` is that of the geometry, which `draft.arrays` holds under `schema.geometry` if the source has one.
    """
    if config.location == "none":
        return schema
    given = config.location or Coordinates()
    target = config.destination if isinstance(config.destination, Coordinates) else Coordinates()
    chosen, goal = (Pair(side.x, side.y) if side.x and side.y else None for side in (given, target))
    taken = {name for pair in (chosen, goal) if pair for name in (pair.x, pair.y)}
    free = [name for name in draft.columns if name not in taken and name not in config.columns]
    pairs = [pair for pair in find_pairs(free) if _is_plausible(draft, pair, given.crs)]
    if given.crs and not _is_geographic(None if given.crs == "none" else given.crs):
        pairs.sort(key=lambda pair: pair.in_degrees)
    if chosen is None and schema.geometry in draft.arrays:
        location = _of_geometry(draft, schema, given.crs or crs)
    elif chosen or pairs:
        location = _of_columns(draft, chosen or pairs.pop(0), given.crs, "location")
    elif goal or given.crs:
        raise InputError("No coordinates were found. Set location to {x: COLUMN, y: COLUMN} or {wkt: COLUMN}.")
    else:
        return schema
    schema = replace(schema, location=location, columns=tuple(draft.columns.values()))
    x, y = coordinates(pa.table(draft.arrays), schema)
    if np.isnan(x).all():
        raise InputError("No row has a location that can be read. Set location to none for a plain table.")
    if missing := np.isnan(x).sum():
        draft.notes.append(f"{missing:,} rows have no location.")
    destination = _of_columns(draft, goal, target.crs or location.crs or "none", "destination") if goal else None
    return _with_other_pairs(draft, replace(schema, destination=destination), pairs, x, y, config)


def _with_other_pairs(
    draft: Draft, schema: Schema, pairs: list[Pair], x: np.ndarray, y: np.ndarray, config: Config
) -> Schema:
    """Each further pair is the destination, a copy of the location, or withheld: never just two measures."""
    location = schema.location or Location(None)
    for pair in sorted(pairs, key=lambda pair: not pair.is_destination):
        across, up = draft.values(pair.x), draft.values(pair.y)
        is_among = all(np.nanmin(own) <= np.nanmedian(other) <= np.nanmax(own) for own, other in ((x, across), (y, up)))
        same_units = _is_geographic(location.crs) if pair.in_degrees else is_among
        # Short trips end close to where they start, so a second pair of columns in the same units is no copy.
        may_be_copy = not pair.is_destination and not (same_units and location.x)
        copies = [fit_copy(pair.x, across, x, y), fit_copy(pair.y, up, x, y)] if may_be_copy else [None]
        if None not in copies:
            schema = replace(schema, copies=(*schema.copies, *filter(None, copies)))
            draft.assign(pair, "coordinate", "it restates the location")
        elif config.destination == "none":
            continue
        elif schema.destination is None and (same_units or pair.in_degrees):
            crs = (location.crs or "none") if same_units else None
            schema = replace(schema, destination=_of_columns(draft, pair, crs, "destination"))
        else:
            draft.assign(pair, "text", "a further pair of coordinates, which would give away real places")
    return schema


def _is_plausible(draft: Draft, pair: Pair, crs: str | None) -> bool:
    kinds = {draft.columns[name].kind for name in (pair.x, pair.y)}
    if not kinds <= {"float", "integer"}:
        text = next((draft.arrays[name] for name in (pair.x, pair.y) if is_text(draft.arrays[name].type)), None)
        if pair.in_degrees and text is not None and matching(text, r"\d") > 0.5:
            raise InputError(f"{pair.x} or {pair.y} is text. Write them as signed decimal degrees, such as -73.98.")
        return False
    x, y = draft.values(pair.x), draft.values(pair.y)
    located = np.isfinite(x) & np.isfinite(y) & ((x != 0) | (y != 0))
    if not pair.is_bare or not located.any() or crs:
        return bool(located.any())
    x, y = x[located], y[located]
    if pair.in_degrees:
        return _off_globe(x, y).mean() <= STRAY
    (west, east), (south, north) = np.quantile(x, [0.01, 0.99]), np.quantile(y, [0.01, 0.99])
    is_grid = min(np.median(np.abs(x)), np.median(np.abs(y))) >= PROJECTED
    # A place in degrees lies apart from the diagonal and the equator, and is recorded finely.
    is_place = (east < south or north < west) and south * north > 1 and max(-west, east, -south, north) <= 180
    if is_grid or (is_place and decimals_of(x) not in (0, 1, 2) and decimals_of(y) not in (0, 1, 2)):
        return True
    draft.notes.append(f"{pair.x} and {pair.y} are read as measures. If they are coordinates, set location.")
    return False


def _of_columns(draft: Draft, pair: Pair, crs: str | None, key: str) -> Location:
    for name in (pair.x, pair.y):
        if draft.columns[name].kind not in ("float", "integer") and not draft.columns[name].format:
            raise InputError(f"{key}: {name} does not hold numbers, so it cannot be a coordinate.")
        kind: Kind = "integer" if pa.types.is_integer(draft.arrays[name].type) else "float"
        draft.columns[name] = replace(draft.columns[name], kind=kind, format=None)
    x, y = draft.values(pair.x), draft.values(pair.y)
    settled, stray = _settle_crs(x, y, crs, key, pair, draft.notes)
    for name in (pair.x, pair.y):
        draft.arrays[name] = pc.if_else(stray, None, draft.arrays[name]) if stray.any() else draft.arrays[name]
    draft.assign(pair, "coordinate", f"the {key}")
    return Location(settled, pair.x, pair.y, decimals=decimals_of(np.concatenate([x[~stray], y[~stray]])))


def _of_geometry(draft: Draft, schema: Schema, crs: str | None) -> Location:
    wkb, types = inspect(draft.arrays[schema.geometry], draft.notes)
    x, y = centroids(wkb)
    settled, stray = _settle_crs(x, y, crs, "location", None, draft.notes)
    draft.arrays[schema.geometry] = pc.if_else(stray, None, wkb) if stray.any() else wkb
    decimals = decimals_of(np.concatenate([x[~stray], y[~stray]])) if types == ("Point",) else None
    return Location(settled, geometry_types=types, decimals=decimals)


def _settle_crs(
    x: np.ndarray, y: np.ndarray, crs: str | None, key: str, pair: Pair | None, notes: list[str]
) -> tuple[str | None, np.ndarray]:
    """The CRS that the coordinates are in, and the rows whose coordinates cannot be in it."""
    if crs == "none" or (crs is not None and not _is_geographic(crs)):
        is_named_degrees = pair and any(named.in_degrees for named in find_pairs([pair.x, pair.y]))
        if crs != "none" and pair and is_named_degrees and not _off_globe(x, y).any():
            raise InputError(f"{key}: {pair.x} and {pair.y} hold degrees, but {crs} is projected. Remove crs.")
        return None if crs == "none" else crs, np.zeros(len(x), bool)
    stray, located = _off_globe(x, y), np.isfinite(x + y)
    what = f"{pair.x} and {pair.y}" if pair else "The geometry's coordinates"
    if stray.sum() <= STRAY * located.sum() or len(np.unique(y[stray])) == 1 < len(np.unique(y[located & ~stray])):
        if stray.any():
            notes.append(f"{stray.sum():,} rows have a {key} that is not on the globe, and count as having none.")
        if crs is None and not (pair and pair.in_degrees):
            notes.append(f"{what} have no stated CRS, and are read as longitude and latitude.")
        return crs or LON_LAT, stray
    if _off_globe(y, x).sum() <= STRAY * located.sum():
        swapped = f"{key}: {{x: {json.dumps(pair.y)}, y: {json.dumps(pair.x)}}}" if pair else f"{key}: none"
        advice = f"Set {swapped} if so." if pair else "Write the longitude first."
        raise OpenQuestion(f"{what} look swapped: the latitudes go past 90. {advice}", swapped, {key: "none"})
    columns = f"x: {json.dumps(pair.x)}, y: {json.dumps(pair.y)}, " if pair else ""
    answer = f'{key}: {{{columns}crs: "EPSG:????"}}'
    stated = f"so they cannot be in {crs}" if crs else "and no CRS is stated" + ("" if pair else " (as by a .prj file)")
    message = f"{what} are not degrees, {stated}. Set {key}.crs to their CRS, or {key} to none for a plain table."
    meanwhile = {"x": pair.x, "y": pair.y} if pair else {}
    raise OpenQuestion(message, answer, {key: {**meanwhile, "crs": "none"}})


def _off_globe(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return (np.abs(y) > 90) | (np.abs(x) > 360)


def _is_geographic(crs: str | None) -> bool:
    if crs is None or crs in (LON_LAT, "OGC:CRS84"):
        return crs is not None
    import pyproj

    try:
        return pyproj.CRS(crs).is_geographic
    except pyproj.exceptions.CRSError:
        raise InputError(f"{crs} is no CRS that PROJ knows. Write one as, for example, EPSG:28992.") from None
