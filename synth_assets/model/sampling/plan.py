"""A request for rows, shared out among tiles, and the random streams that it is drawn from."""

from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256
from typing import TYPE_CHECKING

import numpy as np

from synth_assets.errors import InputError
from synth_assets.space.tiling import tile_grid, tile_keys
from synth_assets.tables.schema import Schema

if TYPE_CHECKING:
    from synth_assets.model.steering.features import Features
    from synth_assets.model.steering.strata import Stratum

SAMPLER_VERSION = 1  # raise it with any change that makes a stored model give other rows
MAX_ROWS = 10**12


@dataclass(frozen=True)
class Tile:
    key: str
    column: int
    row: int
    first_row: int  # among all of the plan's
    rows: int


@dataclass(frozen=True)
class Plan:
    rows: int
    seed: int
    fingerprint: str
    stream: int  # a hash of the seed, the model and the sampler's version
    tiles: tuple[Tile, ...]
    strata: tuple[Stratum, ...] = ()  # under `where` or `mix`
    features: Features | None = None  # under `at`
    notes: tuple[str, ...] = ()  # for the user

    def layout(self, schema: Schema) -> Schema:
        """Of the rows that are drawn: the model's `schema`, unless `at` adds columns or a geometry of its own."""
        return (self.features and self.features.layout) or schema

    def rng(self, *path: int) -> np.random.Generator:
        """The stream of a block, by its tile's column and row and its own number; with no path, the plan's own."""
        return np.random.default_rng(np.random.SeedSequence(self.stream, spawn_key=path))

    @property
    def field_key(self) -> np.uint64:
        return np.uint64(self.stream % 2**64)

    @property
    def offset(self) -> float:
        return _offset(self.stream)


def make_plan(
    rows: int,
    seed: int,
    model: str,
    tile_shares: np.ndarray,
    align: Callable[[np.ndarray], np.ndarray] = np.asarray,
    *,
    steering: str = "",
) -> Plan:
    """`model` is its fingerprint, and `tile_shares` the cumulative share of the rows at the end of each tile.

    `align` moves each tile's end back to a row at which one may start. `steering` tells steered plans apart. It
    leaves the stream alone, so that they share the unsteered plan's neighbourhood field.
    """
    rows, seed = _whole("rows", rows, MAX_ROWS), _whole("seed", seed, 2**128)
    stream = int(sha256(f"{SAMPLER_VERSION} {model} {seed}".encode()).hexdigest()[:32], 16)
    ends = align(np.ceil(tile_shares * rows - _offset(stream)).clip(0, rows).astype(np.int64)).tolist()
    ends[-1] = rows
    tiles = tuple(
        Tile(key, column, row, start, end - start)
        for key, (column, row), start, end in zip(
            tile_keys(len(ends)), tile_grid(len(ends)), [0, *ends], ends, strict=False
        )
    )
    return Plan(rows, seed, sha256(f"{stream} {rows} {steering}".encode()).hexdigest()[:16], stream, tiles)


def even_shares(rows: int, tiles: int, fewest: int) -> np.ndarray:
    """`tile_shares` for as many equal tiles as can have `fewest` rows each. The others stay empty."""
    used = np.clip(_whole("rows", rows, MAX_ROWS) // fewest, 1, tiles)
    return np.minimum(np.arange(1, tiles + 1) / used, 1)


def _whole(name: str, value: int, high: int) -> int:
    is_number = isinstance(value, int | np.integer | float) and not isinstance(value, bool)
    if not is_number or not 0 <= value <= high or value % 1:
        raise InputError(f"{name} should be a whole number from 0 to {high:.0e}, not {value!r}.")
    return int(value)


def _offset(stream: int) -> float:
    return (stream >> 64) / 2**64
