"""CSV and its kin, compressed or not."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import charset_normalizer
import pyarrow as pa
import pyarrow.csv

from synth_assets.config import Config
from synth_assets.errors import InputError
from synth_assets.tables.formats.cells import HEAD_ROWS, body, find_header
from synth_assets.tables.formats.source import Source, at_least_one

DELIMITERS = ",;\t|"
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252"]  # more candidates would be mistaken for these; see `encoding`
HEAD_BYTES = 2**24  # the encoding is told from these, and no row may be longer


def open_delimited(path: Path, config: Config, member: str | None = None) -> Source:
    """`member` names the file within a zip archive."""
    with _open(path, member) as stream:
        head = stream.read(HEAD_BYTES)
    encoding = config.encoding or _encoding(head, path)
    text = head[: HEAD_BYTES // 16].decode(encoding, errors="replace").removeprefix("\ufeff")
    lines = list(islice(io.StringIO(text, newline=""), HEAD_ROWS))
    delimiter = config.delimiter or _delimiter(lines, path)
    csv.field_size_limit(HEAD_BYTES)
    reader = csv.reader(lines, delimiter=delimiter)
    rows = [(row, reader.line_num) for row in reader]
    header, names = find_header([row for row, _ in rows], str(path))
    notes = [f"The header is on line {rows[header][1]}; what is above it was left out."] if header else []
    options = pyarrow.csv.ReadOptions(
        column_names=names,
        skip_rows=rows[header][1],
        encoding=encoding,
        block_size=HEAD_BYTES,
        use_threads=False,  # or a ragged row's line is unknown
    )
    has_rows = any(row for row, _ in rows[header + 1 :])
    schema = pa.schema([(name, pa.string()) for name in names])
    batches = _batches(path, member, options, delimiter, notes) if has_rows else iter(())
    decimal = None if delimiter == ";" or (delimiter != "," and re.search(r"\d,\d", text)) else "."
    if encoding == "cp1252" and not config.encoding:
        notes.append("The file is not in Unicode, and is read as Windows-1252. If letters look wrong, set encoding.")
    return Source(body(at_least_one(batches, schema), notes), untyped=True, decimal=decimal, notes=notes)


def _open(path: Path, member: str | None) -> pa.NativeFile:
    return pa.input_stream(zipfile.ZipFile(path).open(member) if member else path)


def _encoding(head: bytes, path: Path) -> str:
    if len(head) == HEAD_BYTES:  # end at a line's end, so that no character is cut in two
        end = head.rfind(b"\n", 0, -1) + 1
        head = head[: end + (head[end] == 0)]
    match = charset_normalizer.from_bytes(head, cp_isolation=ENCODINGS, threshold=1).best()
    if match is None:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Set encoding to the one it is in.")
    return match.encoding.replace("utf_8", "utf8")  # the spelling that Arrow reads without recoding


def _delimiter(lines: list[str], path: Path) -> str:
    unquoted = re.sub(r'"[^"]*"|\'', "", "".join(lines)).splitlines()
    divided = [line for line in unquoted if any(mark in line for mark in DELIMITERS) and not line.startswith("#")]
    if not divided:
        return ","
    try:
        return csv.Sniffer().sniff("\n".join(divided), DELIMITERS).delimiter
    except csv.Error:
        raise InputError(f"{path}: its rows differ in length, whatever divides the cells. Set delimiter.") from None


def _batches(
    path: Path, member: str | None, options: pyarrow.csv.ReadOptions, delimiter: str, notes: list[str]
) -> Iterator[pa.RecordBatch]:
    ragged, remarks = [], []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.strip(f" \t\x1a{delimiter}"):
            return "skip"
        if row.text.startswith("#") or (row.actual_columns == 1 and row.expected_columns > 2):
            remarks.append(row.number)
            return "skip"
        ragged.append(row)
        return "error"

    parsing = pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, invalid_row_handler=on_ragged)
    as_text = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(options.column_names, pa.string()))
    try:
        with _open(path, member) as stream:
            yield from pyarrow.csv.open_csv(stream, options, parsing, as_text)
    except (pa.ArrowInvalid, UnicodeError) as error:
        if ragged:
            row = ragged[0]
            found = f"line {row.number} has {row.actual_columns} cells where the header has {row.expected_columns}"
            raise InputError(f"{path}: {found}. Fix the line, or set delimiter.") from None
        if isinstance(error, UnicodeError) or "UTF8" in str(error):
            raise InputError(f"{path} is not all in {options.encoding}. Set encoding to the one it is in.") from None
        raise
    if remarks:
        notes.append(f"{len(remarks)} lines that hold a remark and no row were left out, from line {remarks[0]}.")
