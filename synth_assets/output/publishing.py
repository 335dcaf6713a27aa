"""The output folder. Its visible names link through `.versions/current`, so that one rename switches them all.

Every folder that is written here starts with a manifest, and only what a manifest lists is ever deleted.
"""

import json
import os
import shutil
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from synth_assets.errors import InputError
from synth_assets.output.files import (
    atomic,
    flush,
    link_or_copy,
    partial_path,
    remove_if_empty,
    remove_partials,
    require_writable,
)
from synth_assets.output.fingerprints import file_digest, fingerprint

Command = Literal["run", "sample", "check"]

VERSIONS = ".versions"
CURRENT = f"{VERSIONS}/current"
SYNTHETIC = "synthetic"
REJECTED = "rejected"
MANIFEST = ".synth-assets.json"


def require_ours(out: Path, names: Iterable[str], command: Command) -> None:
    """Refuse an output folder in which publishing `names` would replace something that another wrote."""
    require_writable(out)
    in_the_way = [name for name in names if os.path.lexists(out / name) and not _is_ours(out, name)]
    if os.path.lexists(out / CURRENT) and not (out / CURRENT).is_symlink():
        in_the_way.append(CURRENT)
    if in_the_way:
        raise InputError(
            f"{out / in_the_way[0]} was not written by synth-assets, which will not replace it. "
            "Move it, or choose another output folder."
        )
    if (writer := _manifest(out / CURRENT).get("command", command)) != command:
        raise InputError(
            f"{out} holds the output of synth-assets {writer}. Choose another output folder for {command}."
        )


def publish(out: Path, files: Mapping[str, Path], command: Command) -> str:
    """Make `files`, by their paths within `out`, the one version there. Gives the hash of its content."""
    names = {Path(name).parts[0] for name in files}
    require_ours(out, names, command)
    manifest = {"command": command, "files": {name: file_digest(files[name]) for name in sorted(files)}}
    version = None if _holds(out / CURRENT, manifest) else out / VERSIONS / uuid.uuid4().hex[:12]
    try:
        if version:
            _write(version, files, manifest)
        for name in names:
            if not os.path.lexists(out / name):
                (out / name).symlink_to(f"{CURRENT}/{name}")
        if version:
            pointer = partial_path(out / VERSIONS)
            pointer.symlink_to(version.name)
            pointer.replace(out / CURRENT)
            flush(out / VERSIONS)
    finally:
        _sweep(out)
    _erase(out / REJECTED)
    return fingerprint(manifest)


def reject(out: Path, files: Mapping[str, Path]) -> None:
    """Show why a run failed, in `out/rejected`, and change nothing else."""
    require_ours(out, [f"{REJECTED}/{name}" for name in files], "run")
    _erase(out / REJECTED)
    _write(out / REJECTED, files, {"files": {name: file_digest(path) for name, path in files.items()}})


def reusable_export(out: Path, name: str, tiles: Iterable[str]) -> Path | None:
    """The published export `name`, if it is undamaged and was made from these tiles."""
    listed, path = _manifest(out / CURRENT).get("files", {}), out / CURRENT / name
    is_same = {file for file in listed if file.startswith(f"{SYNTHETIC}/")} == set(tiles)
    return path if is_same and path.exists() and listed.get(name) == file_digest(path) else None


def files_under(folder: Path, name: str) -> dict[str, Path]:
    """A folder's files, to be published in the folder `name`."""
    return {f"{name}/{path.relative_to(folder)}": path for path in folder.rglob("*") if path.is_file()}


def _is_ours(out: Path, name: str) -> bool:
    path = out / name
    if name == REJECTED:
        return path.is_dir()
    if path.parent == out / REJECTED:
        return path.name in _manifest(path.parent).get("files", {})
    return path.is_symlink() and path.readlink() == Path(CURRENT, name)


def _manifest(folder: Path) -> dict[str, Any]:
    return json.loads((folder / MANIFEST).read_bytes()) if (folder / MANIFEST).exists() else {}


def _holds(folder: Path, manifest: dict[str, Any]) -> bool:
    """Whether the folder has exactly these files, undamaged."""
    present = {str(path.relative_to(folder)): path for path in folder.rglob("*") if path.is_file()}
    present.pop(MANIFEST, None)
    return (
        _manifest(folder) == manifest
        and {name: file_digest(path) for name, path in present.items()} == manifest["files"]
    )


def _write(folder: Path, files: Mapping[str, Path], manifest: dict[str, Any]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with atomic(folder / MANIFEST) as partial:
        partial.write_text(json.dumps(manifest, indent=1))
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if name.startswith(SYNTHETIC):
            link_or_copy(source, folder / name)
        else:  # a copy, so that a change to the published file cannot reach the private one
            with atomic(folder / name) as partial:
                shutil.copyfile(source, partial)
    for parent in {(folder / name).parent for name in files} | {folder}:
        flush(parent)


def _erase(folder: Path) -> None:
    """Delete what the folder's manifest lists. Anything else stays where it is."""
    names = [Path(name) for name in _manifest(folder).get("files", {})]
    names = [name for name in names if not name.is_absolute() and ".." not in name.parts]
    for name in names:
        (folder / name).unlink(missing_ok=True)
    for inner in sorted({parent for name in names for parent in name.parents[:-1]}, reverse=True):
        remove_partials(folder / inner)
        remove_if_empty(folder / inner)
    remove_partials(folder)
    if (folder / MANIFEST).exists():
        (folder / MANIFEST).unlink()
    remove_if_empty(folder)


def _retire(version: Path) -> None:
    """A version is moved before it is erased, so that a reader who holds its path finds all of it or none."""
    if _manifest(version):
        _erase(moved := version.rename(version.with_name(uuid.uuid4().hex)))
        if moved.exists():  # it holds files of the user's
            moved.rename(version)
    else:
        _erase(version)


def _sweep(out: Path) -> None:
    """Clear away old versions, what a killed run left, and links to files that this version lacks."""
    remove_partials(out / VERSIONS)
    for folder in list((out / VERSIONS).glob("*/")):
        if folder.resolve() != (out / CURRENT).resolve():
            _retire(folder)
    for path in list(out.iterdir()):
        if _is_ours(out, path.name) and not path.exists():
            path.unlink()
