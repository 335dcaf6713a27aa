"""The variables that a model draws: the source's columns, and hidden ones that some columns are put together from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from synth_assets.model.groups import has_group
from synth_assets.model.marginals.marginal import Marginal, fit_marginal
from synth_assets.model.marginals.scale import Scale, label_scale, measure_scale
from synth_assets.model.rules.rule import Equality, class_numbers

HIDDEN = "\x1f"  # starts the name of a variable that is no column
ROWS_PER_BIN = 16


@dataclass(frozen=True)
class Variable:
    name: str
    scale: Scale
    levels: int = 0  # of a label
    marginal: Marginal | None = None  # of a measure, unless too few units have a value
    decimals: int | None = None


@dataclass(frozen=True)
class Marginals:
    """Every variable, with the real values that later stages learn from. Private."""

    variables: tuple[Variable, ...]
    values: dict[str, np.ndarray]
    units: np.ndarray
    derived: dict[str, Equality]
    early: tuple[str, ...]  # parts of dates and times, which are drawn before other measures
    forced: dict[str, list[float]]  # each measure's values that rules bear on, which are states under any method

    def summary(self) -> dict[str, Any]:
        listed = [
            {
                "variable": title(v.name),
                "levels": v.levels,
                "knots": len(v.marginal.values) if v.marginal else 0,
                "point masses": len(v.marginal.point_masses()[0]) if v.marginal else 0,
                "derived": v.name in self.derived,
            }
            for v in self.variables
        ]
        return {"count": len(listed), "variables": listed}


def title(name: str) -> str:
    return name.replace(HIDDEN, "")


def measure_variable(
    name: str, values: np.ndarray, units: np.ndarray, *, decimals: int | None, min_group: int
) -> Variable:
    if not has_group(units[np.isfinite(values)], min_group):
        return Variable(name, label_scale(np.arange(2), np.full(2, 0.5)), decimals=decimals)
    marginal = fit_marginal(values, units, min_group=min_group, decimals=decimals)
    return Variable(name, measure_scale(marginal, max(len(values) // ROWS_PER_BIN, 16)), 0, marginal, decimals)


def label_variable(name: str, codes: np.ndarray, levels: int, profile: np.ndarray) -> Variable:
    """Levels are lined up along the axis on which their rows' mean `profile`, (any, rows), differs most.

    Similar levels then lie side by side, and one split or slope can tell groups of them apart.
    """
    level = (class_numbers(codes, levels + 1) + 1) % (levels + 1)
    counts = np.bincount(level, minlength=levels + 1)
    position = np.arange(levels + 1.0)
    if len(profile):
        means = np.column_stack([np.bincount(level, row, levels + 1) for row in profile]) / (counts[:, None] + 2)
        axis = np.linalg.svd(means * np.sqrt(counts)[:, None], full_matrices=False)[2][0]
        position = means @ axis * np.sign(axis.sum() or 1)
    return Variable(
        name, label_scale(position.argsort(kind="stable"), counts / counts.sum()), max(levels, 1), decimals=0
    )


def scores_of(variables: list[Variable], values: Mapping[str, np.ndarray], rows: int) -> np.ndarray:
    bins, scores = np.empty(rows, np.uint8), np.empty((len(variables), rows), np.float32)
    for variable, row in zip(variables, scores, strict=True):
        variable.scale.apply(values[variable.name], bins, row)
    return scores
