"""Points within cells: drawing them, and telling which patch of its cell each lies in."""

import numpy as np

from synth_assets.space.compiled import kernel, random_bits

PATCHES = 4  # in a cell: its quadrants, or four slices if it is long
QUADRANTS = np.array([[-0.5, -0.5], [-0.5, 0.5], [0.5, -0.5], [0.5, 0.5]])
SLICES = np.array([[0, -0.75], [0, -0.25], [0, 0.25], [0, 0.75]])
# Successive points step by the reciprocals of the plastic number and its square, in 2⁻³², which covers a square evenly.
STEPS = (3242174889, 2447445414)
RUN = 64  # points, after which the sequence starts afresh, so that a large sample shows no lattice


@kernel
def fill(
    centres: np.ndarray, half_axes: np.ndarray, cell: np.ndarray, pole: float, key: np.uint64
) -> tuple[np.ndarray, np.ndarray]:
    """A uniform point in each cell. Those past the `pole` are reflected."""
    x, y, start = np.empty(len(cell)), np.empty(len(cell)), 0
    for i in range(len(cell)):
        start = i if cell[i] != cell[start] or i - start == RUN else start
        bits, c = random_bits(key, start), np.uint32(cell[i])
        a = np.int32(np.uint32(bits) + np.uint32(i) * np.uint32(STEPS[0])) * 2.0**-31
        b = np.int32(np.uint32(bits >> np.uint64(32)) + np.uint32(i) * np.uint32(STEPS[1])) * 2.0**-31
        x[i] = centres[c, 0] + half_axes[c, 0, 0] * a + half_axes[c, 0, 1] * b
        north = centres[c, 1] + half_axes[c, 1, 0] * a + half_axes[c, 1, 1] * b
        y[i] = np.copysign(2 * pole, north) - north if abs(north) > pole else north
    return x, y


@kernel
def find_patches(
    centres: np.ndarray, inverse_axes: np.ndarray, is_long: np.ndarray, cell: np.ndarray, x: np.ndarray, y: np.ndarray
) -> np.ndarray:
    patch = np.empty(len(cell), np.uint32)
    for i in range(len(cell)):
        c = np.uint32(cell[i])
        dx, dy = x[i] - centres[c, 0], y[i] - centres[c, 1]
        across = inverse_axes[c, 0, 0] * dx + inverse_axes[c, 0, 1] * dy
        along = inverse_axes[c, 1, 0] * dx + inverse_axes[c, 1, 1] * dy
        in_slices = (along >= -0.5) + (along > 0) + (along > 0.5)
        patch[i] = PATCHES * c + (in_slices if is_long[c] else 2 * (across > 0) + (along > 0))
    return patch
