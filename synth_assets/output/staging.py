"""Where tiles wait for their verdict: outside the output, but on its file system, so that publishing copies nothing."""

import os
import shutil
from pathlib import Path

from synth_assets.errors import InputError
from synth_assets.output.files import nearest_existing, require_writable

STAGING = "staging"


def staging_folder(private: Path, out: Path, *, shared: bool) -> Path:
    """The folder for staged tiles. It is a hidden one beside `out` if cluster workers must reach it, or if that is
    nearer to `out` than the private folder is. The private folder then links to it, for `clean` to follow."""
    out = out.resolve()
    is_nearer = _device(private) != _device(out) == _device(out.parent) and os.access(out.parent, os.W_OK)
    link = private / STAGING
    folder = out.with_name(f".{out.name}.synth-assets-staging") if shared or is_nearer else link
    if link.resolve() != folder.parent.resolve() / folder.name:
        remove_staging(private)
    require_writable(folder)
    if folder.is_symlink() or (folder.exists() and folder.stat().st_uid != os.getuid()):
        raise InputError(f"{folder} belongs to another user. Have it removed, or choose another output folder.")
    if folder != link and not link.is_symlink():
        link.symlink_to(folder)
    folder.mkdir(exist_ok=True, mode=0o777 if shared else 0o700)
    (folder / "tiles").mkdir(exist_ok=True)
    return folder / "tiles"


def remove_staging(private: Path) -> None:
    link = private / STAGING
    folder = link.readlink() if link.is_symlink() else link
    if folder.exists():
        shutil.rmtree(folder)
    link.unlink(missing_ok=True)


def _device(path: Path) -> int:
    return nearest_existing(path).stat().st_dev
