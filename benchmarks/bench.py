"""What every section is given."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

FEWEST_ROWS = 1000


@dataclass(frozen=True)
class Bench:
    tables: list[Path]
    others: list[Path]
    covariate: Path | None
    predicted: list[str]
    peers: dict[str, Path]  # each peer library's interpreter
    scale: float
    scratch: Path  # deleted when the section ends

    @property
    def lead(self) -> Path:
        return self.tables[0]

    def rows(self, nominal: int) -> int:
        return max(round(nominal * self.scale), FEWEST_ROWS)

    def folder(self) -> Path:
        """A new empty folder, so that no run reuses another's results."""
        return Path(mkdtemp(dir=self.scratch))


def title(table: Path) -> str:
    """A table's file with its folder, which often says more than its name."""
    return str(Path(*table.parts[-2:]))
