"""Dealing a plan's rows out to cells, tiles and blocks, and drawing one block of them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from synth_assets.model.kinds.shapes import Shapes
from synth_assets.model.kinds.sites import SITE, Sites
from synth_assets.model.sampling.plan import Plan, Tile, make_plan
from synth_assets.model.sampling.sampler import Sampler
from synth_assets.space.placement import Cells
from synth_assets.space.tiling import assign_tiles, share_rows
from synth_assets.tables.schema import Schema

BLOCK_ROWS = 16_384  # of a wide table, or of shapes or sites; a narrow one's blocks are up to WIDEST times as long
BLOCK_VALUES, WIDEST = 1_000_000, 4  # long blocks spend less of their time in Python, where threads take turns


@dataclass(frozen=True)
class Span:
    """A block of a tile: the rows `start` to `stop` among all of the plan's."""

    tile: Tile
    number: int
    start: int
    stop: int


@dataclass(frozen=True)
class Dealer:
    schema: Schema
    sampler: Sampler
    shapes: Shapes | None
    tiles: int
    source_rows: int

    @property
    def cells(self) -> Cells | None:
        return self.sampler.setting.cells if self.sampler.setting else None

    def field_key(self, key: np.uint64) -> np.uint64 | None:
        """For `Sampler.start`: None spares a model with no neighbourhood field the work of one."""
        return key if any(step.field_share for step in self.sampler.steps) else None

    @property
    def sites(self) -> Sites | None:
        return self.sampler.setting.sites if self.sampler.setting else None

    @cached_property
    def _layout(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cells tile by tile, their cumulative weight, and that at the end of each tile."""
        if self.sampler.setting is None:
            return np.zeros(1, np.int32), np.ones(1), np.arange(1, self.tiles + 1) / self.tiles
        cells = self.sampler.setting.cells
        tile = assign_tiles(cells.centres, cells.weights, self.tiles)
        order = tile.argsort(kind="stable").astype(np.int32)
        return order, cells.weights[order].cumsum(), np.bincount(tile, cells.weights, self.tiles).cumsum()

    def plan(self, rows: int, seed: int, fingerprint: str) -> Plan:
        return make_plan(rows, seed, fingerprint, self._layout[2], self._site_start)

    def _site_start(self, rows: np.ndarray) -> np.ndarray:
        return self.sites.schedule.first_row(self.sites.schedule.site_of(rows)) if self.sites else rows

    @property
    def block_rows(self) -> int:
        if self.shapes or self.sites:
            return BLOCK_ROWS
        return BLOCK_ROWS * min(max(BLOCK_VALUES // BLOCK_ROWS // (len(self.sampler.steps) + 2), 1), WIDEST)

    def _spreads(self, plan: Plan) -> bool:
        return self.shapes is not None and plan.rows <= self.shapes.style.capacity * self.source_rows

    def spans(self, plan: Plan, tile: Tile) -> list[Span]:
        """No block parts a site, nor a cell whose shapes must keep clear of each other."""
        stop, cumulative = tile.first_row + tile.rows, self._layout[1]
        starts = np.arange(tile.first_row, stop, self.block_rows)
        if self._spreads(plan):
            cell_starts = np.append(0, np.ceil(cumulative / cumulative[-1] * plan.rows - plan.offset)).astype(np.int64)
            starts[1:] = cell_starts[np.searchsorted(cell_starts, starts[1:], side="right") - 1].clip(tile.first_row)
        edges = np.unique(np.append(self._site_start(starts), stop)).tolist()
        return [Span(tile, number, *ends) for number, ends in enumerate(pairwise(edges))]

    def draw(self, plan: Plan, span: Span) -> dict[str, np.ndarray]:
        """Every variable of a block's rows."""
        order, cumulative, _ = self._layout
        rng = plan.rng(span.tile.column, span.tile.row, span.number)
        position = share_rows(cumulative, plan.rows, plan.offset, span.start, span.stop)
        if self.sites:
            site = self.sites.schedule.site_of(np.arange(span.start, span.stop))
            _, first, counts = np.unique(site, return_index=True, return_counts=True)
            cell = order[position[first + rng.integers(counts)]]
            values = self.sites.draw_rows(self.sampler, cell, counts, rng, plan.field_key) | {SITE: site}
        else:
            values = self.sampler.draw(order[position], rng, plan.field_key)
        room = np.isin(np.arange(len(order)), order[position[0] : position[-1] + 1]) if self._spreads(plan) else None
        return self.with_shapes(values, rng, room)

    def with_shapes(
        self, values: dict[str, np.ndarray], rng: np.random.Generator, room: np.ndarray | None = None
    ) -> dict[str, np.ndarray]:
        """Drawn rows with their polygons or lines, if they have any. The rows of a site share one."""
        if self.shapes is None or self.sampler.setting is None:
            return values
        if SITE not in values:
            return values | self.shapes.draw(values, self.sampler.setting.cells, rng, room)
        _, first, site = np.unique(values[SITE], return_index=True, return_inverse=True)
        drawn = self.shapes.draw({name: v[first] for name, v in values.items()}, self.sampler.setting.cells, rng, room)
        return values | {name: each[site] for name, each in drawn.items()}
