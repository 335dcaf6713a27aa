"""From a source's coordinates to the pixels of a map."""

from dataclasses import dataclass

import numpy as np

from synth_assets.quality.groups import round_step
from synth_assets.quality.report.plot import Mark, Plot, Text
from synth_assets.quality.report.wording import length
from synth_assets.space.ground import Ground

WIDTH, LOWEST, HIGHEST = 520, 260, 440
MARGIN = 22


def charted(ground: Ground, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Points on a plane on which shapes look right."""
    return np.column_stack([ground.unwrap(x) * ground.squeeze, y])


@dataclass(frozen=True)
class Frame:
    ground: Ground
    centre: np.ndarray
    scale: float  # pixels per unit of the plane
    height: int

    def pixels(self, points: np.ndarray) -> np.ndarray:
        return (points - self.centre) * [self.scale, -self.scale] + [WIDTH / 2, self.height / 2]

    def plot(self, marks: list[Mark]) -> Plot:
        """With a scale bar, and no coordinates."""
        x, y = self.centre[0] / self.ground.squeeze, self.centre[1]
        ends = self.ground.metres(np.array([x, x]), np.array([y, y + 1 / self.scale]))
        pixel = float(np.linalg.norm(ends[1] - ends[0]))
        if not 0 < pixel < np.inf:
            return Plot(WIDTH, self.height, marks)
        bar, base = float(round_step(WIDTH / 12 * pixel)), self.height - 10
        text = Text(12, base - 6, length(bar, self.ground.crs), "start")
        return Plot(WIDTH, self.height, [*marks, Mark(f"M12 {base}h{bar / pixel:.0f}", "scale")], [text])


def fit_frame(ground: Ground, points: np.ndarray) -> Frame:
    low, high = points.min(axis=0), points.max(axis=0)
    across, up = np.maximum(high - low, 1e-9)
    scale = min((WIDTH - 2 * MARGIN) / across, (HIGHEST - 2 * MARGIN) / up)
    return Frame(ground, (low + high) / 2, scale, max(round(up * scale) + 2 * MARGIN, LOWEST))
