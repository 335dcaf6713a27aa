"""One deep tree, which parts rows until those of a leaf share a distribution."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from synth_assets.model.groups import has_group
from synth_assets.model.trees.splits import Binned, best_split, goes_right
from synth_assets.space.compiled import kernel


@dataclass(frozen=True)
class Tree:
    nodes: np.ndarray  # (nodes, 4): feature, low, span and left child. A leaf is its own left child and sends all left
    leaf_of_node: np.ndarray
    depth: int

    def find(self, bins: np.ndarray) -> np.ndarray:
        """Each row's leaf."""
        return _find(bins, self.nodes, self.leaf_of_node, self.depth)


def grow_tree(
    data: Binned,
    targets_of: Callable[[np.ndarray], np.ndarray],
    *,
    least: int,
    min_gain: float,
    max_depth: int,
    min_group: int,
) -> tuple[Tree, list[np.ndarray]]:
    """The tree, and the rows of each leaf.

    `targets_of` describes a node's rows in columns of unit variance, so that a split's gain is a chi-squared statistic.
    """
    members, depths = [np.arange(len(data.units), dtype=np.uint32)], [0]
    nodes: list[tuple[int, int, int, int]] = []
    leaves: list[np.ndarray] = []
    leaf_of_node = []
    for rows, depth in zip(members, depths, strict=True):  # both grow as nodes are split
        leaf_of_node.append(len(leaves))
        if len(rows) >= 2 * least and depth < max_depth:
            targets, one_node = np.ascontiguousarray(targets_of(rows), np.float32), np.zeros(len(rows), np.uint8)
            predictor, low, span, gain = best_split(
                data.bins, data.widths, data.nominal, rows, one_node, 1, targets, least
            )
            right = data.bins[predictor, rows] - np.uint8(low) > span
            sides = [rows[~right], rows[right]]
            if gain > min_gain and all(has_group(data.units[side], min_group) for side in sides):
                nodes.append((data.features[predictor], low, span, len(members)))
                members += sides
                depths += [depth + 1] * 2
                continue
        nodes.append((0, 0, 255, len(nodes)))
        leaves.append(rows)
    return Tree(np.array(nodes, np.uint32), np.array(leaf_of_node, np.uint32), depths[-1]), leaves


@kernel
def _find(bins: np.ndarray, nodes: np.ndarray, leaf_of_node: np.ndarray, depth: int) -> np.ndarray:
    at = np.zeros(bins.shape[1], np.uint32)
    for _ in range(depth):  # level by level, so that rows overlap in the processor and nothing branches
        for i in range(len(at)):
            node = at[i]
            at[i] = nodes[node, 3] + goes_right(
                bins[nodes[node, 0], i], np.uint8(nodes[node, 1]), np.uint8(nodes[node, 2])
            )
    for i in range(len(at)):
        at[i] = leaf_of_node[at[i]]
    return at
