"""What the gates found. A verdict holds no real row, extreme, rare level or identifier, so it is safe to publish."""

import json
import math
from dataclasses import asdict, dataclass, field
from typing import Any


def number(value: float) -> float | None:
    """As a verdict holds it: JSON has no NaN."""
    return float(value) if math.isfinite(value) else None


@dataclass(frozen=True)
class Figure:
    """One measured number. For a gate's figures, larger is worse and `value <= threshold` passes."""

    measure: str  # a stable key, such as "worst_pair"
    title: str  # what `value` is, in words
    value: float
    threshold: float | None = None  # the larger of the tolerance and sampling noise; None if only reported
    columns: tuple[str, ...] = ()
    subject: str = ""  # what was compared, such as "price where rooms is above its median"
    real: float | None = None  # the statistic in the source, or what chance would give
    synthetic: float | None = None
    halves: float | None = None  # `value` for one half of the source against the other

    @property
    def passed(self) -> bool:
        return self.threshold is None or self.value <= self.threshold


@dataclass(frozen=True)
class Gate:
    """`value` and `threshold` are those of the gate's first failing figure or, if none fails, of its first."""

    name: str
    passed: bool
    value: float
    threshold: float
    detail: str  # on failure: the columns, the figures and what to try
    blocking: bool = True  # False under `gates: {name: warn}`
    figures: tuple[Figure, ...] = ()  # the worst of each measure, beside the worst of two real halves
    breakdown: tuple[Figure, ...] = ()  # per column, pair or rule: each measure's worst first, the mildest left off
    advice: str = ""  # what to try, as `detail` ends; empty if the gate passed


@dataclass(frozen=True)
class Correlations:
    """Spearman matrices of the measures. None where too few rows vary."""

    names: tuple[str, ...] = ()
    real: tuple[tuple[float | None, ...], ...] = ()
    synthetic: tuple[tuple[float | None, ...], ...] = ()


@dataclass(frozen=True)
class Curve:
    """A statistic by distance, in metres (in the source's units if it has no CRS). None where pairs are too few."""

    measure: str  # "variogram", in which 1 is no likeness; or "ripley", the share of pairs within the distance
    column: str | None
    distances: tuple[float, ...]
    real: tuple[float | None, ...]
    synthetic: tuple[float | None, ...]


@dataclass(frozen=True)
class Verdict:
    gates: dict[str, Gate]
    real_rows: int
    synthetic_rows: int
    sample_rows: int  # of the synthetic rows, how many the rank, spatial and privacy measures saw
    measures: dict[str, Figure] = field(default_factory=dict)  # reported beside the gates, never blocking
    correlations: Correlations = Correlations()
    curves: tuple[Curve, ...] = ()
    notes: tuple[str, ...] = ()  # what could not be measured, and why

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def failures(self) -> tuple[Gate, ...]:
        """The gates that block publication."""
        return tuple(gate for gate in self.gates.values() if gate.blocking and not gate.passed)

    def to_dict(self) -> dict[str, Any]:
        return {"passed": self.passed, **asdict(self)}

    def to_json(self) -> str:
        """The text of gates.json."""
        return json.dumps(self.to_dict(), indent=1, allow_nan=False)
