"""A source's geometry as plain two-dimensional WKB, with what was wrong with it counted."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth_assets.errors import InputError
from synth_assets.tables.geometry import as_points, shapes
from synth_assets.tables.schema import is_text
from synth_assets.tables.spelling.parsing import tidy

TYPE_NAMES = {0: "Point", 1: "LineString", 3: "Polygon", 4: "MultiPoint", 5: "MultiLineString", 6: "MultiPolygon"}
WKT = r"(?i)^\s*(SRID=\d+;)?(MULTI)?(POINT|LINESTRING|POLYGON)\s*(Z|M|ZM)?\s*(\(|EMPTY)"
HEX_WKB = r"^0[01][0-9A-Fa-f]{40,}$"  # as PostGIS exports it
WKB_NAMES = ("geometry", "geom", "wkb", "wkb_geometry", "the_geom", "shape")


def find_geometry(arrays: dict[str, pa.Array]) -> str | None:
    """The first column that holds WKT or WKB, in a source that declares no geometry."""
    for name, array in arrays.items():
        if is_text(array.type):
            head = array.filter(pc.greater(pc.binary_length(array), len("POINT(0 0)") - 1))[:20]
            is_wkt = pc.all(pc.match_substring_regex(head, WKT)).as_py()
            if is_wkt or (name.lower() in WKB_NAMES and pc.all(pc.match_substring_regex(head, HEX_WKB)).as_py()):
                return name
        elif name.lower() in WKB_NAMES and array.type in (pa.binary(), pa.large_binary()):
            return name
    return None


def to_wkb(name: str, array: pa.Array) -> tuple[pa.Array, str | None]:
    """WKB from WKB, hexadecimal or WKT; and the CRS, if the values name one."""
    if not is_text(array.type):
        return array.cast(pa.binary()), None
    import shapely

    text = tidy(array)
    first = next(iter(text.drop_null()[:1].to_pylist()), "")
    if re.match(HEX_WKB, first):
        found = shapes(text)
        srid = str(shapely.get_srid(found).max())
    else:
        bare = pc.replace_substring_regex(text, r"^SRID=\d+;", "")
        found = shapely.from_wkt(bare.to_numpy(zero_copy_only=False), on_invalid="ignore")
        srid = first[len("SRID=") : first.index(";")] if first.startswith("SRID=") else "0"
    unread = np.flatnonzero(shapely.is_missing(found) & text.is_valid().to_numpy(zero_copy_only=False))
    if len(unread):
        raise InputError(f"{name}: row {unread[0] + 1:,} holds no geometry that can be read. Fix or empty the cell.")
    return pa.array(shapely.to_wkb(found), pa.binary()), f"EPSG:{srid}" if int(srid) > 0 else None


def inspect(wkb: pa.Array, notes: list[str]) -> tuple[pa.Array, tuple[str, ...]]:
    """The geometry with no heights, and GeoParquet's names for its types."""
    if as_points(wkb) is not None:
        return wkb, ("Point",)
    import shapely

    found = shapes(wkb)
    present = ~shapely.is_missing(found)
    invalid = (present & ~shapely.is_valid(found)).sum() + (~present).sum() - wkb.null_count
    if invalid:
        notes.append(f"{invalid:,} geometries are invalid.")
    if (shapely.has_z(found) | shapely.has_m(found)).any():
        notes.append("The geometry's Z and M values were left out.")
    kinds = np.unique(shapely.get_type_id(found[present]))
    types = tuple(TYPE_NAMES.get(kind, "GeometryCollection") for kind in kinds)
    return pa.array(shapely.to_wkb(found, output_dimension=2, byte_order=1), pa.binary()), types or ("Point",)
