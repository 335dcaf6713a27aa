"""Running the fitted steps once, in order, and correcting each for what it gets from those before it.

A step is fitted on real predictors but runs on drawn ones. The trial sets the field's share to the source's
autocorrelation, rules' exceptions to their rate, and states and bodies to their marginals.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from synth_assets.model.calibration.drift import find_zones
from synth_assets.model.calibration.leaning import fit_leanings, telling_levels, term_values
from synth_assets.model.calibration.shifts import BodyDraw
from synth_assets.model.chain.guess import Guess
from synth_assets.model.chain.odds import Odds
from synth_assets.model.chain.states import States
from synth_assets.model.chain.training import Training
from synth_assets.model.groups import count_units
from synth_assets.model.rules import Rule
from synth_assets.model.rules.formulas import Encoded
from synth_assets.model.sampling.block import SCRATCH, Block, joined
from synth_assets.model.sampling.sampler import Sampler
from synth_assets.model.sampling.setting import X, Y
from synth_assets.model.sampling.step import Draw, Guard, Step
from synth_assets.space.compiled import new_key
from synth_assets.space.moran import agreement_with_variance, morans_i_with_variance, nearest_neighbours
from synth_assets.space.tiling import share_rows

TRIAL_ROWS = 16_000
MAX_MORAN_ROWS = 40_000
MAX_COPIES = 40
PROBE_SHARE, MAX_FIELD_SHARE = 0.4, 0.6  # more would pass for real local structure, and mislead what is trained on it
MIN_SHORTFALL = 0.01  # of Moran's I, before a step pays for the field
MIN_GAIN = 0.005  # of Moran's I, that the field must bring
SLACK = 0.015  # of Moran's I, left unmet: the last of it costs most in invented structure
DOUBT = 3.0  # Moran's I is shrunk to zero by this many times its variance (James and Stein), so as not to copy chance
LEAST_ROWS = 20  # of the trial, to calibrate a body by
DRIFT_ROUNDS = 3  # since putting values back on their marginal undoes part of each
MAX_CORRECTION = 1.5  # log-odds, in one round


class Trial:
    """Synthetic rows in as many copies of the source's size as make TRIAL_ROWS, since Moran's I depends on density."""

    def __init__(self, sampler: Sampler, training: Training, rng: np.random.Generator) -> None:
        self.training, self.rng = training, rng
        self.sensors = bool(sampler.setting and sampler.setting.sites)  # few sites and collinear series mislead slopes
        size = min(len(training.units), MAX_MORAN_ROWS)
        self.zones = find_zones(training, len(sampler.setting.cells)) if sampler.setting else None
        if sampler.setting is None:
            self.block, self.neighbours = sampler.start(np.zeros(TRIAL_ROWS, np.int32), rng, None), None
            return
        cells = sampler.setting.cells
        copies = [
            sampler.start(share_rows(cells.weights.cumsum(), size, rng.random(), 0, size), rng, new_key(rng))
            for _ in range(min(-(-TRIAL_ROWS // size), MAX_COPIES))
        ]
        self.block = joined(copies)
        real = np.sort(rng.choice(len(training.units), size, replace=False))

        def mapped(block: Block, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            rows = rows[cells.on_map[block.cell[rows]] & np.isfinite(block.values[X][rows])]
            return rows, nearest_neighbours(cells.ground.metres(block.values[X][rows], block.values[Y][rows]))

        self.real_rows, self.real_neighbours = mapped(training.block, real)
        parts = [mapped(self.block, np.arange(size) + k * size) for k in range(len(copies))]
        width = min(near.shape[1] for _, near in parts)
        starts = np.cumsum([0] + [len(rows) for rows, _ in parts])
        self.rows = np.concatenate([rows for rows, _ in parts])
        self.neighbours = np.vstack([near[:, :width] + start for (_, near), start in zip(parts, starts, strict=False)])

    def tune_field(self, step: Step, totals: Sequence[Step]) -> Step:
        """Moran's I rises about linearly with the field's share, so two draws say which share reaches the source's.

        `totals` are the steps that derive a measure from this one and earlier ones. They have no noise to share, so
        the share is the one that suits this variable and them together.
        """
        if self.neighbours is None or not (step.chooser or step.body):
            return step
        variables, neighbours, seed = [each.variable for each in (step, *totals)], self.neighbours, new_key(self.rng)

        def likeness(values: Encoded, rows: np.ndarray, near: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            table = np.column_stack([values[variable.name][rows] for variable in variables])
            return (agreement_with_variance if step.variable.levels else morans_i_with_variance)(table, near)

        def reached(share: float) -> np.ndarray:
            block, rng = replace(self.block, values=dict(self.block.values)), np.random.default_rng(seed)
            for each in (replace(step, field_share=share), *totals):
                block.values[each.variable.name] = each.draw(block, rng).values
            return likeness(block.values, self.rows, neighbours)[0]

        moran, variance = likeness(self.training.block.values, self.real_rows, self.real_neighbours)
        without = reached(0.0)
        shortfall = moran * (1 - DOUBT * variance / (moran**2 + 1e-12)).clip(0) - SLACK - without
        if shortfall.max() < MIN_SHORTFALL or (gain := reached(PROBE_SHARE) - without).max() < MIN_GAIN:
            return step
        share = min(PROBE_SHARE * (shortfall @ gain) / (gain @ gain), MAX_FIELD_SHARE)
        return replace(step, field_share=float(share)) if share * gain.max() >= PROBE_SHARE * MIN_GAIN else step

    def tune_leanings(self, step: Step, states: States) -> Step:
        odds = step.chooser
        if not isinstance(odds, Odds) or len(rows := np.flatnonzero(step.is_free(self.block))) < LEAST_ROWS:
            return step
        real_rows, training, features = np.flatnonzero(states.state >= 0), self.training, odds.guess.features.tolist()
        state, log_odds = states.state[real_rows], odds.log_odds(self.block).take(rows, axis=1)
        labels = np.array([f for f in features if training.variables[f - SCRATCH].levels], np.int32)
        real_bins, bins = (
            training.block.bins[labels].take(real_rows, axis=1),
            self.block.bins[labels].take(rows, axis=1),
        )
        terms = np.array(
            [
                *((f, 1, 0) for f in features),
                *((f, cut, 255) for f in features for cut in training.tails.get(f, ())),
                *telling_levels(labels, real_bins, state, bins, log_odds),
            ],
            np.int32,
        )
        real, drawn = term_values(terms, training.block, real_rows), term_values(terms, self.block, rows)
        sizes = count_units(state, training.units[real_rows], len(log_odds))
        if leanings := fit_leanings(log_odds, drawn, terms, real, state, sizes):
            return replace(step, chooser=replace(odds, leanings=leanings).giving(step.shares, self.block, rows))
        return step

    def tune_drift(self, step: Step, sampler: Sampler, real_rows: np.ndarray) -> Step:
        """`real_rows` are those in the step's body."""
        body = step.body
        if body is None or body.latent is None or body.couplings:
            return step
        draw, kept = self._draw(replace(step, field_share=0.0), sampler)
        rows = np.flatnonzero(kept if draw.state is None else kept & (draw.state == step.body_state))
        if draw.scores is None or len(rows) < LEAST_ROWS:
            return step
        real = self.training.block.values[step.variable.name]
        drawn = BodyDraw(body, self.block, rows, draw.scores, self.training, real_rows, real, self.rng)
        if not (shifts := list(drawn.shifts(self.zones, slopes=not self.sensors))):
            return step
        return replace(step, body=replace(body, drift=reduce(Guess.plus, filter(None, [*shifts, body.drift]))))

    def _draw(self, step: Step, sampler: Sampler) -> tuple[Draw, np.ndarray]:
        """A draw, and the rows in which it stands: those that keep the rules and that no rule forces."""
        draw, failed = sampler.advance(step, self.block, self.rng)
        kept = step.is_free(self.block)
        kept[failed] = False
        return draw, kept

    def tune_guards(self, step: Step) -> Step:
        """Lets drawn rows break each found rule as often as the source does, if a group of units does."""
        training = self.training
        excused = [not g.rule.declared and g.rule.exceptions >= training.min_group for g in step.guards]
        if not any(excused):
            return step
        drawn = self.block.values | {step.variable.name: step.draw(self.block, self.rng).values}

        def share(rule: Rule) -> float:
            return float(min(rule.exceptions / len(training.units) / (rule.broken(drawn).mean() + 1e-9), 1.0))

        guards = (Guard(g.rule, share(g.rule) if may else 0.0) for g, may in zip(step.guards, excused, strict=True))
        return replace(step, guards=tuple(guards))

    def tune_marginal(self, step: Step, sampler: Sampler) -> Step:
        return on_marginal(step, *self._draw(step, sampler), self.block) if step.chooser or step.body else step

    def tune_afresh(self, step: Step, sampler: Sampler) -> Step:
        """Without the rules, which would judge values that are not yet on their marginal."""
        if isinstance(step.chooser, Odds) and len(free := np.flatnonzero(step.is_free(self.block))):
            step = replace(step, chooser=step.chooser.giving(step.shares, self.block, free))
        return replace(self.tune_marginal(replace(step, guards=()), sampler), guards=step.guards)


def on_marginal(step: Step, draw: Draw, kept: np.ndarray, block: Block) -> Step:
    """The step, corrected so that the `kept` rows of such a draw have the source's shares and marginal."""
    if step.chooser and draw.state is not None:
        counts, wanted = np.bincount(draw.state[kept], minlength=len(step.shares)), step.shares * kept.sum()
        correction = np.log((wanted + 2) / (counts + 2)).clip(-MAX_CORRECTION, MAX_CORRECTION)
        correction *= (1 - 4 / (correction**2 * (wanted + 2) + 1e-12)).clip(
            0
        )  # less what the trial's own noise explains
        step = replace(step, chooser=step.chooser.favouring(correction))
        kept = kept & (draw.state == step.body_state)
    if step.body and draw.scores is not None and kept.sum() >= LEAST_ROWS:
        step = replace(step, body=step.body.calibrated(draw.scores, block, kept))
    return step


def calibrate(
    sampler: Sampler, training: Training, states: Sequence[States], *, field: bool, imposed: Collection[str]
) -> Sampler:
    """`states` are those of the real rows, step by step. Variables in `imposed` are meant to depart from the source."""
    trial, steps = Trial(sampler, training, np.random.default_rng(0)), []
    # A label that forces a measure's value carries that measure's autocorrelation.
    keys = {rule.key for step in sampler.steps if not step.variable.levels for rule in step.forced}
    for k, (step, real) in enumerate(zip(sampler.steps, states, strict=True)):
        step, faithful = trial.tune_afresh(step, sampler), step.variable.name not in imposed
        if not trial.sensors:
            step = trial.tune_leanings(step, real)
        for _ in range(DRIFT_ROUNDS * faithful):
            if (shifted := trial.tune_drift(step, sampler, real.body_rows)) is step:
                break
            step = trial.tune_afresh(shifted, sampler)
            step = trial.tune_marginal(step, sampler) if step.guards else step
        if field and faithful and not step.variable.levels:
            step = trial.tune_field(step, _totals(step, sampler.steps[k + 1 :]))
        elif field and faithful and step.variable.name in keys:
            step = trial.tune_field(step, ())
        for _ in range(2 if step.guards else bool(step.chooser or step.field_share)):
            step = trial.tune_marginal(trial.tune_guards(step), sampler)
        step = trial.tune_guards(step)
        sampler.advance(step, trial.block, trial.rng)
        steps.append(step)
    return replace(sampler, steps=tuple(steps))


def _totals(step: Step, later: Sequence[Step]) -> list[Step]:
    """The measures that follow from `step` at once, each as its formula alone."""
    totals, known = [], {step.variable.name}
    for each in later:
        state, formula = max(each.formulas, key=lambda pair: each.shares[pair[0]], default=(0, None))
        if formula is None or each.shares[state] < 0.9 or each.variable.levels or known.isdisjoint(formula.columns):
            break
        totals.append(replace(each, formulas=((state, formula),), chooser=None, body=None, forced=()))
        known.add(each.variable.name)
    return totals
