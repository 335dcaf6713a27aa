"""Short hashes that say whether a file, a setting or the code is still what it was."""

import hashlib
import json
import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from synth_assets.tables.files import format_of, source_files

DIGITS = 16  # 64 bits: these tell versions apart, and guard against accidents only

_digests: dict[tuple[int, ...], str] = {}


def fingerprint(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:DIGITS]


def file_state(path: Path) -> tuple[int, ...]:
    """Differs after any write to the file, even one that puts its modification time back."""
    stat = path.stat()
    return stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def file_digest(path: Path) -> str:
    """The hash of a file's content, which is read only once while the file stays untouched."""
    state = file_state(path)
    if state not in _digests:
        with path.open("rb") as file:
            _digests[state] = hashlib.file_digest(file, "sha256").hexdigest()[:DIGITS]
    return _digests[state]


def rename(path: Path, target: Path) -> Path:
    """A rename counts as a touch, and would otherwise have the file read again."""
    digest = file_digest(path)
    _digests[file_state(path.replace(target))] = digest
    return target


def member_files(path: Path) -> list[Path]:
    """The files that make up an input: a table's parts and sidecars, or any other file alone."""
    return [path] if path.is_file() and not format_of(path) else source_files(path)


def content_digest(path: Path) -> str:
    """The hash of an input's content. A touch does not change it."""
    return fingerprint([(os.path.relpath(file, path.parent), file_digest(file)) for file in member_files(path)])


def table_digest(rows: pa.Table) -> str:
    digest = hashlib.sha256(rows.schema.serialize())
    for batch in rows.to_batches():
        digest.update(batch.serialize())
        for column in batch.columns:
            if pa.types.is_dictionary(column.type):  # a batch's message holds only the indices
                digest.update(repr(column.dictionary.to_pylist()).encode())
    return digest.hexdigest()[:DIGITS]


@cache
def code_version() -> str:
    """The hash of this package's code and of the version of NumPy, whose random streams may differ between releases."""
    modules = sorted(Path(__file__).parents[1].rglob("*.py"))
    return fingerprint(np.__version__, [file_digest(module) for module in modules])
