"""Rows that meet a condition, by rejection: a candidate leaves at the first step that rules it out.

Cells that a region cannot reach offer no candidates, and a class that depends on the place alone is drawn directly.
Neither changes the distribution, which is that of the matching rows in an endless unconditioned sample.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from synth_assets.model.expressions.expression import Expression
from synth_assets.model.sampling.block import Block, joined
from synth_assets.model.sampling.dealing import BLOCK_ROWS, Dealer
from synth_assets.model.sampling.decoding import Values, columns_of
from synth_assets.model.sampling.sampler import Points
from synth_assets.model.sampling.setting import X, Y
from synth_assets.model.steering.blocks import count, taken
from synth_assets.model.steering.classes import Class
from synth_assets.model.steering.where import Where
from synth_assets.space.tiling import share_rows

WIDEST_AUDIT = 64  # at least one candidate in this many is taken through every step, to see whether it breaks a rule
TRIES_IN_PLACE = 32  # about as many as the sampler gives a row before it moves to another cell
TRIES_ON_ROUTE = 8  # and about as many as it gives a trip before it draws other ends
POINT, ENTRY = -2, -1  # when a column is known, if no step draws it

type Candidates = np.ndarray | Block  # their cells; or trips that are tried again, and keep both their ends


@dataclass(frozen=True)
class Sieve:
    dealer: Dealer
    where: Where
    field_key: np.uint64
    weights: np.ndarray  # of the cells, as sources of candidates
    direct: Class | None = None

    @cached_property
    def _due(self) -> dict[int, Where]:
        """The conjuncts by the step after which they can be judged."""
        known = dict.fromkeys([*self.where.axes, *self.where.regions], POINT)
        known |= {step.variable.name: k for k, step in enumerate(self.dealer.sampler.steps)}
        due: dict[int, list[Expression]] = {}
        for part in self.where.conjuncts:
            due.setdefault(max(known.get(name, ENTRY) for name in part.columns), []).append(part)
        return {k: replace(self.where, conjuncts=tuple(parts)) for k, parts in due.items()}

    def sift(self, candidates: int, rate: float, rng: np.random.Generator) -> Values:
        """The matching rows among so many candidates, of which about `rate` should match. Empty if none does."""
        cumulative = rng.multinomial(candidates, self.weights / self.weights.sum()).cumsum()
        blocks = (
            share_rows(cumulative, candidates, 0.5, start, min(start + BLOCK_ROWS, candidates))
            for start in range(0, candidates, BLOCK_ROWS)
        )
        decided, steps = max(self._due) + 1, len(self.dealer.sampler.steps)
        offered = self._with_retries(blocks, int(np.clip(0.5 / rate, 1, WIDEST_AUDIT)), rng)
        passed = [block for some in offered if (block := self._decide(some, decided, rng))]
        block = self._advance(joined(passed), range(max(decided, 0), steps), rng) if passed else None
        return block.values if block else {}

    def choose(self, values: Values, rows: range, rng: np.random.Generator) -> Values:
        """What `sift` found, to fill as many of the plan's `rows` as it can. It lies cell by cell, so is shuffled."""
        return self._with_shapes(taken(values, rng.permutation(count(values))[: len(rows)]), rng)

    def _with_shapes(self, values: Values, rng: np.random.Generator) -> Values:
        """Less the rows that no longer match, since a shape's centroid may move."""
        values = self.dealer.with_shapes(values, rng)
        return taken(values, self._meeting(self.where, values)) if self.dealer.shapes else values

    def _with_retries(
        self, blocks: Iterator[Candidates], stride: int, rng: np.random.Generator
    ) -> Iterator[Candidates]:
        """The candidates, and more for each that breaks a rule, since the sampler draws those again.

        A candidate that leaves early never shows whether it would, so one in each `stride` stands in for all
        (Russian roulette). Its retries should give less than a matching row, or rows would come in clumps.
        """
        sampler = self.dealer.sampler
        is_guarded = sampler.setting is not None and any(step.guards for step in sampler.steps)
        for tries in range(TRIES_IN_PLACE):
            audited = []
            for some in blocks:
                audited.append(some.take(np.arange(rng.integers(stride), len(some), stride)))
                yield some
            if not is_guarded or not audited:
                return
            on_route = sampler.has_routes and tries < TRIES_ON_ROUTE
            broken = [self._broken(some, rng, on_route=on_route) for some in _blocks(joined(audited))]
            blocks = (again for some in broken for again in _blocks(some, stride))

    def _broken(self, some: Candidates, rng: np.random.Generator, *, on_route: bool) -> Candidates:
        block = self._start(some, rng)
        rows = np.flatnonzero(self.dealer.sampler.attempt(replace(block, values=dict(block.values)), rng))
        return block.take(rows) if on_route else block.cell[rows]

    def _start(self, some: Candidates, rng: np.random.Generator, points: Points | None = None) -> Block:
        if isinstance(some, Block):
            return some
        return self.dealer.sampler.start(some, rng, self.dealer.field_key(self.field_key), points)

    def _decide(self, some: Candidates, steps: int, rng: np.random.Generator) -> Block | None:
        """The candidates that meet every conjunct, with their first `steps` taken."""
        setting, points = self.dealer.sampler.setting, None
        if setting and POINT in self._due:
            x, y = (some.values[X], some.values[Y]) if isinstance(some, Block) else setting.cells.draw(some, rng)
            kept = np.flatnonzero(self._due[POINT].holds(self.where.place_columns(x, y)))
            some, points = some.take(kept), (x[kept], y[kept])
        if not len(some):
            return None
        block = self._start(some, rng, points)
        if ENTRY in self._due:
            block = block.take(np.flatnonzero(self._meeting(self._due[ENTRY], block.values)))
        return self._advance(block, range(steps), rng)

    def _advance(self, block: Block, steps: range, rng: np.random.Generator) -> Block:
        sampler, alive = self.dealer.sampler, np.ones(len(block), bool)
        for k in steps:
            if not len(block):
                break
            if self.direct and k == self.direct.step:
                block = self.direct.draw(sampler.steps[k], block.take(np.flatnonzero(alive)), rng)
                alive = np.ones(len(block), bool)
            else:
                alive[sampler.advance(sampler.steps[k], block, rng)[1]] = False
            if k in self._due and len(block):
                alive &= self._meeting(self._due[k], block.values)
            if k == steps[-1] or alive.sum() < 0.8 * len(block):  # to drop rows costs about as much as a step
                block, alive = block.take(np.flatnonzero(alive)), np.ones(alive.sum(), bool)
        return block

    def _meeting(self, where: Where, values: Values) -> np.ndarray:
        columns = columns_of(self.dealer.schema, values)
        reads = {name for part in where.conjuncts for name in part.columns}
        return where.holds(columns if reads <= columns.keys() else columns | where.place_columns(values[X], values[Y]))


def _blocks(some: Candidates, repeats: int = 1) -> Iterator[Candidates]:
    rows = np.arange(len(some)).repeat(repeats)
    return (some.take(rows[start : start + BLOCK_ROWS]) for start in range(0, len(rows), BLOCK_ROWS))
