"""A sum of oblivious trees. Every node of a level makes the same split, so a leaf's number is a few byte comparisons."""

from dataclasses import dataclass

import numpy as np

from synth_assets.model.trees.splits import goes_right
from synth_assets.space.compiled import inlined, kernel

CHUNK = 1024  # rows whose sums stay in the first-level cache while all trees pass over them


@dataclass(frozen=True)
class Forest:
    splits: np.ndarray  # (trees, depth, 3): feature, low and span
    leaves: np.ndarray  # (trees, outputs, 2 ** depth)

    def add_to(self, sums: np.ndarray, bins: np.ndarray) -> None:
        """Add each row's leaves to `sums`, which is (outputs, rows)."""
        if len(self.splits):
            _add(sums, bins, self.splits, self.leaves)


@inlined
def find_leaves(leaf: np.ndarray, bins: np.ndarray, start: int, splits: np.ndarray) -> None:
    """Fill `leaf` for the rows from `start` on. Bit d says which way a row went at level d."""
    leaf[:] = 0
    for level in range(len(splits)):
        column = bins[splits[level, 0], start : start + len(leaf)]
        low, span, bit = np.uint8(splits[level, 1]), np.uint8(splits[level, 2]), np.uint8(1 << level)
        for i in range(len(leaf)):
            leaf[i] |= bit if goes_right(column[i], low, span) else np.uint8(0)


@kernel
def _add(sums: np.ndarray, bins: np.ndarray, splits: np.ndarray, leaves: np.ndarray) -> None:
    room, own = np.empty(CHUNK, np.uint8), np.empty((len(sums), CHUNK), np.float32)
    for start in range(0, sums.shape[1], CHUNK):
        size = min(CHUNK, sums.shape[1] - start)
        leaf = room[:size]
        own[:] = 0
        for tree in range(len(splits)):
            find_leaves(leaf, bins, start, splits[tree])
            for output in range(len(sums)):
                for i in range(size):
                    own[output, i] += leaves[tree, output, leaf[i]]
        for output in range(len(sums)):
            for i in range(size):
                sums[output, start + i] += own[output, i]
