"""What a source's shapes have in common, and the columns in which the model learns how each one differs."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from synth_assets.space.ground import Ground

Layout = Literal["apart", "partition", "overlapping"]

# Houses along a street share its grain, whichever way each one faces. So an angle is the cell's grain, plus a turn
# from it either way, plus a right angle for a shape that lies crosswise.
SIZE, ELONGATION, FILL, TURN, CROSSWISE = COLUMNS = tuple(
    f"(shape {name})" for name in ("size", "elongation", "fill", "turn", "crosswise")
)
DECIMALS = {SIZE: None, ELONGATION: 3, FILL: 4, TURN: 2, CROSSWISE: 0}


@dataclass(frozen=True)
class Style:
    ground: Ground
    dimension: int
    layout: Layout
    capacity: float  # up to this many times the source's density, there is room to spread shapes out
    grains: np.ndarray  # by cell: the angle that its shapes mostly lie along or across
    strays: np.ndarray  # by cell: the geometric mean of their departures from that, which is the unit of a turn
    multi: float  # share of shapes with a Multi type
    angular: float  # share of polygons, plain rectangles aside, whose edges mostly meet at right angles
    holed: float  # share of those with a hole
    typical: tuple[float, ...]  # per column, for a row that the model leaves without a value
    notes: tuple[str, ...]
    has_points: bool = False  # among the shapes: a row without a size is then a point
