"""What each asset shows in the UI. All of it comes from summaries that hold no real row."""

import base64
import math
import re
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import dagster as dg

from synth_assets.model.copulas.dependence import Matrix
from synth_assets.quality.report import map_png
from synth_assets.quality.verdict import Gate, Verdict
from synth_assets.tables.schema import Schema

Metadata = dict[str, Any]


def as_markdown(text: str) -> str:
    """The UI renders descriptions, so a column's name must not make a link, an image or a tag there."""
    return re.sub(r"[\\\[\]<*~|]", r"\\\g<0>", text)


def from_summary(summary: Mapping[str, Any]) -> Metadata:
    return {name: _value(value) for name, value in summary.items() if not (isinstance(value, list) and not value)}


def _value(value: Any) -> Any:
    if isinstance(value, Matrix):
        return table(
            [
                {"": name} | {other: round(float(cell), 2) for other, cell in zip(value.names, row, strict=True)}
                for name, row in zip(value.names, value.values, strict=True)
            ]
        )
    return table(value) if isinstance(value, list) else _scalar(value)


def _scalar(value: Any) -> Any:
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _cell(value: Any) -> Any:
    value = _scalar(value)
    return float(f"{value:.6g}") if isinstance(value, float) else value


def table(rows: list[dict[str, Any]]) -> dg.MetadataValue:
    names = list(dict.fromkeys(name for row in rows for name in row))
    records = [dg.TableRecord({name: _cell(row.get(name)) for name in names}) for row in rows]
    return dg.MetadataValue.table(records, dg.TableSchema([dg.TableColumn(name) for name in names]))


def placement_map(placement: Any, schema: Schema) -> Metadata:
    if placement.cells is None or schema.location is None:
        return {}
    png = base64.b64encode(map_png(*placement.centres(), crs=schema.location.crs)).decode()
    return {"map": dg.MetadataValue.md(f"![Density of the protected cells](data:image/png;base64,{png})")}


def columns(schema: Schema, rows: int, upstream: dg.AssetKey, *, builds_geometry: bool = False) -> Metadata:
    """A table's schema, row count and lineage: each column comes from its namesake in `upstream`."""
    listed = [dg.TableColumn(c.name, str(c.type), as_markdown(c.reason), tags={"role": c.role}) for c in schema.columns]
    lineage = {column.name: [dg.TableColumnDep(upstream, column.name)] for column in schema.columns}
    if location := schema.location:
        listed.append(dg.TableColumn(schema.geometry, "WKB", ", ".join(location.geometry_types)))
        parts = [name for name in (location.x, location.y) if name and builds_geometry] or [schema.geometry]
        lineage[schema.geometry] = [dg.TableColumnDep(upstream, name) for name in parts]
    return {
        "dagster/column_schema": dg.TableSchema(listed),
        "dagster/column_lineage": dg.TableColumnLineage(lineage),
        "dagster/row_count": rows,
    }


def sql_model(result: Any) -> Metadata:
    metadata = {
        "dagster/column_schema": dg.TableSchema.from_name_type_dict(result.columns),
        "dagster/row_count": result.rows,
        "seconds": result.seconds,
        "preview": table(result.preview) if result.preview else None,
    }
    return {name: value for name, value in metadata.items() if value is not None}


def verdict_figures(verdict: Verdict) -> Metadata:
    """Numbers, so that Dagster plots them across runs."""
    figures = {name: gate.value for name, gate in verdict.gates.items()}
    figures |= {name: figure.value for name, figure in verdict.measures.items()}
    return {"passed": verdict.passed, "sample_rows": verdict.sample_rows} | {
        name: float(x) for name, x in figures.items()
    }


def gate_figures(gate: Gate) -> Metadata:
    shown = ("title", "subject", "value", "threshold", "halves")
    rows = [{key: asdict(figure)[key] for key in shown} for figure in gate.figures]
    return (
        {figure.measure: float(figure.value) for figure in gate.figures}
        | {"value": float(gate.value), "threshold": float(gate.threshold)}
        | from_summary({"figures": rows})
    )
