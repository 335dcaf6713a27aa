"""Rows with some columns given, by a particle filter along the chain.

A given column is put in at its own step, so that all later ones follow from it exactly. For the steps before it,
each row has many candidates, which are resampled by how well the given value fits them.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from synth_assets.model.rules.rule import Range
from synth_assets.model.sampling.block import Block, joined
from synth_assets.model.sampling.dealing import BLOCK_ROWS
from synth_assets.model.sampling.decoding import Values
from synth_assets.model.sampling.sampler import Sampler
from synth_assets.model.sampling.step import Draw, Step
from synth_assets.model.steering.blocks import put, taken
from synth_assets.model.steering.chances import has_likelihood, log_closeness, log_likelihood, rarity
from synth_assets.model.steering.solving import Solver

LIKE_IT = 12  # candidates are so many that about this number are as far out as the row's rarest given value
MAX_CANDIDATES = 512
RULE_SHARE = 0.9  # a formula that gives this share of the rows is a rule, and the rest are its exceptions
BROKEN = -1e9  # the log-weight of a candidate that breaks a rule: it wins only where all do
RETRIES = (4, 16, 64)  # round by round, of a row that breaks a rule
PICKED_RETRIES = (1, 3)  # where each try has many candidates


@dataclass(frozen=True)
class Conditioner:
    sampler: Sampler
    given: frozenset[str]

    @cached_property
    def _steps(self) -> tuple[Step, ...]:
        """A rule on given columns alone is the user's to keep."""
        free = {step.variable.name for step in self.sampler.steps} - self.given
        return tuple(
            replace(step, guards=tuple(guard for guard in step.guards if free.intersection(guard.rule.columns)))
            for step in self.sampler.steps
        )

    @cached_property
    def _telling(self) -> list[int]:
        """The given steps that say something of what is drawn before them, or jointly with them."""
        is_given = [step.variable.name in self.given for step in self._steps]
        return [
            k
            for k, step in enumerate(self._steps)
            if is_given[k] and not all(is_given) and (not all(is_given[:k]) or not has_likelihood(step))
        ]

    @cached_property
    def _nullable(self) -> set[str]:
        def can_be_null(step: Step) -> bool:
            others = [step.body_state, *(state for state, _ in step.formulas)]
            constants = [value for state, value in enumerate(step.constants) if state not in others]
            by_formula = any(isinstance(guard.rule.test, Range) and guard.rule.test.nullable for guard in step.guards)
            return by_formula or bool(np.isnan([*constants, *(rule.value for rule in step.forced)]).any())

        return {step.variable.name for step in self.sampler.steps if can_be_null(step)}

    def draw(self, block: Block, given: Values, rng: np.random.Generator) -> Values:
        """Every variable, for rows that have their place. Where `given` leaves no way to keep a rule, it is broken."""
        values, broken = self._attempt(block, given, np.arange(len(block)), rng)
        pending = np.flatnonzero(broken)
        for tries in PICKED_RETRIES if self._telling else RETRIES:
            if not len(pending):
                break
            rows = pending.repeat(max(min(tries, BLOCK_ROWS // len(pending)), 1))
            again, broken = self._attempt(block, given, rows, rng)
            good = rng.permutation(np.flatnonzero(~broken))
            mended, first = np.unique(rows[good], return_index=True)
            for name, column in values.items():
                column[mended] = again[name][good[first]]
            pending = np.setdiff1d(pending, mended, assume_unique=True)
        return values

    def _attempt(
        self, placed: Block, given: Values, rows: np.ndarray, rng: np.random.Generator
    ) -> tuple[Values, np.ndarray]:
        """The values of these rows, and which of them break a rule."""
        if self._telling:
            counts = self._candidates(given, rows)
            parts = np.split(np.arange(len(rows)), np.flatnonzero(np.diff(counts.cumsum() // BLOCK_ROWS)) + 1)
            picked = [self._pick(placed, given, rows[part], counts[part], rng) for part in parts]
            block, broken = joined([own for own, _ in picked]), np.concatenate([own for _, own in picked])
        else:
            block, broken = placed.take(rows), np.zeros(len(rows), bool)
        for step in self._steps[max(self._telling, default=-1) + 1 :]:
            if step.variable.name in self.given:
                put(step, block, self._completed(step, block, given[step.variable.name][rows], rng)[0])
            else:
                broken[self.sampler.advance(step, block, rng)[1]] = True
        return block.values, broken

    def _completed(
        self, step: Step, block: Block, values: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The values with a draw for each that tells nothing, and which are the others.

        A level that the model lacks tells nothing, and nor does a null in a column where the source has none.
        """
        known = (values != -1) | (not step.variable.levels)
        known &= ~np.isnan(values) | (step.variable.name in self._nullable)
        if known.all():
            return values, known
        return np.where(known, values, self.sampler.advance(step, block, rng)[0].values), known

    def _candidates(self, given: Values, rows: np.ndarray) -> np.ndarray:
        steps = [self._steps[k] for k in self._telling]
        needs = [(1 if has_likelihood(step) else 3) / rarity(step, given[step.variable.name][rows]) for step in steps]
        return np.minimum(LIKE_IT * np.sum(needs, axis=0), MAX_CANDIDATES).astype(np.int64)

    def _pick(
        self, placed: Block, given: Values, rows: np.ndarray, counts: np.ndarray, rng: np.random.Generator
    ) -> tuple[Block, np.ndarray]:
        """One of each row's candidates, drawn up to the last telling step, and whether it breaks a rule."""
        tried, steps = rows.repeat(counts), self._steps[: self._telling[-1] + 1]
        block, fit, broken = placed.take(tried), np.zeros(len(tried)), np.zeros(len(tried), bool)
        states: Values = {}
        solver = Solver(steps, self.given, states)
        for k, step in enumerate(steps):
            name = step.variable.name
            if name not in self.given:
                draw, failed = self.sampler.advance(step, block, rng)
                broken[failed], states[name] = True, _state(draw)
                continue
            values, known = self._completed(step, block, given[name][tried], rng)
            if k in self._telling and has_likelihood(step):
                fit += known * log_likelihood(step, block, values, rng)
            elif k in self._telling:
                draw = self.sampler.advance(replace(step, guards=()), block, rng)[0]
                fit += known * log_closeness(step.variable, _by_rule(step, block, draw), values)
                states[name] = _state(draw)
                broken |= known & solver.is_hopeless(step, draw.values, values)
            put(step, block, values)
            for guard in () if solver.solves(step) else step.guards:  # it judges them once it has moved a term
                broken |= guard.rule.broken(block.values) & (rng.random(len(block)) >= guard.tolerated)
            # Before more is drawn, the candidates that fit take the place of those that do not.
            if k == len(steps) - 1 or (k in self._telling and steps[k + 1].variable.name not in self.given):
                wanted = counts if k < len(steps) - 1 else np.ones_like(counts)
                kept = _resample(fit + broken * BROKEN, counts, wanted, rng)
                block, fit, broken = block.take(kept), np.zeros(len(kept)), broken[kept]
                states |= taken(states, kept)
        return block, broken | solver.solve(block)


def _by_rule(step: Step, block: Block, draw: Draw) -> np.ndarray:
    """A rule's exceptions are judged by its formula too. Being spread more widely, they would else win too often."""
    if draw.state is None or not step.formulas or step.shares[step.formulas[0][0]] < RULE_SHARE:
        return draw.values
    return np.where(draw.state == step.body_state, step.formulas[0][1].evaluate(block.values), draw.values)


def _state(draw: Draw) -> np.ndarray:
    return np.zeros(len(draw.values), np.uint32) if draw.state is None else draw.state


def _resample(fit: np.ndarray, counts: np.ndarray, wanted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """From each run of `counts` candidates, `wanted` evenly spaced picks in proportion to exp(`fit`)."""
    firsts, runs = counts.cumsum() - counts, np.arange(len(counts))
    weights = np.exp(fit - np.maximum.reduceat(fit, firsts).repeat(counts))
    running = np.cumsum(weights / np.add.reduceat(weights, firsts).repeat(counts))
    run = runs.repeat(wanted)
    place = np.arange(len(run)) - (wanted.cumsum() - wanted)[run] + rng.uniform(1e-6, 1 - 1e-6, len(runs))[run]
    return np.searchsorted(running, run + place / wanted[run])
