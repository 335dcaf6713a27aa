"""What a row's place gives before any column is drawn: its point, the lie of its cell, and the covariates there."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from synth_assets.model.marginals.variables import HIDDEN, Variable
from synth_assets.model.sampling.block import Block, empty_block
from synth_assets.space.field import field_at, field_octaves
from synth_assets.space.layers import Layer
from synth_assets.space.placement import Cells

if TYPE_CHECKING:
    from synth_assets.model.kinds.sites import Sites
    from synth_assets.model.kinds.trips import Trips

X, Y = f"{HIDDEN}x", f"{HIDDEN}y"  # in the source's coordinates
EASTING, NORTHING = f"{HIDDEN}easting", f"{HIDDEN}northing"
COVARIATE = f"{HIDDEN}covariate "


@dataclass(frozen=True)
class Setting:
    cells: Cells
    layers: tuple[Layer, ...]
    variables: tuple[Variable, ...] = ()  # one for each of `point_values`, `cell_values` and what `kind` gives
    first_feature: int = 0
    kind: Trips | Sites | None = None
    aliases: dict[str, str] = field(default_factory=dict)  # column names for X, Y and the like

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

    @property
    def sites(self) -> Sites | None:
        from synth_assets.model.kinds.sites import Sites

        return self.kind if isinstance(self.kind, Sites) else None

    def enter(
        self, block: Block, x: np.ndarray, y: np.ndarray, field_key: np.uint64 | None, rng: np.random.Generator
    ) -> None:
        """Put the block's rows at these points, each with a fresh destination or a site of its own if it needs one."""
        self.place(block, x, y, self.kind.draw(block.cell, x, y, rng, field_key) if self.kind else {})
        if field_key is not None:
            east = self.cells.ground.unwrap(x) * self.cells.ground.squeeze
            block.field = field_at(east, y, self._octaves.take(block.cell), field_key)

    def place(self, block: Block, x: np.ndarray, y: np.ndarray, given: dict[str, np.ndarray]) -> None:
        """Put the block's rows at these points, with what their destinations or sites give."""
        block.values |= {X: x, Y: y, **given}
        block.values |= {alias: block.values[name].copy() for alias, name in self.aliases.items()}
        block.patch = self.cells.patch(block.cell, x, y)
        known = self.point_values(x, y) | given
        for k, variable in enumerate(self.variables):
            feature = self.first_feature + k
            if variable.name in known:
                block.expose(feature, variable.scale, known[variable.name])
            else:
                self._by_cell.bins[k].take(block.cell, out=block.bins[feature], mode="clip")
                self._by_cell.scores[k].take(block.cell, out=block.scores[feature], mode="clip")
