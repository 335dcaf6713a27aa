"""A sum of oblivious trees. All nodes of a level make the same split, so finding a leaf is a few byte comparisons."""

from dataclasses import dataclass

import numpy as np

from synth_assets.model.trees.splits import goes_right
from synth_assets.space.compiled import inlined, kernel

CHUNK = 512  # rows whose leaves stay in the first-level cache while all trees pass over them


@dataclass(frozen=True)
class Forest:
    splits: np.ndarray  # (trees, depth, 3): feature, low and span
    leaves: np.ndarray  # (trees, outputs, 2 ** depth)

    @property
    def features(self) -> set[int]:
        return set(self.splits[..., 0].ravel().tolist())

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
    room = np.empty((len(splits), CHUNK), np.uint8)
    for start in range(0, sums.shape[1], CHUNK):
        size = min(CHUNK, sums.shape[1] - start)
        for tree in range(len(splits)):
            find_leaves(room[tree, :size], bins, start, splits[tree])
        for output in range(len(sums)):
            own, whole = sums[output, start : start + size], len(splits) // 4 * 4
            for tree in range(0, whole, 4):  # four look-ups to each load and store of the sum
                a, b, c, d = (
                    leaves[tree, output],
                    leaves[tree + 1, output],
                    leaves[tree + 2, output],
                    leaves[tree + 3, output],
                )
                at_a, at_b, at_c, at_d = room[tree], room[tree + 1], room[tree + 2], room[tree + 3]
                for i in range(size):
                    own[i] += (a[at_a[i]] + b[at_b[i]]) + (c[at_c[i]] + d[at_d[i]])
            for tree in range(whole, len(splits)):
                a, at_a = leaves[tree, output], room[tree]
                for i in range(size):
                    own[i] += a[at_a[i]]
