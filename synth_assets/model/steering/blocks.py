"""What steering does to blocks beyond drawing them."""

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
