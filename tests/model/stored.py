"""Models as format 1 saved them, which every later release must still load.

`python -m tests.model.stored` writes them again. Once a release has the format, a change needs a new format instead.
"""

from pathlib import Path

import numpy as np

import synth_assets as sa
from tests.towns import GRID, METHODS, town

FOLDER = Path(__file__).with_name("format_1")


def source():
    return town(np.random.default_rng(1), 500)


if __name__ == "__main__":
    for method in METHODS:
        sa.fit(source(), location=GRID, method=method).save(FOLDER / method)
