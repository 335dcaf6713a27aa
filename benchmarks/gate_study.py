"""How often the gates fail one half of a real table against the other. They are built to do so in 1 split of 100.

python benchmarks/gate_study.py TABLE_OR_CONFIG ... [--rows 200 --rows 10000] [--splits 100]
"""

from collections import Counter
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from synth_assets.config import Config, load_config
from synth_assets.quality.evaluation import judge
from synth_assets.tables.encoding import units
from synth_assets.tables.ingest import conform, ingest


def false_alarms(config: Config, rows: int, splits: int) -> tuple[int, int, Counter[str]]:
    """The size of a half, the splits that passed, and the measures that failed. Each half is read as a new table."""
    whole = ingest(config.source, config)
    keys, raw = units(whole), conform(config.source, whole.schema).rows
    count = int(min(rows / len(whole), 0.5) * (keys.max() + 1))
    passed, failures = 0, Counter[str]()
    for split in range(splits):
        side = np.random.default_rng(split).permutation(keys.max() + 1)[keys] // count
        real = ingest(raw.filter(side == 0), config)
        verdict = judge(real, conform(raw.filter(side == 1), real.schema), config)
        passed += verdict.passed
        failures.update(figure.measure for gate in verdict.failures for figure in gate.figures if not figure.passed)
    return round(count * len(whole) / (keys.max() + 1)), passed, failures


def main(tables: list[Path], rows: Annotated[list[int] | None, typer.Option()] = None, splits: int = 100) -> None:
    for table in tables:
        for size in rows or [200, 10_000]:
            half, passed, failures = false_alarms(load_config(table), size, splits)
            print(
                f"{table.name}, halves of {half:,} rows: {passed} of {splits} pass. {dict(failures) or ''}", flush=True
            )


if __name__ == "__main__":
    typer.run(main)
