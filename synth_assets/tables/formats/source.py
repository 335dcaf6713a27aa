"""An opened table, whatever its format."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from synth_assets.errors import InputError, OpenQuestion, suggestion

BATCH_ROWS = 65_536


@dataclass(frozen=True)
class Source:
    batches: Iterable[pa.Table]  # at least one, and to be read once
    geometry: str | None = None  # the column of WKB
    crs: str | None = None
    geometry_types: tuple[str, ...] = ()  # as the file declares them, if it does
    untyped: bool = False  # every cell is text, since the format has no types
    decimal: str | None = "."  # the decimal mark to take where no value shows it; None if either is likely
    dtypes: dict[str, str | None] = field(default_factory=dict)  # of a pandas frame
    notes: list[str] = field(default_factory=list)  # complete once the batches are read


def choose_layer(names: Sequence[str], layer: str | None, where: str, noun: str) -> str:
    """The layer, sheet or table that the config names, or the only one."""
    listed = ", ".join(names)
    if not names:
        raise InputError(f"{where} holds no {noun}.")
    if layer is None and len(names) > 1:
        message = f"{where} holds several {noun}s: {listed}. Set layer to one of them."
        raise OpenQuestion(message, f"layer: {names[0]!r}", {"layer": names[0]})
    if layer is not None and layer not in names:
        raise InputError(f'{where} has no {noun} "{layer}", only {listed}.{suggestion(layer, names)}')
    return layer or names[0]


def at_least_one(batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> Iterable[pa.Table]:
    """Batches as tables. A table with no rows still shows its columns."""
    empty = True
    for batch in batches:
        empty = False
        yield pa.Table.from_batches([batch])
    if empty:
        yield schema.empty_table()
