"""Taking hold of an output folder for one command, after refusing all that would make it fail at the end."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

from synth_assets.errors import InputError
from synth_assets.output.files import locked
from synth_assets.output.private import home, private_folder
from synth_assets.output.publishing import SYNTHETIC, VERSIONS, Command, require_ours


@contextmanager
def claimed(
    out: Path, names: Iterable[str], command: Command, source: Path | str, on_wait: Callable[[], None]
) -> Iterator[Path]:
    """Gives the private folder for this work, while other runs on the same output wait."""
    real_out = out.resolve()
    if isinstance(source, Path) and _would_be_read(real_out, source.resolve()):
        raise InputError(f"The output {out} lies inside {source}, and would be read as input. Choose another folder.")
    if isinstance(source, Path) and source.resolve().is_relative_to(real_out / VERSIONS):
        raise InputError(f"{source} is part of the output {out}, and would be replaced. Choose another output folder.")
    if home().resolve().is_relative_to(real_out):
        raise InputError(
            f"The output {out} contains {home()}, where copies of real data are kept. "
            "Choose another output folder, or set SYNTH_ASSETS_HOME."
        )
    require_ours(out, names, command)
    private = private_folder(source, out)
    with locked(out, on_wait), locked(private, on_wait):
        yield private


def _would_be_read(out: Path, source: Path) -> bool:
    """`source` may be a folder or a pattern."""
    searched = Path(*takewhile(lambda part: part != "**", source.parts))
    return out.is_relative_to(searched) or (out / SYNTHETIC / "tile.parquet").match(str(source))
