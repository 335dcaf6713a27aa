"""Which files a source is made of, and what format each is in. Imports nothing heavy."""

import glob
from pathlib import Path, PurePath
from typing import Literal

from synth_assets.errors import InputError, suggestion

Format = Literal["delimited", "spreadsheet", "parquet", "layer", "database", "archive"]
SUFFIXES: dict[Format, tuple[str, ...]] = {
    "delimited": (".csv", ".tsv", ".tab", ".psv", ".txt"),
    "spreadsheet": (".xlsx", ".xlsm", ".xls", ".ods"),
    "parquet": (".parquet", ".geoparquet", ".pq"),
    "layer": (".gpkg", ".shp", ".geojson", ".geojsonl", ".json", ".fgb", ".gdb"),
    "database": (".duckdb", ".ddb", ".db"),
    "archive": (".zip",),
}
COMPRESSED = (".gz", ".bz2", ".zst")
BESIDE_DATA = (".txt", ".json")  # in a folder that holds other tables, these are notes about them
SIDECARS = (".dbf", ".shx", ".prj", ".cpg")


def format_of(path: PurePath) -> Format | None:
    suffix = path.suffix.lower()
    if suffix in COMPRESSED:
        return "delimited" if format_of(path.with_suffix("")) == "delimited" else None
    return next((name for name, suffixes in SUFFIXES.items() if suffix in suffixes), None)


def parts(source: Path) -> list[Path]:
    """The file itself, or the tables in a folder or matching a pattern, in order."""
    if source.is_file() or (source.is_dir() and source.suffix == ".gdb"):
        if format_of(source) is None:
            known = ", ".join(suffix for suffixes in SUFFIXES.values() for suffix in suffixes)
            raise InputError(f"{source} is in no format that can be read. These can: {known}.")
        return [source]
    if source.is_dir():
        found = [path for path in source.rglob("*") if not is_hidden(path.relative_to(source))]
    elif set("*?[") & set(str(source)):
        found = list(map(Path, glob.glob(str(source), recursive=True)))  # noqa: PTH207 (the pattern is absolute)
    else:
        beside = (path.name for path in source.parent.iterdir()) if source.parent.is_dir() else ()
        raise InputError(f"{source} does not exist.{suggestion(source.name, beside)}")
    tables = sorted(path for path in found if path.is_file() and format_of(path))
    tables = [path for path in tables if path.suffix.lower() not in BESIDE_DATA] or tables
    if not tables:
        raise InputError(f"{source} holds no table that can be read.")
    other = next((path for path in tables if format_of(path) != format_of(tables[0])), None)
    if other:
        raise InputError(f"{source} mixes formats: {tables[0].name} and {other.name}. Name one file, or a pattern.")
    return tables


def source_files(source: Path) -> list[Path]:
    """Every file whose change would change the table."""
    files = []
    for part in parts(source):
        files += sorted(part.iterdir()) if part.is_dir() else [part]
        beside = [part.with_suffix(suffix) for suffix in SIDECARS] if part.suffix.lower() == ".shp" else []
        files += [path for path in [*beside, Path(f"{part}-wal"), Path(f"{part}.wal")] if path.exists()]
    return files


def is_hidden(path: PurePath) -> bool:
    """Such as _SUCCESS, .DS_Store, __MACOSX and Excel's ~$ lock files."""
    return any(part.startswith((".", "_", "~$")) for part in path.parts)
