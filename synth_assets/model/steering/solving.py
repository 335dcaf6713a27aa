"""A given column that a formula derives, such as a total: one of its terms makes up what the picked ones miss."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from synth_assets.model.rules.formulas import rounded
from synth_assets.model.rules.rule import half_step
from synth_assets.model.sampling.block import Block
from synth_assets.model.sampling.decoding import Values
from synth_assets.model.sampling.step import Step

NEWTON_ROUNDS = 3  # one solves a sum, and these a product that is near its target
NUDGE = 1e-4  # relative, for a slope


@dataclass(frozen=True)
class Solver:
    steps: Sequence[Step]
    given: Collection[str]
    states: Values  # that the rows drew, by variable

    def solves(self, step: Step) -> bool:
        name = step.variable.name
        return name in self.given and name in self.states and not step.variable.levels and bool(self._terms(step))

    def is_hopeless(self, target: Step, drawn: np.ndarray, given: np.ndarray) -> np.ndarray:
        """The rows whose formula misses the given value and has no measure to move, as with a look-up."""
        names = {name for _, formula in target.formulas for name in formula.columns}
        if names <= set(self.given) or self.solves(target):
            return np.zeros(len(drawn), bool)
        by_formula = np.isin(self.states[target.variable.name], [state for state, _ in target.formulas])
        return by_formula & ~np.isclose(drawn, given, rtol=1e-9, equal_nan=True)

    def solve(self, block: Block) -> np.ndarray:
        """Move terms in `block` until formulas give the given values. Returns the rows where that breaks a rule."""
        broken, values, solved = np.zeros(len(block), bool), block.values, list[Step]()
        for target in filter(self.solves, self.steps):
            broken |= self._solve(target, values, solved)
            solved.append(target)
        for step in self.steps if solved else ():
            block.expose(step.feature, step.variable.scale, values[step.variable.name])
            for guard in step.guards:
                broken |= guard.rule.broken(values) & (not guard.tolerated)
        return broken

    def _solve(self, target: Step, values: Values, solved: list[Step]) -> np.ndarray:
        """Each row moves the term that carries most of the total, which changes least. Zeros and nulls stay."""
        terms, broken = self._terms(target), np.zeros(len(values[target.variable.name]), bool)
        leverage = np.array([self._leverage(target, term, values, solved) for term in terms])
        for k, term in enumerate(terms):
            name, rows = term.variable.name, (leverage.argmax(0) == k) & (leverage[k] > 0)
            if not rows.any() or term.body is None:
                continue
            for _ in range(NEWTON_ROUNDS):
                with np.errstate(all="ignore"):
                    move = self._miss(target, values) / self._slope(target, term, values)
                values[name] = values[name] + np.where(rows & np.isfinite(move), move, 0)
            values[name] = moved = rounded(values[name], term.variable.decimals)
            broken |= rows & ((moved < term.body.marginal.low) | (moved > term.body.marginal.high))
        for step in self.steps:
            if step.formulas and step.variable.name not in self.given:
                values[step.variable.name] = rounded(self._derive(step, values), step.variable.decimals)
        # With no term to move, only candidates that give the total by chance will do.
        misses = np.abs(self._miss(target, values)) > half_step(target.variable.decimals) + 1e-9
        return broken | (misses & ~leverage.any(0))

    def _leverage(self, target: Step, term: Step, values: Values, solved: list[Step]) -> np.ndarray:
        is_free = self.states[term.variable.name] == term.body_state
        for earlier in solved:
            is_free &= np.nan_to_num(self._slope(earlier, term, values)) == 0
        size = np.abs(values[term.variable.name]) + NUDGE
        return np.nan_to_num(np.abs(self._slope(target, term, values)) * size) * is_free

    def _terms(self, step: Step) -> list[Step]:
        """The drawn measures that the step's formulas rest on."""
        names = {name for _, formula in step.formulas for name in formula.columns} - set(self.given)
        direct = [other for other in self.steps if other.variable.name in names]
        found = {term.variable.name: term for other in direct for term in (other, *self._terms(other)) if term.body}
        return list(found.values())

    def _derive(self, step: Step, values: Values) -> np.ndarray:
        """The step's values afresh, in the rows that drew one of its formulas."""
        derived, state = values[step.variable.name], self.states[step.variable.name]
        for own, formula in step.formulas:
            derived = np.where(state == own, formula.evaluate(values), derived)
        return derived

    def _miss(self, target: Step, values: Values) -> np.ndarray:
        values = dict(values)
        for step in self.steps:
            if step.formulas and step.variable.name not in self.given:
                values[step.variable.name] = self._derive(step, values)
        return np.nan_to_num(values[target.variable.name] - self._derive(target, values))

    def _slope(self, target: Step, term: Step, values: Values) -> np.ndarray:
        own = values[term.variable.name]
        nudge = NUDGE * (np.abs(own) + 1)
        return (self._miss(target, values) - self._miss(target, values | {term.variable.name: own + nudge})) / nudge
