"""Scores for a table of any size, written batch by batch."""

import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from synth_assets.config import Config
from synth_assets.errors import InputError
from synth_assets.output.exports import defuse_formulas
from synth_assets.quality.outliers.scoring import fit_scorer
from synth_assets.tables.ingest import conform_batches, ingest
from synth_assets.tables.schema import Table, plain

WRITERS = {".csv": pyarrow.csv.CSVWriter, ".parquet": pq.ParquetWriter}


def write_outliers(reference: Path, table: Path | None, out: Path, config: Config) -> int:
    """Score each row of `table`, or of the reference itself. Returns the number of rows."""
    suffix = out.suffix.lower()
    if suffix not in WRITERS:
        raise InputError(f"{out}: scores are written to a {' or '.join(WRITERS)} file.")
    if out.is_dir() or out.resolve() in {path.resolve() for path in (reference, table) if path}:
        raise InputError(f"{out} is a folder, or one of the tables to be read. Write the scores to another file.")
    batches = _scored(ingest(reference, config), table or reference, config if table is None else None)
    if suffix == ".csv":
        batches = map(defuse_formulas, batches)
    first = next(batches, None)
    if first is None:
        raise InputError(f"{table} has no rows.")
    out.parent.mkdir(parents=True, exist_ok=True)
    rows = 0
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".scores-") as folder:
        draft = Path(folder) / out.name
        with WRITERS[suffix](str(draft), first.schema) as writer:
            for batch in chain([first], batches):
                writer.write_table(batch)
                rows += len(batch)
        draft.replace(out)
    return rows


def _scored(reference: Table, table: Path, own: Config | None) -> Iterator[pa.Table]:
    """Each batch's scores, after the rows' numbers and identifiers. `own` is given if `table` is the reference."""
    scorer, start = fit_scorer(reference), 1
    in_reference = own is not None and reference.source_rows == len(
        reference
    )  # of a larger source, few rows are in the sample
    for rows in conform_batches(table, reference.schema, config=own):
        scores = scorer.score(rows, in_reference=in_reference)
        keys = {"row": pa.array(np.arange(start, start + len(rows)))}
        for column in reference.schema.columns:
            if column.role == "identifier" and column.name in rows.column_names:
                taken = column.name in ("row", *scores.column_names)
                keys[f"source_{column.name}" if taken else column.name] = plain(rows[column.name])
        yield pa.table([*keys.values(), *scores.columns], names=[*keys, *scores.column_names])
        start += len(rows)
