"""A block of rows in the making: what is known of them so far, laid out for compiled kernels."""

from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any

import numpy as np

from synth_assets.model.marginals.scale import Scale
from synth_assets.space.compiled import kernel
from synth_assets.space.field import Field

# The first rows of `bins` are scratch, for what the step at hand predicts: the mean from the place alone, linearly
# and in the end, and the spread about it.
LOCAL, GUESS, MEAN, SPREAD = range(4)
SCRATCH = 4
SCRATCH_BINS = 128
SCRATCH_REACH = 3.2  # normal scores beyond this share the outermost bins


@dataclass
class Block:
    cell: np.ndarray
    patch: np.ndarray  # the quarter of its cell that each row lies in
    values: dict[str, np.ndarray]
    bins: np.ndarray  # (features, rows)
    scores: np.ndarray  # (features, rows)
    field: Field | None = None
    joint: np.ndarray | None = None  # a copula's draw, (its variables, rows), and below it the same of the field

    def __len__(self) -> int:
        return len(self.cell)

    def take(self, rows: np.ndarray) -> Block:
        return Block(
            self.cell[rows],
            self.patch[rows],
            {name: values[rows] for name, values in self.values.items()},
            self.bins.take(rows, axis=1),
            self.scores.take(rows, axis=1),
            self.field and self.field.take(rows),
            None if self.joint is None else self.joint.take(rows, axis=1),
        )

    def expose(self, feature: int, scale: Scale, values: np.ndarray) -> None:
        """Make a variable's values available to the steps that predict from it."""
        scale.apply(values, self.bins[feature], self.scores[feature])


def joined(parts: list[Any]) -> Any:
    """Blocks as one, or the same part of each. Rows lie along the last axis of all that a block holds."""
    first = parts[0]
    if is_dataclass(first) and not isinstance(first, type):
        return replace(
            first, **{own.name: joined([getattr(part, own.name) for part in parts]) for own in fields(first)}
        )
    if isinstance(first, dict):
        return {name: joined([part[name] for part in parts]) for name in first}
    return None if first is None else np.concatenate(parts, axis=-1)


def empty_block(cell: np.ndarray, features: int) -> Block:
    return Block(
        cell,
        np.zeros(len(cell), np.uint32),
        {},
        np.empty((features, len(cell)), np.uint8),
        np.empty((features, len(cell)), np.float32),
    )


@kernel
def bin_scores(scores: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """Fill `bins` with predicted normal scores in even steps, and return it."""
    half, per_score = np.float32(SCRATCH_BINS / 2), np.float32(SCRATCH_BINS / 2 / SCRATCH_REACH)
    for i in range(len(scores)):
        bins[i] = np.int32(min(max(half + scores[i] * per_score, np.float32(0)), np.float32(SCRATCH_BINS - 1)))
    return bins
