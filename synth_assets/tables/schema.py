"""What a table's columns are and what each is for. A schema is stored with the model, so it holds nothing private."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pyarrow as pa

from synth_assets.errors import InputError, suggestion

Role = Literal["measure", "category", "code", "coordinate", "identifier", "name", "text", "empty"]
Kind = Literal["float", "integer", "boolean", "string", "date", "timestamp", "time"]
Level = str | int | float | bool

OTHER = "(other)"  # the level that stands for all rare ones
TEMPORAL: tuple[Kind, ...] = ("date", "timestamp", "time")


@dataclass(frozen=True)
class Column:
    name: str
    role: Role
    kind: Kind  # what the values mean: 141013 stored as an integer can be a date
    type: pa.DataType  # how they are stored, in the source and in the output
    reason: str = ""  # why it has its role, in words that quote no value
    decimals: int | None = None  # encoded values are whole at this many decimals; None if they use all of a float
    levels: tuple[Level, ...] = ()  # of a category or code, after pooling
    format: str | None = None  # of dates and times that are stored as text or integers, as strftime spells it
    grain: tuple[int, str] | None = None  # times fall on multiples of it, such as (15, "minute") or (1, "month")
    origin: int = 0  # a round number: the first fresh identifier, or the zero of integers that a float cannot hold
    prefix: str = ""  # of fresh identifiers and names that are text
    dtype: str | None = None  # in pandas, where `type` does not settle it

    @property
    def is_label(self) -> bool:
        return self.role in ("category", "code")

    @property
    def is_withheld(self) -> bool:
        return self.role in ("name", "text")

    @property
    def is_modelled(self) -> bool:
        return self.role == "measure" or self.is_label


@dataclass(frozen=True)
class Location:
    """Where rows lie. Without `x` and `y`, the geometry column alone says so."""

    crs: str | None  # anything that pyproj reads; None for geometry in unknown planar units
    x: str | None = None
    y: str | None = None
    geometry_types: tuple[str, ...] = ("Point",)  # GeoParquet's names
    decimals: int | None = None  # of the coordinates


@dataclass(frozen=True)
class Copy:
    """A coordinate column that restates the location, as a polynomial of it."""

    name: str
    centre: tuple[float, float]
    scale: float
    weights: tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]  # in the source's order, without the geometry
    location: Location | None = None
    geometry: str = "geometry"  # the name of the WKB column, which follows the others
    destination: Location | None = None
    site: str | None = None
    time: str | None = None
    unit: str | None = None  # the column whose values privacy thresholds count; None for rows
    repeats: bool = False  # most rows stand several times, as after a join, and a row with its copies is one unit
    copies: tuple[Copy, ...] = ()
    decimal: str | None = None  # how the source writes numbers and dates, for reading others like it
    day_first: bool | None = None

    def __getitem__(self, name: str) -> Column:
        for column in self.columns:
            if column.name == name:
                return column
        raise InputError(f'The table has no column "{name}".{suggestion(name, (c.name for c in self.columns))}')


@dataclass(frozen=True)
class Table:
    """Rows with their schema. `rows` has the geometry column only if the source had one."""

    rows: pa.Table
    schema: Schema
    source_rows: int  # more than len(rows) when a large source was sampled
    notes: tuple[str, ...] = ()  # what the user should know about the reading, in words that quote no value
    rare_levels: dict[str, tuple[Level, ...]] = field(default_factory=dict)  # pooled away, and as private as the rows

    def __len__(self) -> int:
        return self.rows.num_rows

    def take(self, indices: np.ndarray) -> Table:
        return replace(self, rows=self.rows.take(indices), source_rows=len(indices))


def arrow_fields(schema: Schema) -> pa.Schema:
    geometry = [(schema.geometry, pa.binary())] if schema.location else []
    return pa.schema([*((column.name, column.type) for column in schema.columns), *geometry])


def is_text(stored: pa.DataType) -> bool:
    return bool(pa.types.is_string(stored) or pa.types.is_large_string(stored))


def plain(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The same values in one piece, with no dictionary encoding."""
    if pa.types.is_dictionary(array.type):
        array = array.cast(array.type.value_type)
    if isinstance(array, pa.ChunkedArray):
        return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    return array
