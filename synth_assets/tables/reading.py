"""Opening any source as a stream of Arrow tables."""

import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from synth_assets.config import Config
from synth_assets.errors import InputError
from synth_assets.tables.files import BESIDE_DATA, format_of, is_hidden, parts
from synth_assets.tables.formats import arrow
from synth_assets.tables.formats.source import Source, choose_layer
from synth_assets.tables.spelling.numerals import read_plain
from synth_assets.tables.spelling.parsing import has_leading_zeros

if TYPE_CHECKING:
    import pandas as pd

type Readable = Path | str | pd.DataFrame | pa.Table

MAX_COLUMNS = 2_000  # the correlation matrix, and the pairs that gates compare, grow with their square
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
UNREADABLE = (OSError, pa.ArrowException, zipfile.BadZipFile, EOFError)


def open_source(source: Readable, config: Config) -> Source:
    if isinstance(source, str | Path):
        opened = _open_parts(Path(source).expanduser(), config)
    elif isinstance(source, pa.Table):
        opened = arrow.open_arrow(source)
    elif hasattr(source, "items") and hasattr(source, "columns"):
        opened = arrow.open_frame(source)
    elif hasattr(source, "__arrow_c_stream__") and hasattr(source, "columns"):  # Polars, a DuckDB relation
        opened = arrow.open_arrow(pa.table(source))
    else:
        raise InputError(f"A source is a path, a pandas frame or an Arrow table, not {type(source).__name__}.")
    return replace(opened, batches=map(_checked, opened.batches))


def _checked(batch: pa.Table) -> pa.Table:
    if batch.num_columns > MAX_COLUMNS:
        raise InputError(f"The table has {batch.num_columns:,} columns, and the limit is {MAX_COLUMNS:,}.")
    for name, count in Counter(batch.column_names).items():
        if count > 1:
            raise InputError(f'The table has {count} columns named "{name}". Rename or remove all but one.')
    return batch


def _open_parts(source: Path, config: Config) -> Source:
    paths = parts(source)
    first = _open_file(paths[0], config)
    keys = _partition_keys(paths, source, first.untyped)

    def batches() -> Iterator[pa.Table]:
        schema = None
        for place, path in enumerate(paths):
            part = first if place == 0 else _open_file(path, config)
            if part.crs != first.crs:
                raise InputError(f"{path} is in another CRS than {paths[0].name}.")
            try:
                for batch in part.batches:
                    for name in [name for name in keys if name not in batch.column_names]:
                        batch = batch.append_column(name, pa.repeat(keys[name][place], batch.num_rows))
                    schema = batch.schema if place == 0 else _unified(schema, batch.schema, path)
                    yield batch if place == 0 else batch.select(schema.names)
            except UNREADABLE as error:
                raise _unreadable(path, error) from None
            first.notes.extend([note for note in part.notes if note not in first.notes])

    return replace(first, batches=batches())


def _unified(earlier: pa.Schema, schema: pa.Schema, path: Path) -> pa.Schema:
    odd = sorted(set(earlier.names) ^ set(schema.names))
    if odd:
        raise InputError(f"{path} and the parts before it differ in their columns: {', '.join(odd)}.")
    try:
        return pa.unify_schemas([earlier, schema], promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(f"{path} and the parts before it differ in a column's type. {error}.") from None


def _partition_keys(paths: list[Path], source: Path, untyped: bool) -> dict[str, pa.Array]:
    """Folders named `key=value`, as Hive and Spark write them, hold a column of the table: its value for each part."""
    folders = [[part for part in path.parent.parts if "=" in part and part not in source.parts] for path in paths]
    keys = [dict(unquote(folder).split("=", 1) for folder in found) for found in folders]
    columns = {}
    for name in keys[0]:
        text = pa.array([key.get(name, HIVE_NULL) for key in keys])
        text = pc.if_else(pc.equal(text, HIVE_NULL), None, text)
        numbers = None if untyped or has_leading_zeros(text) else read_plain(text)
        columns[name] = text if numbers is None else numbers
    return columns


def _open_file(path: Path, config: Config) -> Source:
    try:
        member = _member(path, config) if format_of(path) == "archive" else None
        match format_of(PurePosixPath(member) if member else path):
            case "parquet":
                return arrow.open_parquet(path, config)
            case "database":
                return arrow.open_database(path, config)
            case "delimited":
                from synth_assets.tables.formats.delimited import open_delimited

                return open_delimited(path, config, member)
            case "spreadsheet":
                from synth_assets.tables.formats.spreadsheet import open_spreadsheet

                return open_spreadsheet(path, config)
            case _:
                from synth_assets.tables.formats.layers import open_layer

                return open_layer(path, config, member)
    except UNREADABLE as error:
        raise _unreadable(path, error) from None


def _member(path: Path, config: Config) -> str:
    """The layer or CSV file in a zip archive."""
    with zipfile.ZipFile(path) as archive:
        members = [member for member in map(PurePosixPath, archive.namelist()) if not is_hidden(member)]
    tables = [member for member in members if format_of(member) in ("layer", "delimited")]
    tables = [member for member in tables if member.suffix.lower() not in BESIDE_DATA] or tables
    by_name = {str(member.with_suffix("")): str(member) for member in tables}
    return by_name[choose_layer(list(by_name), config.layer if len(by_name) > 1 else None, str(path), "layer")]


def _unreadable(path: Path, error: Exception) -> InputError:
    return InputError(f'Cannot read {path}: "{str(error).partition(chr(10))[0]}"')
