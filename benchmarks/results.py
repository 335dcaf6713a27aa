"""Measured figures and their targets, as Markdown."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Target:
    what: str
    measured: float
    limit: float
    unit: str = " ×"
    at_least: bool = False

    @property
    def is_met(self) -> bool:
        return self.measured >= self.limit if self.at_least else self.measured <= self.limit


@dataclass(frozen=True)
class Results:
    title: str
    method: str
    rows: list[dict[str, object]]
    targets: list[Target] = field(default_factory=list)

    def markdown(self) -> str:
        header = list(dict.fromkeys(name for row in self.rows for name in row))
        lines = [header, ["---"] * len(header), *([_cell(row.get(name, "")) for name in header] for row in self.rows)]
        table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        return "\n\n".join(filter(None, [f"## {self.title}", self.method, table])) + "\n"


def targets(printed: Iterable[Results]) -> Results:
    rows: list[dict[str, object]] = [
        {
            "Figure": target.what,
            "Measured": f"{_cell(target.measured)}{target.unit}",
            "Target": f"{'≥' if target.at_least else '≤'} {_cell(target.limit)}{target.unit}",
            "Met": "yes" if target.is_met else "**no**",
        }
        for results in printed
        for target in results.targets
    ]
    return Results("Targets", "", rows)


def _cell(value: object) -> str:
    if not isinstance(value, int | float):
        return str(value).replace("|", r"\|")
    if isinstance(value, int) or abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{round(value, 3) + 0.0:.3g}"
