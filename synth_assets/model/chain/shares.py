"""Choosing among any number of states by their shares in the row's cell, or in its leaf of a tree."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from synth_assets.model.chain.training import Lesson
from synth_assets.model.sampling.block import Block
from synth_assets.model.sampling.noise import Noise
from synth_assets.model.trees.tree import Tree, grow_tree
from synth_assets.space.compiled import kernel

LEAST_ROWS = 10
MIN_GAIN = 16.0
MAX_LEAVES = 4096


@dataclass(frozen=True)
class Shares:
    tree: Tree | None  # None when each cell is a leaf, or there is only one
    starts: np.ndarray  # each leaf's first entry, and then the end
    states: np.ndarray  # by entry
    weights: np.ndarray

    @property
    def features(self) -> set[int]:
        return self.tree.features if self.tree else set()

    @cached_property
    def _cumulative(self) -> np.ndarray:
        leaf = np.arange(len(self.starts) - 1).repeat(np.diff(self.starts))
        running = np.cumsum(self.weights / np.bincount(leaf, self.weights)[leaf])
        return (running - leaf).astype(np.float32)

    def leaves(self, block: Block) -> np.ndarray:
        if self.tree:
            return self.tree.find(block.bins)
        return block.cell.astype(np.uint32) if len(self.starts) > 2 else np.zeros(len(block), np.uint32)

    def draw(self, block: Block, noise: Noise, rng: np.random.Generator) -> np.ndarray:
        leaf = self.leaves(block)
        return _pick(leaf, noise.uniforms(block, rng), self.starts, self.states, self._cumulative)

    def favouring(self, log_odds: np.ndarray) -> Shares:
        return replace(self, weights=self.weights * np.exp(log_odds)[self.states])


def count_shares(leaf: np.ndarray, state: np.ndarray, leaves: int, tree: Tree | None = None) -> Shares:
    """A leaf with no rows gets the commonest state."""
    states, empty = int(state.max()) + 1, np.setdiff1d(np.arange(leaves), leaf)
    keys = np.concatenate([leaf.astype(np.int64) * states + state, empty * states + np.bincount(state).argmax()])
    pairs, counts = np.unique(keys, return_counts=True)
    starts = np.searchsorted(pairs // states, np.arange(leaves + 1)).astype(np.uint32)
    return Shares(tree, starts, (pairs % states).astype(np.uint32), counts.astype(float))


def fit_shares(lesson: Lesson, state: np.ndarray, rng: np.random.Generator) -> Shares:
    # Splits are judged on the states' positions and on two random codes, which between them tell any two apart.
    codes = np.column_stack([lesson.target, rng.normal(size=(state.max() + 1, 2))[state]])

    def targets_of(rows: np.ndarray) -> np.ndarray:
        centred = codes[rows] - codes[rows].mean(0)
        return centred / (centred.std(0) + 1e-6)

    limits = {"least": LEAST_ROWS, "max_leaves": MAX_LEAVES, "min_group": lesson.min_group}
    tree, members = grow_tree(lesson.binned({}), targets_of, min_gain=MIN_GAIN, **limits)
    leaf = np.arange(len(members)).repeat([len(rows) for rows in members])
    return count_shares(leaf, state[np.concatenate(members)], len(members), tree)


@kernel
def _pick(
    leaf: np.ndarray, uniforms: np.ndarray, starts: np.ndarray, states: np.ndarray, cumulative: np.ndarray
) -> np.ndarray:
    out = np.empty(len(leaf), np.uint32)
    for i in range(len(leaf)):
        low, high = np.int64(starts[leaf[i]]), np.int64(starts[leaf[i] + 1]) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if cumulative[middle] < uniforms[i] else (low, middle)
        out[i] = states[low]
    return out
