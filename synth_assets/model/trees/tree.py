"""One deep tree, which parts rows until those of a leaf share a distribution."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from synth_assets.model.groups import has_group
from synth_assets.model.trees.splits import Binned, best_split, goes_right
from synth_assets.space.compiled import kernel

CHUNK = 2048  # rows whose bins stay in the first-level cache while all splits pass over them


@dataclass(frozen=True)
class Tree:
    """All rows start in leaf 0. Split k moves those of one leaf that go right to the new leaf k + 1."""

    splits: np.ndarray  # (leaves - 1, 4): feature, low, span and the leaf that is split

    @property
    def features(self) -> set[int]:
        return set(self.splits[:, 0].tolist())

    def find(self, bins: np.ndarray) -> np.ndarray:
        """Each row's leaf."""
        leaf = np.zeros(bins.shape[1], np.uint8 if len(self.splits) < 256 else np.uint16)
        _find(leaf, bins, self.splits)
        return leaf.astype(np.uint32)


def grow_tree(
    data: Binned,
    targets_of: Callable[[np.ndarray], np.ndarray],
    *,
    least: int,
    min_gain: float,
    max_leaves: int,
    min_group: int,
) -> tuple[Tree, list[np.ndarray]]:
    """The tree, grown by the best split first, and the rows of each leaf.

    `targets_of` describes a leaf's rows in columns of unit variance, so that a split's gain is a chi-squared statistic.
    """
    members, splits = [np.arange(len(data.units), dtype=np.uint32)], list[tuple[int, int, int, int]]()
    offers: list[tuple[float, int, int, int, int]] = []

    def offer(leaf: int) -> None:
        rows = members[leaf]
        if len(rows) >= 2 * least:
            targets, one_node = np.ascontiguousarray(targets_of(rows), np.float32), np.zeros(len(rows), np.uint8)
            predictor, low, span, gain = best_split(
                data.bins, data.widths, data.nominal, rows, one_node, 1, targets, least
            )
            if gain > min_gain:
                heapq.heappush(offers, (-gain, leaf, predictor, low, span))

    offer(0)
    while offers and len(members) < max_leaves:
        _, leaf, predictor, low, span = heapq.heappop(offers)
        rows = members[leaf]
        right = data.bins[predictor, rows] - np.uint8(low) > span
        if has_group(data.units[rows[right]], min_group) and has_group(data.units[rows[~right]], min_group):
            splits.append((data.features[predictor], low, span, leaf))
            members[leaf] = rows[~right]
            members.append(rows[right])
            offer(leaf)
            offer(len(members) - 1)
    return Tree(np.array(splits, np.int32).reshape(-1, 4)), members


@kernel
def _find(leaf: np.ndarray, bins: np.ndarray, splits: np.ndarray) -> None:
    # Every split looks at every row. That vectorises, and beats walking each row down by several times.
    for start in range(0, len(leaf), CHUNK):
        own = leaf[start : start + CHUNK]
        for k in range(len(splits)):
            column, low, span = (
                bins[splits[k, 0], start : start + CHUNK],
                np.uint8(splits[k, 1]),
                np.uint8(splits[k, 2]),
            )
            parent, child = leaf.dtype.type(splits[k, 3]), leaf.dtype.type(k + 1)
            for i in range(len(own)):
                own[i] = max(
                    own[i], child if (own[i] == parent) & goes_right(column[i], low, span) else leaf.dtype.type(0)
                )
