"""File operations that leave nothing half done when the process is killed."""

import fcntl
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from synth_assets.errors import InputError

PARTIAL = ".synth-assets-partial"


def partial_path(folder: Path) -> Path:
    """A fresh name for a file in the making. Readers of Parquet folders skip it."""
    return folder / f".{uuid.uuid4().hex}{PARTIAL}"


def remove_partials(folder: Path) -> None:
    for path in folder.glob(f".*{PARTIAL}"):
        path.unlink(missing_ok=True)


@contextmanager
def atomic(path: Path, *, keep_suffix: bool = False) -> Iterator[Path]:
    """Gives a path to write to, and renames it to `path` once it is whole and on disk."""
    partial = Path(f"{partial_path(path.parent)}{path.suffix if keep_suffix else ''}")
    try:
        yield partial
        flush(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def flush(path: Path) -> None:
    """Wait until a file, or a folder's list of names, would survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def link_or_copy(source: Path, target: Path) -> None:
    with atomic(target) as partial:
        try:
            partial.hardlink_to(source)
        except OSError:  # another file system, or one with no hard links
            shutil.copyfile(source, partial)


def remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


@contextmanager
def locked(folder: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    """Hold a folder against other runs. The lock leaves no file behind, and ends with the process."""
    is_new = not folder.exists()
    while True:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                on_wait()
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            if not folder.exists() or not os.path.samestat(os.fstat(descriptor), folder.stat()):
                continue  # the last holder removed it
            try:
                yield
            finally:
                if is_new:
                    remove_if_empty(folder)
            return
        finally:
            os.close(descriptor)


def nearest_existing(path: Path) -> Path:
    return next(folder for folder in (path, *path.parents) if os.path.lexists(folder))


def require_writable(folder: Path) -> None:
    existing = nearest_existing(folder)
    if not existing.is_dir():
        raise InputError(f"Cannot write to {folder}: {existing} is not a folder.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write to {folder}: {existing} is read-only for this user.")


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(nearest_existing(folder)).free


def require_space(folder: Path, needed: float) -> None:
    if needed > (free := free_bytes(folder)):
        raise InputError(
            f"The rows need {needed / 1e6:,.0f} MB or more, and the disk of {folder} has {free / 1e6:,.0f} MB free. "
            "Ask for fewer rows, or choose an output on a larger disk."
        )
