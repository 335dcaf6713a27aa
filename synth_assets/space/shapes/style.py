"""What a source's shapes have in common, and the columns in which the model learns how each one differs."""

from dataclasses import dataclass
from typing import Literal

from synth_assets.space.ground import Ground

Layout = Literal["apart", "partition", "overlapping"]

# Orientation is split so that neighbours agree: houses along a street share a grain, whichever way each one faces.
SIZE, ELONGATION, FILL, GRAIN, CROSSWISE = COLUMNS = tuple(
    f"(shape {name})" for name in ("size", "elongation", "fill", "grain", "crosswise")
)
DECIMALS = {SIZE: None, ELONGATION: 3, FILL: 4, GRAIN: 2, CROSSWISE: 0}


@dataclass(frozen=True)
class Style:
    ground: Ground
    dimension: int
    layout: Layout
    capacity: float  # up to this many times the source's density, there is room to spread shapes out
    cut: float  # the angle, where few shapes lie, at which the grain starts
    multi: float  # share of shapes with a Multi type
    angular: float  # share of polygons, plain rectangles aside, whose edges mostly meet at right angles
    holed: float  # share of those with a hole
    typical: tuple[float, ...]  # per column, for a row that the model leaves without a value
    notes: tuple[str, ...]
