"""Excel and OpenDocument sheets. A cell's type is its own, not its column's, so cells are read as text."""

from pathlib import Path

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from synth_assets.config import Config
from synth_assets.errors import InputError
from synth_assets.tables.formats.cells import HEAD_ROWS, body, find_header
from synth_assets.tables.formats.source import Source, choose_layer

DIGITS = 15  # what a spreadsheet shows of a number; the rest is the noise of its formulas


def open_spreadsheet(path: Path, config: Config) -> Source:
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            sheets = {name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names}
    except CalamineError as error:
        raise InputError(f"Cannot read {path} as a spreadsheet: {error}.") from None
    filled = [name for name, sheet in sheets.items() if sheet.height]
    tables = [name for name in filled if sheets[name].width > 1 and sheets[name].height > 2]  # the rest are notes
    name = choose_layer(filled if config.layer else tables or filled, config.layer, str(path), "sheet")
    rows = [list(map(_text, row)) for row in sheets[name].to_python()]
    header, names = find_header(rows[:HEAD_ROWS], str(path))
    columns = [pa.array([row[place] for row in rows[header + 1 :]], pa.string()) for place in range(len(names))]
    notes = ["What is above the header was left out."] if header else []
    return Source(body([pa.table(columns, names=names)], notes), untyped=True, notes=notes)


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else f"{cell:.{DIGITS}g}"
    return str(cell)
