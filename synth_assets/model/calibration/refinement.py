"""Corrections from trials of whole rows: to a copula's matrices, and to marginals that redrawn rows would bend."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from synth_assets.model.calibration.trial import on_marginal
from synth_assets.model.chain.training import Training
from synth_assets.model.copulas.copula import Copula
from synth_assets.model.copulas.correlation import latent_correlation, spearman
from synth_assets.model.copulas.dependence import Repaired, repair_keeping
from synth_assets.model.copulas.repair import nearest_correlation
from synth_assets.model.groups import count_units
from synth_assets.model.rules.rule import class_numbers
from synth_assets.model.sampling.block import Block
from synth_assets.model.sampling.sampler import Sampler
from synth_assets.model.sampling.step import Draw, Guard, Step
from synth_assets.space.compiled import new_key
from synth_assets.space.tiling import share_rows

TRIAL_ROWS, TRIAL_VALUES, LEAST_ROWS = 50_000, 500_000, 10_000  # 50,000 rows give Spearman's ρ to about 0.004
ROUNDS, CLASS_ROUNDS, REDRAW_ROUNDS = 2, 4, 8
HARMLESS_REDRAWS = 0.015  # a share of rows too small to bend a marginal
HARMLESS_MISS = 0.02  # about what a trial's own noise gives
CLASS_PRIOR_ROWS = 30  # a class of this many rows lies half-way between its own correlations and the pooled ones


def first_copula(repaired: Repaired, training: Training, class_column: str | None) -> Copula:
    """The repaired matrix, for every class alike."""
    family = repaired.ranks.family
    pooled = nearest_correlation(family.calibrate(repaired.correlation))
    if class_column is None or repaired.ranks.imposed.any():
        return Copula(family, pooled[None])
    return Copula(family, np.array([pooled] * (training.variable(class_column).levels + 1)), class_column)


def refine(sampler: Sampler, repaired: Repaired, training: Training) -> Sampler:
    rng, copula = np.random.default_rng(0), sampler.copula
    if copula and len(repaired.ranks.joint) > 1 and copula.family.is_elliptical:
        for _ in range(CLASS_ROUNDS if copula.class_column else ROUNDS):
            block, draws, sound = _trial(sampler, rng)
            if sound.sum() > 2:
                drawn = {name: values[sound] for name, values in block.values.items()}
                copula = _corrected(copula, repaired, training, drawn)
                sampler = replace(_on_marginals(sampler, block, draws, sound, range(len(draws))), copula=copula)
    if not any(step.guards for step in sampler.steps):
        return sampler
    sampler = _unbend(sampler, training, rng)
    return _at_source_rates(sampler, training, rng) if copula else sampler


def _at_source_rates(sampler: Sampler, training: Training, rng: np.random.Generator) -> Sampler:
    """A copula's corrections change how often rules break. Each tolerance is scaled by what the kept rows then show."""
    block, _, sound = _trial(sampler, rng)

    def scaled(guard: Guard) -> Guard:
        wanted = guard.rule.exceptions / len(training.units) * sound.sum()
        broken = guard.rule.broken(block.values)[sound].sum()
        return replace(guard, tolerated=float(min(guard.tolerated * (wanted + 1) / (broken + 1), 1)))

    return replace(sampler, steps=tuple(replace(s, guards=tuple(map(scaled, s.guards))) for s in sampler.steps))


def _unbend(sampler: Sampler, training: Training, rng: np.random.Generator) -> Sampler:
    """The best of some rounds of putting marginals right among the rows that keep every rule.

    A chain's correction passes on to the steps after it, so a round corrects only the first step that is far off.
    """
    best, least_miss = sampler, np.inf
    for _ in range(REDRAW_ROUNDS):
        block, draws, sound = _trial(sampler, rng)
        if not 0 < sound.mean() < 1 - HARMLESS_REDRAWS:
            return sampler if sound.any() else best
        misses = np.array(
            [_miss(step, draw.values[sound], training) for step, draw in zip(sampler.steps, draws, strict=True)]
        )
        if misses.mean() < least_miss:
            best, least_miss = sampler, misses.mean()
        misses *= [bool(step.chooser or step.body) for step in sampler.steps]
        if misses.max() < HARMLESS_MISS:
            break
        chosen = range(len(draws)) if sampler.copula else [int(np.argmax(misses > misses.max() / 2))]
        sampler = _on_marginals(sampler, block, draws, sound, chosen)
    return best


def _miss(step: Step, values: np.ndarray, training: Training) -> float:
    """The largest gap between the cumulative shares of the variable's bins, drawn and real."""
    bins = np.empty(len(values), np.uint8)
    step.variable.scale.apply(values, bins, np.empty(len(values), np.float32))
    drawn, real = (
        np.bincount(each, minlength=256).cumsum() / len(each) for each in (bins, training.block.bins[step.feature])
    )
    return float(np.abs(drawn - real).max())


def _on_marginals(
    sampler: Sampler, block: Block, draws: list[Draw], sound: np.ndarray, chosen: Collection[int]
) -> Sampler:
    steps = (
        on_marginal(step, draws[k], sound & step.is_free(block), block) if k in chosen else step
        for k, step in enumerate(sampler.steps)
    )
    return replace(sampler, steps=tuple(steps))


def _trial(sampler: Sampler, rng: np.random.Generator) -> tuple[Block, list[Draw], np.ndarray]:
    """One try at some rows: the block, each step's draw, and which rows keep every rule."""
    size = max(min(TRIAL_ROWS, TRIAL_VALUES // len(sampler.steps)), LEAST_ROWS) if sampler.copula else LEAST_ROWS
    weights = sampler.setting.cells.weights if sampler.setting else np.ones(1)
    block = sampler.start(share_rows(weights.cumsum(), size, 0.5, 0, size), rng, new_key(rng))
    draws, sound = [], np.ones(size, bool)
    for step in sampler.steps:
        draw, failed = sampler.advance(step, block, rng)
        draws.append(draw)
        sound[failed] = False
    return block, draws, sound


def _corrected(copula: Copula, repaired: Repaired, training: Training, drawn: dict[str, np.ndarray]) -> Copula:
    """Matrices moved by what the trial misses: a trend's means are not normal, and rules reject rows."""
    ranks = repaired.ranks
    ours, real = (np.column_stack([rows[name] for name in ranks.joint]) for rows in (drawn, training.block.values))

    def miss(wanted: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return latent_correlation(wanted, ranks.shares) - latent_correlation(spearman(rows), ranks.shares)

    moves = np.array([miss(ranks.target, ours) / np.maximum(ranks.deviations, 0.2)] * len(copula.correlations))
    if copula.class_column:
        our_class, real_class = (
            class_numbers(rows[copula.class_column], len(moves)) for rows in (drawn, training.block.values)
        )
        for k, size in enumerate(count_units(real_class, training.units, len(moves))):
            if size >= training.min_group and np.sum(our_class == k) > 2:
                # Over all rounds a class moves this share of the way to its own correlations.
                trust = 1 - (CLASS_PRIOR_ROWS / (size + CLASS_PRIOR_ROWS)) ** (1 / CLASS_ROUNDS)
                moves[k] = trust * miss(spearman(real[real_class == k]), ours[our_class == k])
    matrices = [repair_keeping(matrix.clip(-1, 1), ranks.imposed) for matrix in copula.correlations + moves]
    return replace(copula, correlations=np.array(matrices))
