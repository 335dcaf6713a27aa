"""Covariates as a model stores them. Each gives a float at any point of the source's CRS, NaN where it has none."""

from dataclasses import dataclass

import numpy as np

from synth_assets.space.extent import Extent
from synth_assets.space.regions import Regions


@dataclass(frozen=True)
class Window:
    """A raster's own pixels, with a mesh of where the extent falls among them: no pixel is resampled by a warp."""

    pixels: np.ndarray
    rows: np.ndarray
    columns: np.ndarray


@dataclass(frozen=True)
class RasterLayer:
    name: str
    extent: Extent
    windows: tuple[Window, ...]  # two, if the extent crosses the edge of a raster of the whole world
    levels: tuple[str, ...] = ()

    def at(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        values = np.full(len(x), np.nan)
        for window in self.windows:
            row, column = (self.extent.interpolate(mesh, x, y) for mesh in (window.rows, window.columns))
            height, width = window.pixels.shape
            inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
            values[inside] = window.pixels[row[inside].astype(np.intp), column[inside].astype(np.intp)]
        return values


@dataclass(frozen=True)
class AttributeLayer:
    name: str
    regions: Regions
    values: np.ndarray  # per feature; positions in `levels`, if there are any
    levels: tuple[str, ...] = ()

    def at(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.append(self.values, np.nan)[self.regions.find(x, y)]


@dataclass(frozen=True)
class DistanceLayer:
    name: str
    extent: Extent
    metres: np.ndarray  # on a mesh over the extent
    levels: tuple[str, ...] = ()

    def at(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self.extent.interpolate(self.metres, x, y)


Layer = RasterLayer | AttributeLayer | DistanceLayer
