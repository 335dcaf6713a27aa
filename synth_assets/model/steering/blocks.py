"""What steering does to blocks beyond drawing them."""

from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from synth_assets.model.sampling.block import Block
from synth_assets.model.sampling.decoding import Values
from synth_assets.model.sampling.step import Step


def put(step: Step, block: Block, values: np.ndarray) -> None:
    """Give the step's variable these values, in place of a draw."""
    block.values[step.variable.name] = values
    block.expose(step.feature, step.variable.scale, values)


def count(values: Values) -> int:
    return len(next(iter(values.values()), ()))


def taken(values: Values, rows: np.ndarray) -> Values:
    return {name: column[rows] for name, column in values.items()}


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
