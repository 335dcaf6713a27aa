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
from synth_assets.model.dealing import BLOCK_ROWS, Dealer, Span
from synth_assets.model.kinds.shapes import WKB, Shapes
from synth_assets.model.kinds.sites import SITE
from synth_assets.model.kinds.trips import TO_X, TO_Y
from synth_assets.model.plan import Plan, Tile
from synth_assets.model.rules import Rules
from synth_assets.model.sampler import Sampler
from synth_assets.model.setting import X, Y
from synth_assets.model.variables import title
from synth_assets.tables.copies import copied_coordinates
from synth_assets.tables.encoding import decode_column
from synth_assets.tables.frames import to_frame
from synth_assets.tables.geometry import point_wkb
from synth_assets.tables.schema import Schema, Table
from synth_assets.tables.standins import stand_ins

if TYPE_CHECKING:
    import pandas as pd

BATCH_VALUES = 2_000_000  # in a batch, which becomes one row group
SHAPE_VALUES = 24  # about as many as a polygon's coordinates


@dataclass(frozen=True)
class Model:
    schema: Schema
    sampler: Sampler
    rules: Rules
    method: str
    tiles: int
    source_rows: int
    notes: tuple[str, ...] = ()
    shapes: Shapes | None = None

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
    def _dealer(self) -> Dealer:
        return Dealer(self.sampler, self.shapes, self.tiles, self.source_rows)

    def plan(
        self, rows: int | None = None, seed: int = 0, *, at: Any = None, where: Any = None, mix: Any = None
    ) -> Plan:
        if at is not None or where or mix:
            raise NotImplementedError
        return self._dealer.plan(self.source_rows if rows is None else rows, seed, self.fingerprint)

    @cached_property
    def _variable_of(self) -> dict[str, str]:
        """For each column that is drawn, the name that its values go by."""
        names = {column.name: column.name for column in self.schema.columns if column.is_modelled}
        for place, axes in ((self.schema.location, (X, Y)), (self.schema.destination, (TO_X, TO_Y))):
            names |= {place.x: axes[0], place.y: axes[1]} if place and place.x and place.y else {}
        return names

    def _decode(self, values: dict[str, np.ndarray], row_numbers: np.ndarray, *, geometry: bool) -> pa.Table:
        drawn = {column: values[name] for column, name in self._variable_of.items()}
        drawn |= copied_coordinates(values[X], values[Y], self.schema) if self.schema.copies else {}
        sites = self.sampler.setting.sites if self.sampler.setting else None
        numbers = dict.fromkeys(sites.keys, values.get(SITE, row_numbers)) if sites else {}
        arrays = {
            column.name: decode_column(drawn[column.name], column)
            if column.name in drawn
            else stand_ins(column, numbers.get(column.name, row_numbers))
            for column in self.schema.columns
        }
        if self.schema.location and geometry:
            wkb = pa.array(values[WKB], pa.binary()) if WKB in values else point_wkb(values[X], values[Y])
            arrays[self.schema.geometry] = wkb
        return pa.table(arrays)

    def batches(self, plan: Plan, tile: Tile) -> Iterator[pa.Table]:
        """A tile's rows, a bounded number at a time."""
        spans = self._dealer.spans(plan, tile)
        width = len(self.schema.columns) + (SHAPE_VALUES if self.shapes else 3)
        per_batch = max(BATCH_VALUES // BLOCK_ROWS // width, 1)
        for first in range(0, len(spans), per_batch):
            yield pa.concat_tables(
                self._decode(self._dealer.draw(plan, span), np.arange(span.start, span.stop), geometry=True)
                for span in spans[first : first + per_batch]
            )

    def _rows(self, plan: Plan, *, geometry: bool) -> pa.Table:
        """The plan's rows in a seeded shuffled order."""
        if not plan.rows:
            return self.arrow_schema.empty_table()
        types = dict.fromkeys([*self._variable_of.values(), *([X, Y] if self.schema.location else [])], "f8")
        types |= ({SITE: "i8"} if self.schema.site else {}) | ({WKB: "O"} if self.shapes else {})
        values = {name: np.empty(plan.rows, dtype) for name, dtype in types.items()}

        def fill(span: Span) -> None:
            drawn = self._dealer.draw(plan, span)
            for name, column in values.items():
                column[span.start : span.stop] = drawn[name]

        with ThreadPoolExecutor(cpu_count()) as pool:
            shuffle = pool.submit(plan.rng().permutation, plan.rows)
            list(pool.map(fill, [span for tile in plan.tiles for span in self._dealer.spans(plan, tile)]))
            order = shuffle.result()
            shuffled = dict(zip(types, pool.map(lambda name: values.pop(name).take(order), types), strict=True))
        return self._decode(shuffled, order, geometry=geometry)

    def table(self, rows: int | None = None, seed: int = 0) -> Table:
        plan = self.plan(rows, seed)
        return Table(self._rows(plan, geometry=True), self.schema, plan.rows)

    def sample(self, rows: int | None = None, seed: int = 0, *, geometry: bool = True) -> "pd.DataFrame":
        """The rows that the pipeline writes for this seed, shuffled. By default, as many as the source has."""
        location = self.schema.location
        needs_wkb = geometry and location is not None and (location.x is None or self.shapes is not None)
        return to_frame(self._rows(self.plan(rows, seed), geometry=needs_wkb), self.schema, geometry=geometry)


def load(folder: Path | str) -> Model:
    """A saved model. Loading runs no code from the folder."""
    return storage.load(Path(folder), Model)
