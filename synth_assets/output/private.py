"""The per-user folder for all that derives from real rows and must stay out of the output."""

import os
import pickle
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

from synth_assets.errors import InputError
from synth_assets.output.files import atomic, locked, require_writable
from synth_assets.output.fingerprints import file_digest, fingerprint
from synth_assets.output.staging import remove_staging

RESULT = "result.pickle"


def home() -> Path:
    return Path(os.environ.get("SYNTH_ASSETS_HOME") or platformdirs.user_cache_path("synth-assets")).absolute()


def owner_only(name: str) -> Path:
    require_writable(folder := home() / name)
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    folder.chmod(0o700)
    return folder


def private_folder(source: Path | str, out: Path) -> Path:
    """Where the work on one source for one output is kept."""
    return owner_only("private-copies") / f"{_source_key(source)}-{fingerprint(out.resolve())}"


def _source_key(source: Path | str) -> str:
    return fingerprint(source.resolve() if isinstance(source, Path) else source)


def clean(source: Path | str | None, on_wait: Callable[[], None]) -> int:
    """Delete the private copies of one source, or of all, with their staged tiles. Gives how many there were."""
    folders = list((home() / "private-copies").glob(f"{_source_key(source)}-*" if source else "*"))
    for folder in folders:
        with locked(folder, on_wait):
            remove_staging(folder)
            shutil.rmtree(folder)
    return len(folders)


def write_own_file(path: Path, write: Callable[[Path], Any]) -> Any:
    """Have `write` make a single file that the user named, which may replace only a file that was made this way."""
    require_writable(path.parent)
    receipts = owner_only("receipts")
    if os.path.lexists(path) and not (path.is_file() and (receipts / file_digest(path)).exists()):
        raise InputError(f"{path} was not written by synth-assets, which will not replace it. Choose another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic(path, keep_suffix=True) as partial:
        result = write(partial)
        (receipts / file_digest(partial)).touch()
    return result


@dataclass(frozen=True)
class Store:
    """The latest result of each step, with its files, under the fingerprint of all that it was made from."""

    folder: Path

    def place(self, step: str, version: str) -> Path:
        return self.folder / f"{step}.{version}"

    def has(self, step: str, version: str) -> bool:
        return (self.place(step, version) / RESULT).exists()

    def load(self, step: str, version: str) -> Any:
        return pickle.loads((self.place(step, version) / RESULT).read_bytes())

    def begin(self, step: str, version: str) -> Path:
        """An empty folder for the step's files, in place of any earlier one."""
        for old in list(self.folder.glob(f"{step}.*/")):
            (old / RESULT).unlink(missing_ok=True)  # first, so that a half-deleted result never counts as whole
            shutil.rmtree(old)
        self.place(step, version).mkdir()
        return self.place(step, version)

    def commit(self, step: str, version: str, result: Any) -> None:
        with atomic(self.place(step, version) / RESULT) as partial, partial.open("wb") as file:
            pickle.dump(result, file, pickle.HIGHEST_PROTOCOL)
