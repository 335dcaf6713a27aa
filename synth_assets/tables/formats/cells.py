"""A grid of text cells as people lay it out: titles above the header, empty rows, repeated headers, a total."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from synth_assets.errors import InputError
from synth_assets.tables.spelling.parsing import NO_VALUE, PADDING

HEAD_ROWS = 200  # the header is looked for among these
NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")
TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


def find_header(rows: Sequence[Sequence[str]], where: str) -> tuple[int, list[str]]:
    """The header's place among the first rows, and the column names in it."""
    cells = [[cell.strip() for cell in row] for row in rows]
    filled = [sum(map(bool, row)) for row in cells]
    if not any(filled):
        raise InputError(f"{where} is empty.")
    widths = Counter(len(row) for row, count in zip(cells, filled, strict=True) if count)
    width = max(widths, key=lambda size: (widths[size], size))
    most = max((count for row, count in zip(cells, filled, strict=True) if len(row) == width), default=0)
    # A header names every column, save perhaps that of row numbers. A title names fewer.
    for index, row in enumerate(cells):
        below = cells[index + 1] if index + 1 < len(cells) else []
        names_all = filled[index] >= most - (most > 1 and row[:1] == [""]) - most // 5
        lacks_one = filled[index] == len(row) == width - 1 > 1 and any(map(NUMBER.fullmatch, below))
        if (names_all or lacks_one) and not (row[0].startswith("#") and len(row) != width):
            break
    if all(NUMBER.fullmatch(cell) for cell in row if cell) or sum(map(_is_fraction, row)) > 1:
        raise InputError(f"{where}: line {index + 1} holds numbers, not column names. Add a header above it.")
    is_padded = len(row) == width - 1 and not any(other[-1] for other in cells[index + 1 :] if len(other) == width)
    return index, [name or f"Unnamed: {place}" for place, name in enumerate(row + [""] * is_padded)]


def body(batches: Iterable[pa.Table], notes: list[str]) -> Iterator[pa.Table]:
    """The rows that hold data."""
    previous = None
    for batch in batches:
        batch = _without_layout(batch)
        if previous is None and _starts_with_units(batch):
            notes.append("The line below the header, which gives units or descriptions, was left out.")
            batch = batch.slice(1)
        if previous is not None and previous.num_rows and batch.num_rows:
            yield previous
        if batch.num_rows or previous is None:
            previous = batch
    if previous is None:
        return
    last = [column[-1].as_py().strip() for column in previous.columns] if previous.num_rows > 1 else []
    place = next((place for place, cell in enumerate(last) if cell), None)
    if place is not None and TOTAL.fullmatch(last[place]) and previous.column(place).to_pylist().count(last[place]) < 2:
        notes.append("The last row, a total, was left out.")
        previous = previous.slice(0, previous.num_rows - 1)
    yield previous


def _without_layout(batch: pa.Table) -> pa.Table:
    def rows_that_read(texts: Sequence[str]) -> pa.ChunkedArray | None:
        found = None
        for column, text in zip(batch.columns, texts, strict=True):
            equal = pc.equal(pc.utf8_trim(column, PADDING), text)
            found = equal if found is None else pc.and_(found, equal)
            if not pc.any(found).as_py():
                return None
        return found

    header = ["" if name.startswith("Unnamed: ") else name for name in batch.column_names]
    layout = [found for texts in (header, [""] * len(header)) if (found := rows_that_read(texts)) is not None]
    return batch.filter(pc.invert(reduce(pc.or_, layout))) if layout else batch


def _starts_with_units(batch: pa.Table) -> bool:
    """Whether the first row has no number above any column of numbers, and words above several; or only dashes."""
    heads = [[cell.strip() for cell in column[:10].to_pylist()] for column in batch.columns]
    if len(heads) > 1 and len(batch) > 1 and not any(head[0].strip("-") for head in heads):
        return True
    tops = [head[0] for head in heads if len(head) > 2 and all(map(NUMBER.fullmatch, head[1:]))]
    return not any(re.match(r"\W*\d", top) for top in tops) and sum(top.lower() not in NO_VALUE for top in tops) > 1


def _is_fraction(cell: str) -> bool:
    number = NUMBER.fullmatch(cell)
    return bool(number and number[1])
