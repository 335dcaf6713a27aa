"""A draw under `at`: the user's features, block by block and in their order, with the attributes that they lack."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from synth_assets.errors import InputError
from synth_assets.model.kinds.trips import Trips
from synth_assets.model.marginals.variables import HIDDEN
from synth_assets.model.rules.formulas import rounded
from synth_assets.model.sampling.block import Block
from synth_assets.model.sampling.dealing import BLOCK_ROWS, Dealer, Span
from synth_assets.model.sampling.decoding import Values, decode
from synth_assets.model.sampling.plan import Plan, Tile, even_shares, make_plan
from synth_assets.model.sampling.setting import X, Y
from synth_assets.model.steering.features import Batch, Features, cut, find_piles, read_batch, survey
from synth_assets.model.steering.given import Conditioner
from synth_assets.space.placement import Cells
from synth_assets.tables.encoding import encode
from synth_assets.tables.formats.source import Source
from synth_assets.tables.geometry import as_points, coordinates, point_wkb, shapes
from synth_assets.tables.schema import OTHER, arrow_fields, is_text, plain
from synth_assets.tables.spelling.parsing import tidy

# Most formats can be read only from the start, so each tile reads past the features of those before it.
MOST_TILES = 8
FEWEST_ROWS = 2**17  # in a tile


def plan_features(dealer: Dealer, rows: int | None, seed: int, model: str, at: Any) -> Plan:
    if dealer.sites:
        raise InputError(
            "at gives each feature one row, and a model of sensors draws a series for each site. "
            "Fit it with site: none to draw lone readings, or ask for a region with where."
        )
    features = survey(at, dealer.schema, dealer.cells)
    if rows is not None and rows != features.rows:
        raise InputError(
            f"at has {features.rows:,} features and each gets one row, but rows is {rows}. "
            "Leave out rows, or use --set rows=null."
        )
    shares = even_shares(features.rows, dealer.tiles, max(FEWEST_ROWS, features.rows // MOST_TILES))
    plan = make_plan(features.rows, seed, model, shares, steering=features.digest)
    return replace(plan, features=features, notes=features.notes)


@dataclass(frozen=True)
class Part:
    """A block of the features, as it was read."""

    span: Span
    raw: pa.Table
    opened: Source


@dataclass(frozen=True)
class Filler:
    dealer: Dealer
    plan: Plan
    features: Features

    def parts(self, tile: Tile) -> Iterator[Part]:
        if not tile.rows:
            return
        opened, start, stop = self.features.open(), tile.first_row, tile.first_row + tile.rows
        for number, raw in enumerate(cut(opened, start, stop, BLOCK_ROWS)):
            yield Part(Span(tile, number, start, start + len(raw)), raw, opened)
            start += len(raw)
        if start < stop:
            raise InputError(f"{self.features.source} changed while it was being read. Run again once it is whole.")

    def fill(self, part: Part) -> pa.Table:
        dealer, span, layout = self.dealer, part.span, self.plan.layout(self.dealer.schema)
        batch = read_batch(part.raw, part.opened, dealer.schema, dealer.cells)
        rng = self.plan.rng(span.tile.column, span.tile.row, span.number)
        given = self._given(batch)
        values = Conditioner(dealer.sampler, frozenset(given)).draw(self._start(batch, len(part.raw), rng), given, rng)
        if dealer.cells:
            values |= {axis: rounded(values[axis], n) for axis, n in zip((X, Y), dealer.cells.decimals, strict=True)}
        own = {name: plain(batch.own[name]) for name in batch.own.column_names}
        arrays = decode(dealer.schema, values, np.arange(span.start, span.stop), without=own)
        arrays |= {column.name: _as(own[column.name], column.type) for column in layout.columns if column.name in own}
        if batch.points:
            arrays[layout.geometry] = own[layout.geometry] if layout.geometry in own else point_wkb(*batch.points)
        return pa.table(arrays).select(arrow_fields(layout).names)

    def _start(self, batch: Batch, rows: int, rng: np.random.Generator) -> Block:
        sampler, cells, destination = self.dealer.sampler, self.dealer.cells, self.dealer.schema.destination
        cell = _locate(cells, *batch.points) if cells and batch.points else np.zeros(rows, np.int32)
        block = sampler.start(cell, rng, self.dealer.field_key(self.plan.field_key), batch.points)
        has_ends = destination is not None and {destination.x, destination.y} <= set(batch.own.column_names)
        if has_ends and batch.points and sampler.setting and isinstance(trips := sampler.setting.kind, Trips):
            ends = coordinates(batch.own, self.dealer.schema, destination)
            sampler.setting.place(
                block, *batch.points, trips.describe(*batch.points, _locate(trips.cells, *ends), *ends)
            )
        return block

    def _given(self, batch: Batch) -> Values:
        """The model's variables that the features settle: their columns, and the size of their shapes."""
        schema, style = self.dealer.schema, self.dealer.shapes
        given = {name: values.copy() for name, values in encode(batch.own, schema).items() if schema[name].is_modelled}
        for name, values in given.items():
            if OTHER in schema[name].levels:
                values[values == -1] = schema[name].levels.index(OTHER)
        if style and batch.shapes is not None and as_points(batch.shapes) is None:
            from synth_assets.space.shapes.measures import measure
            from synth_assets.space.shapes.style import SIZE

            size = measure(shapes(batch.shapes), style.style.dimension, style.style.ground).size
            name, drawn = style.size_column or HIDDEN + SIZE, {s.variable.name: s for s in self.dealer.sampler.steps}
            if name in drawn and np.isfinite(size).any():
                given.setdefault(name, rounded(size / style.size_unit, drawn[name].variable.decimals))
        return given


def _locate(cells: Cells, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    pile = find_piles(cells, x, y)
    return np.where(pile >= 0, pile, cells.locate(x, y))


def _as(array: pa.Array, stored: pa.DataType) -> pa.Array:
    if pa.types.is_dictionary(stored):
        return array.cast(stored.value_type).dictionary_encode().cast(stored)
    return (tidy(array) if is_text(array.type) and not is_text(stored) else array).cast(stored)
