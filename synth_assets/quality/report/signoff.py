"""The sign-off sheet: what became of each column, and which real strings are published."""

from dataclasses import dataclass
from pathlib import Path

from synth_assets.tables.schema import OTHER, Table

LISTED_STRINGS = 200  # per column; level_summary has them all
TREATMENTS = {
    "measure": "Drawn between its protected ends",
    "category": "Drawn from its common levels",
    "code": "Drawn from its common levels",
    "coordinate": "Drawn within cells of many real sites",
    "identifier": "Replaced with fresh identifiers",
    "name": "Withheld: holds placeholders",
    "text": "Withheld: holds placeholders",
    "empty": "Left empty",
}


@dataclass(frozen=True)
class Entry:
    role: str
    reason: str
    treatment: str
    pooling: str
    verbatim: int  # real levels that appear as they are
    listed: tuple[str, ...]


def sign_off(real: Table, *, ours: bool) -> dict[Entry, list[str]]:
    """With the columns that each entry describes. Of another generator's output, only what was compared is known."""
    entries: dict[Entry, list[str]] = {}
    for column in real.schema.columns:
        compared = "Compared" if column.is_modelled or column.role == "coordinate" else "Not compared: inspect it"
        rare = len(real.rare_levels.get(column.name, ()))
        fate = f"pooled as {OTHER}" if OTHER in column.levels else "spread over the others"
        pooling = f"{rare:,} rare level{'s' * (rare > 1)} {fate}" if rare else ""
        levels = [str(level) for level in column.levels if level != OTHER]
        treatment = TREATMENTS[column.role] if ours else compared
        entry = Entry(column.role, column.reason, treatment, pooling, len(levels), tuple(levels[:LISTED_STRINGS]))
        entries.setdefault(entry, []).append(column.name)
    return entries


def summary_tables(path: Path) -> list[tuple[str, int, str]]:
    """The name, rows and description of each table in summaries.duckdb."""
    import duckdb

    with duckdb.connect(path, read_only=True) as database:
        query = "select table_name, estimated_size, split_part(comment, chr(10), 1) from duckdb_tables() order by all"
        return database.sql(query).fetchall()
