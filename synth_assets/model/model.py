"""A fitted model: sampling from it, saving it and loading it."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from os import cpu_count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from synth_assets.model import storage
from synth_assets.model.plan import Plan, Tile, make_plan
from synth_assets.model.rules import Rules
from synth_assets.model.sampler import Sampler
from synth_assets.model.setting import X, Y
from synth_assets.model.variables import title
from synth_assets.space.tiling import assign_tiles, share_rows
from synth_assets.tables.encoding import decode_column
from synth_assets.tables.frames import to_frame
from synth_assets.tables.geometry import point_wkb
from synth_assets.tables.schema import Schema, Table
from synth_assets.tables.standins import stand_ins

if TYPE_CHECKING:
    import pandas as pd

BLOCK_ROWS = 16_384  # a block's predictors stay in the processor's cache
BATCH_VALUES = 2_000_000  # in a batch, which becomes one row group


@dataclass(frozen=True)
class Model:
    schema: Schema
    sampler: Sampler
    rules: Rules
    method: str
    tiles: int
    source_rows: int
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<Model: {self.method}, {len(self.schema.columns)} columns, learnt from {self.source_rows:,} rows>"

    @cached_property
    def fingerprint(self) -> str:
        return storage.fingerprint(self)

    @property
    def resolution(self) -> float | None:
        """The typical width of a cell, in metres."""
        return self.sampler.setting.cells.resolution if self.sampler.setting else None

    @cached_property
    def arrow_schema(self) -> pa.Schema:
        geometry = [(self.schema.geometry, pa.binary())] if self.schema.location else []
        return pa.schema([*((column.name, column.type) for column in self.schema.columns), *geometry])

    def summary(self) -> dict[str, Any]:
        steps = [
            {
                "variable": title(step.variable.name),
                "states": len(step.constants),
                "field share": round(step.field_share, 2),
            }
            for step in self.sampler.steps
        ]
        return {"method": self.method, "source rows": self.source_rows, "fingerprint": self.fingerprint, "steps": steps}

    def save(self, folder: Path | str) -> None:
        storage.save(self, Path(folder))

    @cached_property
    def _layout(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cells tile by tile, their cumulative weight, and that at the end of each tile."""
        if self.sampler.setting is None:
            return np.zeros(1, np.int32), np.ones(1), np.arange(1, self.tiles + 1) / self.tiles
        cells = self.sampler.setting.cells
        tile = assign_tiles(cells.centres, cells.weights, self.tiles)
        order = tile.argsort(kind="stable").astype(np.int32)
        return order, cells.weights[order].cumsum(), np.bincount(tile, cells.weights, self.tiles).cumsum()

    def plan(
        self, rows: int | None = None, seed: int = 0, *, at: Any = None, where: Any = None, mix: Any = None
    ) -> Plan:
        if at is not None or where or mix:
            raise NotImplementedError
        return make_plan(self.source_rows if rows is None else rows, seed, self.fingerprint, self._layout[2])

    def _draw(self, plan: Plan, tile: Tile, block: int) -> dict[str, np.ndarray]:
        order, cumulative, _ = self._layout
        start = tile.first_row + block * BLOCK_ROWS
        cell = order[
            share_rows(cumulative, plan.rows, plan.offset, start, min(start + BLOCK_ROWS, tile.first_row + tile.rows))
        ]
        return self.sampler.draw(cell, plan.rng(tile.column, tile.row, block), plan.field_key)

    def _decode(self, values: dict[str, np.ndarray], row_numbers: np.ndarray, *, geometry: bool) -> pa.Table:
        location, arrays = self.schema.location, {}
        coordinates = {location.x: X, location.y: Y} if location else {}
        for column in self.schema.columns:
            drawn = values.get(coordinates.get(column.name, column.name))
            arrays[column.name] = stand_ins(column, row_numbers) if drawn is None else decode_column(drawn, column)
        if location and geometry:
            arrays[self.schema.geometry] = point_wkb(values[X], values[Y])
        return pa.table(arrays)

    def batches(self, plan: Plan, tile: Tile) -> Iterator[pa.Table]:
        """A tile's rows, a bounded number at a time."""
        blocks, per_batch = (
            -(-tile.rows // BLOCK_ROWS),
            max(BATCH_VALUES // BLOCK_ROWS // (len(self.schema.columns) + 3), 1),
        )
        for first in range(0, blocks, per_batch):
            parts = []
            for block in range(first, min(first + per_batch, blocks)):
                start = block * BLOCK_ROWS
                numbers = tile.first_row + np.arange(start, min(start + BLOCK_ROWS, tile.rows))
                parts.append(self._decode(self._draw(plan, tile, block), numbers, geometry=True))
            yield pa.concat_tables(parts)

    def _rows(self, plan: Plan, *, geometry: bool) -> pa.Table:
        """The plan's rows in a seeded shuffled order."""
        if not plan.rows:
            return self.arrow_schema.empty_table()
        names = [*(c.name for c in self.schema.columns if c.is_modelled), *([X, Y] if self.schema.location else [])]
        values = {name: np.empty(plan.rows) for name in names}

        def fill(tile: Tile, block: int) -> None:
            drawn, start = self._draw(plan, tile, block), tile.first_row + block * BLOCK_ROWS
            for name, column in values.items():
                column[start : start + len(drawn[name])] = drawn[name]

        with ThreadPoolExecutor(cpu_count()) as pool:
            shuffle = pool.submit(plan.rng().permutation, plan.rows)
            for job in [
                pool.submit(fill, tile, block) for tile in plan.tiles for block in range(-(-tile.rows // BLOCK_ROWS))
            ]:
                job.result()
            order = shuffle.result()
            shuffled = dict(zip(names, pool.map(lambda name: values.pop(name).take(order), names), strict=True))
        return self._decode(shuffled, order, geometry=geometry)

    def table(self, rows: int | None = None, seed: int = 0) -> Table:
        plan = self.plan(rows, seed)
        return Table(self._rows(plan, geometry=True), self.schema, plan.rows)

    def sample(self, rows: int | None = None, seed: int = 0, *, geometry: bool = True) -> "pd.DataFrame":
        """The rows that the pipeline writes for this seed, shuffled. By default, as many as the source has."""
        location = self.schema.location
        needs_wkb = geometry and location is not None and location.x is None
        return to_frame(self._rows(self.plan(rows, seed), geometry=needs_wkb), self.schema, geometry=geometry)


def load(folder: Path | str) -> Model:
    """A saved model. Loading runs no code from the folder."""
    return storage.load(Path(folder), Model)
