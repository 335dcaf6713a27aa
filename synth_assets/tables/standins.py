"""What is written in place of identifiers, names and free text."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth_assets.tables.schema import Column, is_text

WITHHELD = "(withheld)"
ROOM = 10**9  # fresh integer identifiers are sure to miss the real ones for at least this many rows


def stand_ins(column: Column, row_numbers: np.ndarray) -> pa.Array:
    """Fresh identifiers or numbered names, one for each row number; else a placeholder."""
    stored, count = column.type, len(row_numbers)
    if column.prefix:
        prefix, nothing = pa.scalar(column.prefix, stored), pa.scalar("", stored)
        return pc.binary_join_element_wise(prefix, pa.array(row_numbers + 1).cast(stored), nothing)
    if column.role == "identifier":
        return pa.array(row_numbers + column.origin).cast(stored)
    if column.role == "empty":
        return pa.nulls(count, stored)
    if is_text(stored):
        return pa.repeat(pa.scalar(WITHHELD, stored), count)
    cannot_be_null = column.kind in ("integer", "boolean")  # in NumPy, so a frame's dtype would change
    return pa.repeat(pa.scalar(0).cast(stored), count) if cannot_be_null else pa.nulls(count, stored)


def with_stand_ins(column: Column, real: pa.Array) -> Column:
    """The column, with a numbering that no real value follows. Its type widens if it has no room for one."""
    if column.role == "identifier" and column.kind in ("integer", "float") and not is_text(column.type):
        numbers = real.drop_null().cast(pa.float64(), safe=False).to_numpy()
        origin = _free_stretch(numbers)
        if _largest_whole(column.type) < origin + ROOM:
            return replace(column, origin=origin, type=pa.int64(), dtype="Int64" if real.null_count else None)
        return replace(column, origin=origin)
    if column.role == "identifier" and not is_text(column.type):
        return replace(column, kind="string", type=pa.string(), dtype=None, format=None, prefix="syn-")
    if column.role in ("identifier", "name") and is_text(column.type):
        prefix = "syn-" if column.role == "identifier" else "name-"
        while pc.any(pc.starts_with(real, prefix)).as_py():
            prefix = f"syn-{prefix}"
        return replace(column, prefix=prefix)
    return column


def _free_stretch(real: np.ndarray) -> int:
    """A round number that starts a long stretch with no real identifier in it, and tells only their length."""
    above = 10 ** len(str(int(real.max(initial=0))))
    if above <= 10**18:
        return above
    stretch = 100 * ROOM
    taken = np.unique(real // stretch)
    return int(np.setdiff1d(np.arange(1, len(taken) + 2), taken)[0]) * stretch


def _largest_whole(stored: pa.DataType) -> float:
    if pa.types.is_integer(stored):
        return int(np.iinfo(stored.to_pandas_dtype()).max)
    if pa.types.is_floating(stored):
        return 2.0 ** (np.finfo(stored.to_pandas_dtype()).nmant + 1)
    return 10.0 ** (stored.precision - stored.scale) - 1 if pa.types.is_decimal(stored) else np.inf
