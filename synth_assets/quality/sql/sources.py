"""Filling a database with the models' sources, and describing the table to their templates."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from synth_assets.config import Config
from synth_assets.quality.sql.grid import fit_grid
from synth_assets.quality.sql.real import class_column, real_side
from synth_assets.quality.sql.synthetic import create_view, number
from synth_assets.tables.geometry import coordinates
from synth_assets.tables.schema import Schema, Table


@dataclass(frozen=True)
class Field:
    """A column, for templates. `sql` and `number` are safe to write into a query; its name is in real_columns."""

    position: int
    sql: str  # its quoted name in the synthetic rows
    number: str = ""  # of a measure: its value as a double
    centre: float = 0.0  # of a measure: its published real mean


def create_sources(
    connection: duckdb.DuckDBPyConnection, real: Table, files: dict[Path, str], config: Config, real_by: Iterable[str]
) -> dict[str, Any]:
    """Make the schema `sources`. Returns the variables of the templates."""
    schema, min_group = real.schema, config.privacy.min_group
    connection.execute("create schema sources")
    names = create_view(connection, files, schema)
    side = real_side(real, _level_names(connection, schema), min_group)
    grid = fit_grid(*coordinates(real.rows, schema), side.units, min_group) if schema.location else None
    classes = class_column(schema, config)
    columns, pairs = side.columns(), side.pairs()
    tables = {
        "real_columns": columns,
        "real_levels": side.levels(),
        "real_pairs": pairs,
        "real_classes": side.by_label(classes, "class"),
        "real_cells": side.by_cell(grid),
    }
    grouped = {name: f"real_by_{count}" for count, name in enumerate(dict.fromkeys(real_by))}
    tables |= {table: side.by_label(schema[name], "level") for name, table in grouped.items()}
    for name, table in tables.items():
        connection.from_arrow(table).create(f"sources.{name}")

    centres = dict(zip(columns["position"].to_pylist(), columns["mean"].fill_null(0).to_pylist(), strict=True))
    measures, labels = [], {}
    for position, column in enumerate(schema.columns, 1):
        if column.is_label:
            labels[column.name] = Field(position, names[column.name])
        elif column.is_modelled:
            name = names[column.name]
            measures.append(Field(position, name, number(connection, column, name), centres[position]))
    return {
        "measures": measures,
        "labels": list(labels.values()),
        "pairs": list(zip(pairs["position_a"].to_pylist(), pairs["position_b"].to_pylist(), strict=True)),
        "class_column": classes and labels[classes.name],
        "grid": grid,
        "min_group": min_group,
        "real_by": lambda name: f"sources.{grouped[name]}",
    }


def _level_names(connection: duckdb.DuckDBPyConnection, schema: Schema) -> dict[int, list[str]]:
    """Each label's levels as DuckDB spells them, so that they join with the synthetic ones whatever their type."""
    levels = {
        position: pa.array([column.levels], pa.list_(getattr(column.type, "value_type", column.type)))
        for position, column in enumerate(schema.columns, 1)
        if column.is_label
    }
    if not levels:
        return {}
    lists = pa.table(list(levels.values()), names=[f"c{position}" for position in levels])
    return dict(zip(levels, connection.from_arrow(lists).project("columns(*)::varchar[]").fetchall()[0], strict=True))
