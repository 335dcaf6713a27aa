"""What a row's place gives before any column is drawn: its point, the lie of its cell, and the covariates there."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from synth_assets.model.block import Block, empty_block
from synth_assets.model.variables import HIDDEN, Variable
from synth_assets.space.field import field_at, field_octaves
from synth_assets.space.layers import Layer
from synth_assets.space.placement import Cells

X, Y = f"{HIDDEN}x", f"{HIDDEN}y"  # in the source's coordinates
EASTING, NORTHING = f"{HIDDEN}easting", f"{HIDDEN}northing"
COVARIATE = f"{HIDDEN}covariate "


@dataclass(frozen=True)
class Setting:
    cells: Cells
    layers: tuple[Layer, ...]
    variables: tuple[Variable, ...] = ()  # one for each of `point_values` and `cell_values`
    first_feature: int = 0

    def point_values(self, x: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
        covariates = {COVARIATE + layer.name: layer.at(x, y) for layer in self.layers}
        return {EASTING: self.cells.ground.unwrap(x), NORTHING: y, **covariates}

    @cached_property
    def cell_values(self) -> dict[str, np.ndarray]:
        """Diagonals and the cells' own order let trees draw borders that do not run along the axes."""
        cells = self.cells
        east, north = cells.centres[:, 0] * cells.ground.squeeze, cells.centres[:, 1]
        crowding = np.divide(cells.weights, cells.radii**2, out=np.full(len(cells), np.nan), where=cells.on_map)
        lie = {
            "crowding": crowding,
            "northeast": east + north,
            "southeast": east - north,
            "cell": np.arange(len(cells), dtype=float),
        }
        return {HIDDEN + name: values for name, values in lie.items()}

    @cached_property
    def _by_cell(self) -> Block:
        block = empty_block(np.arange(len(self.cells)), len(self.variables))
        for feature, variable in enumerate(self.variables):
            if variable.name in self.cell_values:
                block.expose(feature, variable.scale, self.cell_values[variable.name])
        return block

    @cached_property
    def _octaves(self) -> np.ndarray:
        return field_octaves(self.cells)

    def enter(self, block: Block, x: np.ndarray, y: np.ndarray, field_key: np.uint64 | None) -> None:
        """Put the block's rows at these points."""
        block.values |= {X: x, Y: y}
        at_points = self.point_values(x, y)
        for k, variable in enumerate(self.variables):
            feature = self.first_feature + k
            if variable.name in at_points:
                block.expose(feature, variable.scale, at_points[variable.name])
            else:
                self._by_cell.bins[k].take(block.cell, out=block.bins[feature], mode="clip")
                self._by_cell.scores[k].take(block.cell, out=block.scores[feature], mode="clip")
        if field_key is not None:
            east = at_points[EASTING] * self.cells.ground.squeeze
            block.field = field_at(east, y, self._octaves.take(block.cell), field_key)
