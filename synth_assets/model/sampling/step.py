"""One variable's draw: first its state (a level, a null, a point mass, a formula or the body), then its value."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from synth_assets.model.chain.odds import Odds
from synth_assets.model.chain.shares import Shares
from synth_assets.model.marginals.variables import Variable
from synth_assets.model.rules.formulas import Formula, rounded
from synth_assets.model.rules.rule import FLOAT_SLACK, Forced, Rule
from synth_assets.model.sampling.block import Block
from synth_assets.model.sampling.body import Body
from synth_assets.model.sampling.noise import Noise

SPARSE_BODY = 0.2  # a body drawn in fewer rows than this share is drawn for those rows alone
MAX_SNAP = 1e-5  # of a column's range: far from zero, float32's error would span values that really differ


@dataclass(frozen=True)
class Guard:
    rule: Rule
    tolerated: float = 0.0  # the share of offending rows that stay, so that a rule keeps its rate of exceptions


@dataclass(frozen=True)
class Draw:
    values: np.ndarray
    state: np.ndarray | None
    scores: np.ndarray | None  # of the body

    def put(self, rows: np.ndarray, other: Draw) -> None:
        for own, new in ((self.values, other.values), (self.state, other.state), (self.scores, other.scores)):
            if own is not None:
                own[rows] = new


@dataclass(frozen=True)
class Step:
    variable: Variable
    feature: int
    constants: np.ndarray  # by state; NaN for null, for formulas and for the body
    shares: np.ndarray  # of the states in the source
    formulas: tuple[tuple[int, Formula], ...]  # with their states
    chooser: Odds | Shares | None  # None with a single state
    body: Body | None
    body_state: int
    forced: tuple[Forced, ...] = ()  # rules that give some rows their value, whatever is drawn
    field_share: float = 0.0
    guards: tuple[Guard, ...] = ()  # the rules that can be judged once this variable is known

    @property
    def features(self) -> set[int]:
        return {feature for part in (self.chooser, self.body) if part for feature in part.features}

    def draw(self, block: Block, rng: np.random.Generator) -> Draw:
        state = self.chooser.draw(block, Noise(2 * self.feature, self.field_share), rng) if self.chooser else None
        values, scores = self._draw_body(self.body, block, state, rng) if self.body else (None, None)
        if state is None and values is None:
            values = (
                self._evaluate(self.formulas[0][1], block) if self.formulas else np.full(len(block), self.constants[0])
            )
        elif state is not None:
            chosen = self.constants.take(state)
            values = chosen if values is None else np.where(state == self.body_state, values, chosen)
            for own, formula in self.formulas:
                values = np.where(state == own, self._evaluate(formula, block), values)
        assert values is not None
        for rule in self.forced:
            values[rule.applies(block.values)] = rule.value
        return Draw(values, state, scores)

    def is_free(self, block: Block) -> np.ndarray:
        """The rows whose value no rule forces."""
        return ~np.logical_or.reduce(
            [np.zeros(len(block), bool), *(rule.applies(block.values) for rule in self.forced)]
        )

    def _evaluate(self, formula: Formula, block: Block) -> np.ndarray:
        values = rounded(formula.evaluate(block.values), self.variable.decimals)
        if not (marginal := self.variable.marginal) or not len(masses := self._unrounded_masses):
            return values
        nearest = masses[np.searchsorted((masses[1:] + masses[:-1]) / 2, values)]
        slack = np.minimum(
            5 * FLOAT_SLACK * (np.abs(nearest) + masses.std()), MAX_SNAP * (marginal.high - marginal.low)
        )
        return np.where(np.abs(values - nearest) <= slack, nearest, values)

    @cached_property
    def _unrounded_masses(self) -> np.ndarray:
        """Common values that a formula would miss in their last digits, as when the source once held float32."""
        marginal = self.variable.marginal
        return marginal.point_masses()[0] if marginal and self.variable.decimals is None else np.empty(0)

    def _draw_body(
        self, body: Body, block: Block, state: np.ndarray | None, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        noise = Noise(2 * self.feature + 1, self.field_share)
        if self.shares[self.body_state] >= SPARSE_BODY:
            scores = body.scores(block, noise, rng)
            return body.values(block, scores, rng), scores
        rows = np.flatnonzero(state == self.body_state)
        values, scores = np.zeros(len(block)), np.zeros(len(block), np.float32)
        if len(rows):
            part = block.take(rows)
            scores[rows] = drawn = body.scores(part, noise, rng)
            values[rows] = body.values(part, drawn, rng)
        return values, scores

    def settle(self, block: Block, rng: np.random.Generator, retries: int) -> tuple[Draw, np.ndarray]:
        """Draw into `block.values`, and again for rows that break a rule. Also returns the rows that still do."""
        draw = self.draw(block, rng)
        block.values[self.variable.name] = draw.values
        if not self.guards:
            return draw, np.empty(0, np.intp)
        broken = np.zeros(len(block), bool)
        for guard in self.guards:
            rows = np.flatnonzero(guard.rule.broken(block.values))
            broken[rows[rng.random(len(rows)) >= guard.tolerated]] = True
        rows = np.flatnonzero(broken)
        for _ in range(retries if self.chooser or self.body else 0):
            if not len(rows):
                break
            part = block.take(rows)
            again = self.draw(part, rng)
            part.values[self.variable.name] = again.values
            draw.put(rows, again)
            rows = rows[np.logical_or.reduce([guard.rule.broken(part.values) for guard in self.guards])]
        return draw, rows
