"""`at`: the user's own features, read as a stream. One pass counts them and settles the types of their columns."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from synth_assets.config import Config
from synth_assets.errors import InputError
from synth_assets.space.placement import Cells
from synth_assets.tables.conforming import conform_batch
from synth_assets.tables.encoding import encode_column
from synth_assets.tables.files import source_files
from synth_assets.tables.formats.source import BATCH_ROWS, Source
from synth_assets.tables.geometry import as_points, centroids, coordinates
from synth_assets.tables.inference.kinds import kind_of
from synth_assets.tables.reading import open_source
from synth_assets.tables.schema import Column, Schema, is_text, plain
from synth_assets.tables.spelling.numerals import read_plain
from synth_assets.tables.spelling.parsing import has_leading_zeros, tidy

FAR = 3.0  # in widths of the nearest cell, or of a typical one if that is larger
NOTES = {
    "far": "{:,} of {:,} features lie far from any of the source's. They get the attributes of the nearest part of it.",
    "nowhere": "{:,} of {:,} features have no location, so their attributes follow none.",
}


@dataclass(frozen=True)
class Batch:
    own: pa.Table  # the user's columns, typed as the model's where it has them, and their geometry as it came
    points: tuple[np.ndarray, np.ndarray] | None  # in the model's coordinates
    shapes: pa.Array | None  # likewise


@dataclass(frozen=True)
class Features:
    source: Path | Source  # a file, or a table in memory
    rows: int = 0
    digest: str = ""
    layout: Schema | None = None  # of the output: the model's columns, the user's others, and the user's geometry
    notes: tuple[str, ...] = ()

    def open(self) -> Source:
        return open_source(self.source, Config()) if isinstance(self.source, Path) else self.source


def cut(opened: Source, start: int, stop: float, size: int) -> Iterator[pa.Table]:
    """The rows from `start` to `stop`, `size` at a time, whatever the batches that their format gives."""
    held, seen = None, 0
    for batch in opened.batches:
        part = batch.slice(max(start - seen, 0), int(np.clip(stop - max(seen, start), 0, len(batch))))
        held = pa.concat_tables([held, part], promote_options="permissive") if held else part
        while len(held) >= size:
            yield held.slice(0, size)
            held = held.slice(size)
        if (seen := seen + len(batch)) >= stop:
            break
    if held is not None and (len(held) or not seen):
        yield held


def read_batch(raw: pa.Table, opened: Source, schema: Schema, cells: Cells | None) -> Batch:
    typed, location = conform_batch(raw, opened, schema, partial=True), schema.location
    known = {column.name for column in schema.columns}
    own = {
        name: typed[name] if name in known else raw[name]
        for name in raw.column_names
        if location is None or name not in (opened.geometry, schema.geometry)
    }
    if location is None or cells is None:
        return Batch(pa.table(own), None, None)
    shapes = plain(typed[schema.geometry]) if schema.geometry in typed.column_names else None
    if shapes is None and not {location.x, location.y} <= own.keys():
        named = f', or the columns "{location.x}" and "{location.y}"' if location.x else ""
        raise InputError(f"at: the features have no location. Give them a geometry{named}.")
    # Beside a geometry, columns with the names of the model's coordinates may be in another CRS.
    x, y = centroids(shapes) if shapes is not None and location.x in own else coordinates(typed, schema)
    x, y = (np.where(np.isfinite(x + y), axis, np.nan) for axis in (x, y))
    if shapes is not None:
        own[schema.geometry] = raw[opened.geometry].cast(pa.binary()) if opened.geometry else shapes
    x[np.isfinite(x)] = cells.ground.wrap(x[np.isfinite(x)])
    return Batch(pa.table(own), (x, y), shapes)


def survey(at: Any, schema: Schema, cells: Cells | None) -> Features:
    """`at` is a path, a frame, an Arrow table, or a series of geometries."""
    features = Features(Path(at).expanduser().absolute() if isinstance(at, str | Path) else _in_memory(at))
    opened, rows, counts, all_points = features.open(), 0, Counter[str](), True
    types: dict[str, set[pa.DataType]] = {}
    known = {column.name: column for column in schema.columns}
    for raw in cut(opened, 0, np.inf, BATCH_ROWS):
        batch, rows = read_batch(raw, opened, schema, cells), rows + len(raw)
        for name, array in zip(batch.own.column_names, batch.own.columns, strict=True):
            is_spelled = opened.untyped and name not in known and is_text(array.type)
            types.setdefault(name, set()).add(_spelled_type(plain(array)) if is_spelled else array.type)
            if name in known and known[name].is_label:
                counts[f"level {name}"] += int((encode_column(array, known[name]) == -1).sum())
        if batch.points and cells:
            counts.update(_misplaced(cells, *batch.points))
        all_points = all_points and (batch.shapes is None or as_points(batch.shapes) is not None)
    if schema.location is None and not any(column.is_modelled and column.name in types for column in schema.columns):
        raise InputError("at: the model has no location, and the table has none of its columns to go by.")
    layout = _layout(schema, {name: _common(found) for name, found in types.items()})
    if schema.location:
        crs = opened.crs if opened.geometry and opened.crs else schema.location.crs
        layout = replace(layout, location=replace(schema.location, crs=crs, geometry_types=("Point",) * all_points))
    return replace(features, rows=rows, digest=_digest(features.source), layout=layout, notes=_notes(counts, rows))


def _in_memory(at: Any) -> Source:
    if hasattr(at, "geom_type") and hasattr(at, "to_frame"):
        at = at.to_frame("geometry")
    if not hasattr(at, "columns"):
        raise InputError(f"at should be a path, a frame or a GeoSeries, not {type(at).__name__}.")
    opened = open_source(at, Config())
    return replace(opened, batches=list(opened.batches))


def find_piles(cells: Cells, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The cell of each point that is one of the source's placeholders, such as 0,0; -1 for the others."""
    cell = np.full(len(x), -1, np.int32)
    for pile in np.flatnonzero(~cells.on_map):
        cell[(cells.ground.unwrap(x) == cells.centres[pile, 0]) & (y == cells.centres[pile, 1])] = pile
    return cell


def _misplaced(cells: Cells, x: np.ndarray, y: np.ndarray) -> dict[str, int]:
    located, radii = np.isfinite(x) & (find_piles(cells, x, y) < 0), cells.radii[cells.on_map]
    limits = FAR * cells.resolution * np.maximum(radii / np.median(radii), 1)
    distance, nearest = cells.index.query(
        cells.ground.metres(x[located], y[located]), distance_upper_bound=limits.max()
    )
    return {"far": int((distance > limits.take(nearest, mode="clip")).sum()), "nowhere": int((~located).sum())}


def _notes(counts: Counter[str], rows: int) -> tuple[str, ...]:
    notes = [text.format(counts[key], rows) for key, text in NOTES.items() if counts[key]]
    if counts["far"] > rows / 2:
        notes[0] += " Check their CRS, and that x and y are not swapped."
    unknown = {key.removeprefix("level "): count for key, count in counts.items() if count and key not in NOTES}
    kept = "They keep it, but their attributes cannot follow it."
    return (
        *notes,
        *(f"{n:,} features have a level of {name} that the model lacks. {kept}" for name, n in unknown.items()),
    )


def _spelled_type(text: pa.Array) -> pa.DataType:
    """A column of a file with no types holds numbers if nothing is lost by reading it so."""
    numbers = None if has_leading_zeros(text := tidy(text)) else read_plain(text)
    return pa.string() if numbers is None else numbers.type


def _common(types: set[pa.DataType]) -> pa.DataType:
    try:
        return pa.unify_schemas([pa.schema([("", own)]) for own in types], promote_options="permissive")[0].type
    except pa.ArrowException:
        return pa.string()


def _layout(schema: Schema, types: dict[str, pa.DataType]) -> Schema:
    known = {column.name for column in schema.columns} | ({schema.geometry} if schema.location else set())
    others = (Column(name, "text", kind_of(own), own) for name, own in types.items() if name not in known)
    columns = (
        column
        if types.get(column.name, column.type) == column.type
        else replace(column, type=types[column.name], dtype=None)
        for column in schema.columns
    )
    return replace(schema, columns=(*columns, *others))


def _digest(source: Path | Source) -> str:
    digest = hashlib.sha256()
    if isinstance(source, Path):
        for path in source_files(source):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    else:
        for table in source.batches:
            with pa.ipc.new_stream(sink := pa.BufferOutputStream(), table.schema) as writer:
                writer.write_table(table)
            digest.update(sink.getvalue())
    return digest.hexdigest()
