"""The verdict as it is handed over, by a run or by `check`: gates.json, summaries.duckdb and report.html."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from synth_assets.config import Config
from synth_assets.quality.report import write_report
from synth_assets.quality.verdict import Gate, Verdict
from synth_assets.tables.schema import Table

if TYPE_CHECKING:
    from synth_assets.model.model import Model

GATES, SUMMARIES, REPORT = "gates.json", "summaries.duckdb", "report.html"


def with_sql_tests(verdict: Verdict, rows_returned: Mapping[str, int]) -> Verdict:
    """The verdict with one more failed gate for each SQL test that returned rows."""
    failed = {
        f"sql:{name}": Gate(
            f"sql:{name}", False, rows, 0, f"The SQL test {name} must return no rows, and returned {rows:,}."
        )
        for name, rows in rows_returned.items()
        if rows
    }
    return replace(verdict, gates=verdict.gates | failed)


def write_findings(
    folder: Path,
    real: Table,
    sample: Table,
    verdict: Verdict,
    config: Config,
    summaries: Path,
    model: Model | None = None,
) -> None:
    (folder / GATES).write_text(verdict.to_json(), encoding="utf-8")
    write_report(folder / REPORT, real, sample, verdict, config, summaries=summaries, model=model)
