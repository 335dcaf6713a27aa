"""The area that `within` keeps rows inside."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from pyproj import CRS

from synth_assets.errors import InputError
from synth_assets.space.regions import Regions, make_regions

if TYPE_CHECKING:
    import shapely


@dataclass(frozen=True)
class Boundary:
    regions: Regions

    def contains(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Whether each point, in the source's CRS, lies inside."""
        return self.regions.find(x, y) >= 0

    @cached_property
    def geometry(self) -> shapely.MultiPolygon:
        """In the source's CRS, but with the layer's own convention for longitudes. Do not prepare it in threads."""
        import shapely

        return shapely.multipolygons(self.regions.polygons())


def load_boundary(path: Path, crs: str | None) -> Boundary:
    """The union of a vector file's polygons."""
    import shapely

    from synth_assets.space.features import read_features, reproject

    features = read_features(path)
    union = reproject(np.array([shapely.union_all(features.geometry)]), features.crs, crs)
    geographic = crs is not None and CRS.from_user_input(crs).is_geographic
    regions = make_regions(shapely.make_valid(union, method="structure"), geographic=geographic)
    if not len(regions.features):
        raise InputError(f"within: {path} holds no polygon.")
    return Boundary(regions)
