"""Drawing a class directly: cells in proportion to its chance there, and then only the levels that are asked for."""

from dataclasses import dataclass

import numpy as np

from synth_assets.model.chain.shares import Shares
from synth_assets.model.sampling.block import Block
from synth_assets.model.sampling.dealing import BLOCK_ROWS, Dealer
from synth_assets.model.sampling.sampler import Sampler
from synth_assets.model.sampling.step import Step
from synth_assets.model.steering.blocks import put
from synth_assets.model.steering.chances import state_chances
from synth_assets.model.steering.where import Where

PROBES = 32  # points in each cell, at which the chance is looked up
NEIGHBOURS = 5  # a cell's corner may be like the cell beside it
MARGIN = 1.5
COMMON = 0.2  # a class with more than this share is as quickly found by rejection
MAX_STATES = 64


@dataclass(frozen=True)
class Class:
    step: int
    states: np.ndarray  # that the condition allows
    ceilings: np.ndarray  # by cell, on the chance of those

    def draw(self, step: Step, block: Block, rng: np.random.Generator) -> Block:
        """The rows that get one of the states, from cells that were offered in proportion to their ceilings.

        A row whose chance is above its ceiling counts more than once, so that a ceiling set too low biases nothing.
        """
        if not len(block):
            return block
        running = state_chances(step, block, self.states[:, None], field=True).cumsum(0)
        copies = running[-1] / self.ceilings[block.cell] + rng.random(len(block))
        rows = np.arange(len(block)).repeat(copies.astype(np.int64))
        picked = (running[:-1, rows] <= rng.random(len(rows)) * running[-1, rows]).sum(0)
        block = block.take(rows)
        put(step, block, step.constants[self.states[picked]])
        return block


def find_class(
    dealer: Dealer, where: Where, weights: np.ndarray, rows: int, field_key: np.uint64, rng: np.random.Generator
) -> Class | None:
    """The rarest class in `where` that can be drawn directly, if that would pay. `weights` are the cells'."""
    sampler = dealer.sampler
    allowed = {k: _allowed(sampler.steps[k], where) for k in _placed_steps(sampler) if not dealer.sites}
    shares = {k: sampler.steps[k].shares[states].sum() for k, states in allowed.items() if len(states) <= MAX_STATES}
    k = min(shares, key=shares.__getitem__, default=None)
    if k is None or not 0 < shares[k] < COMMON:
        return None
    step, states = sampler.steps[k], allowed[k]
    is_even = isinstance(step.chooser, Shares) and step.chooser.tree is None and not step.field_share
    probes = np.flatnonzero(weights).astype(np.int32).repeat(1 if is_even else PROBES)
    if len(probes) > max(rows / shares[k], BLOCK_ROWS):
        return None
    ceilings = np.zeros(len(weights))
    for cell in np.array_split(probes, len(probes) // BLOCK_ROWS + 1):
        block = sampler.start(cell, rng, dealer.field_key(field_key))
        np.maximum.at(ceilings, cell, state_chances(step, block, states[:, None], field=True).sum(0))
    if not is_even:
        if sampler.setting:
            cells = sampler.setting.cells
            near = cells.index.query(cells.index.data, range(1, min(NEIGHBOURS, cells.index.n) + 1))[1]
            ceilings[cells.on_map] = ceilings[cells.on_map][near].max(1)
        ceilings = np.minimum(MARGIN * ceilings + shares[k], 1)
    return Class(k, states, ceilings)


def _placed_steps(sampler: Sampler) -> list[int]:
    """The steps that choose among constants, and by nothing but the place."""
    drawn = {step.feature for step in sampler.steps}
    return [
        k
        for k, step in enumerate(sampler.steps)
        if step.chooser and not (step.body or step.formulas or step.forced or step.guards or step.features & drawn)
    ]


def _allowed(step: Step, where: Where) -> np.ndarray:
    name, allowed = step.variable.name, np.ones(len(step.constants), bool)
    for part in where.conjuncts:
        if part.columns == (name,):
            allowed &= part.evaluate({name: step.constants}) == 1
    return np.flatnonzero(allowed)
