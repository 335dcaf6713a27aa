"""The real rows as a block, and the part of them that one fit learns from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from synth_assets.model.marginals.variables import Variable
from synth_assets.model.sampling.block import SCRATCH, SCRATCH_BINS, Block, bin_scores
from synth_assets.model.trees.splits import Binned
from synth_assets.space.placement import caution
from synth_assets.space.rings import Rings, Surroundings

TAIL_SHARE = 0.05
MAX_PREDICTORS = 80
UNITS_PER_PREDICTOR = 5


@dataclass(frozen=True)
class Training:
    """Private."""

    variables: tuple[Variable, ...]  # those that are drawn, then those that the place gives
    block: Block
    units: np.ndarray
    rings: Rings | None
    min_group: int

    @cached_property
    def feature(self) -> dict[str, int]:
        return {variable.name: SCRATCH + i for i, variable in enumerate(self.variables)}

    def variable(self, name: str) -> Variable:
        return self.variables[self.feature[name] - SCRATCH]

    @cached_property
    def tails(self) -> dict[int, np.ndarray]:
        """For each drawn measure's feature: the first bins past its lowest and into its highest twentieth, or so."""
        cuts = {}
        for feature, variable in enumerate(self.variables, SCRATCH):
            if variable.marginal and variable.name in self.block.values:
                below = np.bincount(self.block.bins[feature]).cumsum() / len(self.units)
                cuts[feature] = np.abs(below - np.array([[TAIL_SHARE], [1 - TAIL_SHARE]])).argmin(1) + 1
        return cuts

    def lesson(self, rows: np.ndarray, target: np.ndarray, predictors: Sequence[str]) -> Lesson:
        """For predicting the normal scores `target` of `rows`. Of too many predictors, the most correlated are kept."""
        features = np.array([self.feature[name] for name in predictors], np.int32)
        scores, units = self.block.scores[features].take(rows, axis=1), self.units[rows]
        room = min(MAX_PREDICTORS, np.count_nonzero(np.bincount(units)) // UNITS_PER_PREDICTOR)
        spread = scores.std(1)
        pull = np.abs(scores @ (target - target.mean()).astype(np.float32)) / (spread + 1e-6)
        kept = np.sort(np.argsort(-pull * (spread > 1e-4), kind="stable")[:room])
        patch = self.block.patch[rows]
        around = self.rings.among(rows) if self.rings else None
        variables = [self.variable(predictors[k]) for k in kept]
        bins = self.block.bins[features[kept]].take(rows, axis=1)
        return Lesson(target, variables, features[kept], bins, scores[kept], patch, units, around, self.min_group)


@dataclass(frozen=True)
class Lesson:
    target: np.ndarray
    predictors: list[Variable]
    features: np.ndarray
    bins: np.ndarray
    scores: np.ndarray
    patch: np.ndarray
    units: np.ndarray
    surroundings: Surroundings | None
    min_group: int

    @cached_property
    def rows_per_unit(self) -> float:
        """By how much rows overstate the evidence, if those of a unit are much alike."""
        return len(self.units) / np.count_nonzero(np.bincount(self.units))

    @cached_property
    def caution(self) -> float:
        return caution(round(len(self.units) / self.rows_per_unit))

    def binned(self, scratch: dict[int, np.ndarray]) -> Binned:
        """The predictors for trees, with these predicted scores in a block's scratch rows."""
        own = [bin_scores(scores.astype(np.float32), np.empty(len(scores), np.uint8)) for scores in scratch.values()]
        return Binned(
            np.vstack([*own, self.bins]),
            np.array([SCRATCH_BINS] * len(own) + [v.scale.width for v in self.predictors], np.int64),
            np.array([False] * len(own) + [v.levels > 0 or v.scale.width <= 16 for v in self.predictors]),
            np.array([*scratch, *self.features], np.int32),
            self.units,
        )
