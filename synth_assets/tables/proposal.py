"""A config for a new source, which says what was inferred and why, and marks what could not be."""

import json
import re
from pathlib import Path
from typing import Any

from synth_assets.config import make_config
from synth_assets.errors import OpenQuestion
from synth_assets.tables.ingest import ingest
from synth_assets.tables.schema import Location, Role, Table

OVERRIDES: dict[Role, str] = {"identifier": "id", "name": "withhold", "text": "withhold", "empty": "measure"}


def propose_config(source: Path) -> str:
    """YAML in which only `source` is set, so that it runs as the bare file would. The rest is there to uncomment."""
    table, questions = read_despite_questions(source)
    schema = table.schema
    lines = [f"source: {_scalar(str(source))}"]
    for question in questions:
        lines += ["", _comment(f"OPEN QUESTION: {question}"), f"# {question.answer}"]
    lines += ["", f"# {table.source_rows:,} rows. What follows was inferred: to change a line, uncomment it."]
    lines += map(_comment, table.notes)
    asked = {key for question in questions for key in question.meanwhile}
    settings = {
        "location": _location(schema.location) if schema.location else "none",
        "destination": schema.destination and _location(schema.destination),
        "site": schema.site and _scalar(schema.site),
        "time": schema.time and _scalar(schema.time),
        "privacy": f"{{unit: {_scalar(schema.unit or 'none')}}}",
    }
    lines += ["", *(f"# {key}: {value}" for key, value in settings.items() if value and key not in asked)]
    columns = [column for column in schema.columns if column.role != "coordinate"]
    entries = [f"{_scalar(column.name)}: {OVERRIDES.get(column.role, column.role)}" for column in columns]
    width = min(max(map(len, entries), default=0), 48)
    lines += ["", "columns:  # measure, category, code, id, withhold or drop"]
    lines += [f"  # {entry:{width}}  # {column.reason}" for entry, column in zip(entries, columns, strict=True)]
    return "\n".join(lines) + "\n"


def read_despite_questions(source: Path) -> tuple[Table, list[OpenQuestion]]:
    """The table, read with a provisional answer to each open question."""
    keys: dict[str, Any] = {}
    questions: list[OpenQuestion] = []
    while True:
        try:
            return ingest(source, make_config(keys)), questions
        except OpenQuestion as question:
            if keys | question.meanwhile == keys:
                raise
            keys |= question.meanwhile
            questions.append(question)


def _location(location: Location) -> str:
    crs = location.crs or "none"
    parts = {"x": location.x, "y": location.y, "crs": crs if len(crs) < 40 else None}  # longer ones are the file's own
    return "{" + ", ".join(f"{key}: {_scalar(value)}" for key, value in parts.items() if value) + "}"


def _scalar(text: str) -> str:
    is_plain = re.fullmatch(r"[^\W\d][\w./-]*", text) and text.lower() not in ("true", "false", "null")
    return text if is_plain else json.dumps(text, ensure_ascii=not text.isprintable())


def _comment(text: str) -> str:
    return "# " + "".join(letter if letter.isprintable() else " " for letter in text)
