"""Drawing a block of rows: where, then what. A row that cannot keep the rules is drawn afresh, never patched."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from synth_assets.errors import InputError
from synth_assets.model.copulas.copula import Copula, CopulaLatent
from synth_assets.model.sampling.block import Block, empty_block
from synth_assets.model.sampling.setting import Setting, X, Y
from synth_assets.model.sampling.step import Draw, Step

STEP_RETRIES = 3
ROUNDS_ON_ROUTE = 2  # in which a trip keeps both its ends, or the routes on which rules often fail would thin out
ROUNDS_IN_PLACE = 7  # after these, a row that keeps failing moves to another cell
MAX_ROUNDS = 15
SPARE_ROWS = 256  # a round this small costs no more than a round of one row, so failed rows get several tries in it

Points = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Sampler:
    setting: Setting | None
    steps: tuple[Step, ...]
    features: int
    copula: Copula | None = None

    @cached_property
    def _predictive(self) -> set[int]:
        return {feature for step in self.steps for feature in step.features}

    @cached_property
    def _has_field(self) -> bool:
        return any(step.field_share for step in self.steps)

    @property
    def has_routes(self) -> bool:
        return bool(self.setting and self.setting.kind and not self.setting.sites)

    def start(
        self, cell: np.ndarray, rng: np.random.Generator, field_key: np.uint64 | None, at: Points | None = None
    ) -> Block:
        """Rows that have their place and nothing else."""
        block = empty_block(cell, self.features)
        if self.setting:
            self.setting.enter(block, *(at or self.setting.cells.draw(cell, rng)), field_key, rng)
        return block

    def advance(self, step: Step, block: Block, rng: np.random.Generator) -> tuple[Draw, np.ndarray]:
        """Take one step. Returns what it drew, and the rows that break a rule."""
        joint = step.body is not None and isinstance(step.body.latent, CopulaLatent)
        if joint and self.copula and block.joint is None:
            block.joint = self.copula.draw(block, rng)
        draw, failed = step.settle(block, rng, 0 if joint and not step.chooser else STEP_RETRIES)
        if step.feature in self._predictive:
            block.expose(step.feature, step.variable.scale, draw.values)
        return draw, failed

    def attempt(self, block: Block, rng: np.random.Generator) -> np.ndarray:
        """Take every step. Returns which rows break a rule."""
        broken = np.zeros(len(block), bool)
        for step in self.steps:
            broken[self.advance(step, block, rng)[1]] = True
        return broken

    def draw(
        self, cell: np.ndarray, rng: np.random.Generator, field_key: np.uint64, at: Points | None = None
    ) -> dict[str, np.ndarray]:
        """Every variable, and X and Y, for a row in each given cell: at the given points, or at fresh ones."""
        key = field_key if self._has_field else None
        block = begun = self.start(cell, rng, key, at)
        pending, values = np.flatnonzero(self.attempt(block, rng)), block.values
        for round_ in range(MAX_ROUNDS):
            if not len(pending):
                return values
            tries = min(2 << round_, 256) if len(pending) > SPARE_ROWS else max(SPARE_ROWS // len(pending), 2 << round_)
            rows = pending.repeat(max(min(tries, 4 * max(len(cell), 4096) // len(pending)), 1))
            moved = cell[rows]
            if round_ >= ROUNDS_IN_PLACE and self.setting and at is None:
                weights = self.setting.cells.weights
                moved = rng.choice(len(weights), len(rows), p=weights).astype(np.int32)
            if round_ < ROUNDS_ON_ROUTE and self.has_routes:
                block = replace(begun.take(rows), joint=None)
            else:
                block = self.start(moved, rng, key, at and (at[0][rows], at[1][rows]))
            good = np.flatnonzero(~self.attempt(block, rng))
            mended, first = np.unique(rows[good], return_index=True)
            for name, column in values.items():
                if at is None or name not in (X, Y):
                    column[mended] = block.values[name][good[first]]
            pending = np.setdiff1d(pending, mended, assume_unique=True)
        if not len(pending):
            return values
        rules = [guard.rule for step in self.steps for guard in step.guards]
        worst = max(rules, key=lambda rule: rule.broken(block.values).sum())
        raise InputError(
            f"Almost no row that the model draws keeps the rule {worst.text}. Loosen it, or state it as a formula."
        )
