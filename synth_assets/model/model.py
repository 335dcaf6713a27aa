"""A fitted model: sampling from it, saving it and loading it."""

import warnings
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from os import cpu_count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from synth_assets.errors import InputError
from synth_assets.model import storage
from synth_assets.model.kinds.shapes import WKB, Shapes
from synth_assets.model.kinds.sites import SITE
from synth_assets.model.marginals.variables import HIDDEN, title
from synth_assets.model.rules import Rules
from synth_assets.model.sampling.dealing import Dealer, Span
from synth_assets.model.sampling.decoding import Each, Values, decode, geometry_of, variable_of
from synth_assets.model.sampling.plan import Plan, Tile
from synth_assets.model.sampling.sampler import Sampler
from synth_assets.model.sampling.setting import X, Y
from synth_assets.model.sampling.shuffling import permutation, reorder, riffle
from synth_assets.space.compiled import new_key
from synth_assets.tables.frames import to_frame
from synth_assets.tables.schema import Schema, Table, arrow_fields

if TYPE_CHECKING:
    import pandas as pd

    from synth_assets.model.steering.filling import Filler
    from synth_assets.model.steering.strata import Sifter

NUMBER = f"{HIDDEN}number"  # of a row among all of a plan's, which its stand-ins go by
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
        return arrow_fields(self.schema)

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
        return Dealer(self.schema, self.sampler, self.shapes, self.tiles, self.source_rows)

    def plan(
        self, rows: int | None = None, seed: int = 0, *, at: Any = None, where: Any = None, mix: Any = None
    ) -> Plan:
        """The same arguments as `sample` takes."""
        keys = [key for key, value in (("at", at), ("where", where), ("mix", mix or None)) if value is not None]
        if at is not None:
            from synth_assets.model.steering.filling import plan_features

            if len(keys) > 1:
                raise InputError(f"at cannot go with {keys[1]}. Give the features the columns that they should have.")
            return plan_features(self._dealer, rows, seed, self.fingerprint, at)
        rows = self.source_rows if rows is None else rows
        if keys:
            from synth_assets.model.steering.strata import plan_strata

            return plan_strata(self._dealer, rows, seed, self.fingerprint, where, mix)
        return self._dealer.plan(rows, seed, self.fingerprint)

    def _drawer(self, plan: Plan) -> Dealer | Sifter:
        if not plan.strata:
            return self._dealer
        from synth_assets.model.steering.strata import Sifter

        return Sifter(self._dealer, plan.strata)

    def _filler(self, plan: Plan) -> Filler | None:
        if not plan.features:
            return None
        from synth_assets.model.steering.filling import Filler

        return Filler(self._dealer, plan, plan.features)

    def _decode(self, values: Values, row_numbers: np.ndarray, *, geometry: bool, each: Each = map) -> pa.Table:
        sites = self._dealer.sites
        arrays = decode(self.schema, values, row_numbers, site_keys=sites.keys if sites else (), each=each)
        shapes = {self.schema.geometry: geometry_of(values)} if self.schema.location and geometry else {}
        return pa.table(arrays | shapes)

    def batches(self, plan: Plan, tile: Tile) -> Iterator[pa.Table]:
        """A tile's rows, a bounded number at a time, with the columns of `plan.layout`."""
        drawer, filler = self._drawer(plan), self._filler(plan)

        def drawn(span: Span) -> pa.Table:
            return self._decode(drawer.draw(plan, span), np.arange(span.start, span.stop), geometry=True)

        blocks = map(filler.fill, filler.parts(tile)) if filler else map(drawn, drawer.spans(plan, tile))
        width = len(plan.layout(self.schema).columns) + (SHAPE_VALUES if self.shapes else 3)
        while batch := list(islice(blocks, max(BATCH_VALUES // self._dealer.block_rows // width, 1))):
            yield pa.concat_tables(batch)

    def _rows(self, plan: Plan, *, geometry: bool) -> pa.Table:
        """The plan's rows: in the order of `at`, or else in a seeded shuffled one."""
        if not plan.rows:
            return arrow_fields(plan.layout(self.schema)).empty_table()
        if filler := self._filler(plan):
            with ThreadPoolExecutor(cpu_count()) as pool:
                return pa.concat_tables(pool.map(filler.fill, chain.from_iterable(map(filler.parts, plan.tiles))))
        types = dict.fromkeys([*variable_of(self.schema).values(), *([X, Y] if self.schema.location else [])], "f8")
        types |= ({SITE: "i8"} if self.schema.site else {}) | ({WKB: "O"} if self.shapes else {})
        drawer, values = self._drawer(plan), {name: np.empty(plan.rows, dtype) for name, dtype in types.items()}
        spans = [span for tile in plan.tiles for span in drawer.spans(plan, tile)]
        key = new_key(plan.rng())
        if any(column.role in ("identifier", "name") for column in self.schema.columns):
            values[NUMBER] = np.empty(plan.rows, np.int64)

        def fill(span: Span) -> None:
            drawn = drawer.draw(plan, span) | {NUMBER: np.arange(span.start, span.stop)}
            within = permutation(span.stop - span.start, key ^ np.uint64(span.stop))
            for name, column in values.items():
                np.asarray(drawn[name], column.dtype).take(within, out=column[span.start : span.stop], mode="clip")

        with ThreadPoolExecutor(workers := cpu_count() or 1) as pool:
            riffled = pool.submit(riffle, np.array([span.start for span in spans]), plan.rows, key)
            list(pool.map(fill, spans))
            order, names = riffled.result(), list(values)
            list(pool.map(lambda k: reorder(values, names[k::workers], order), range(workers)))
            return self._decode(values, values.get(NUMBER, order), geometry=geometry, each=pool.map)

    def table(self, rows: int | None = None, seed: int = 0) -> Table:
        plan = self.plan(rows, seed)
        return Table(self._rows(plan, geometry=True), self.schema, plan.rows)

    def sample(
        self,
        rows: int | None = None,
        seed: int = 0,
        *,
        geometry: bool = True,
        at: Any = None,
        where: str | None = None,
        mix: Mapping[str, Mapping[Any, float]] | None = None,
    ) -> pd.DataFrame:
        """The rows that the pipeline writes for this seed, shuffled. By default, as many as the source has.

        `where` is a condition that every row meets, and `mix` the shares of a category's levels. `at` is a frame or a
        file of features, which come back in their order with the columns that they lack.
        """
        plan, location = self.plan(rows, seed, at=at, where=where, mix=mix), self.schema.location
        for note in plan.notes:
            warnings.warn(note, stacklevel=2)
        if plan.features:
            from synth_assets.model.steering.frames import as_frame

            return as_frame(self._rows(plan, geometry=True), plan.layout(self.schema), at, geometry=geometry)
        needs_wkb = geometry and location is not None and (location.x is None or self.shapes is not None)
        return to_frame(self._rows(plan, geometry=needs_wkb), self.schema, geometry=geometry, take_over=True)


def load(folder: Path | str) -> Model:
    """A saved model. Loading runs no code from the folder."""
    return storage.load(Path(folder), Model)
