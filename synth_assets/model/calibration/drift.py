"""Drift: zones, classes and tails whose drawn values have another mean than the real ones, and what undoes it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from synth_assets.model.chain.guess import Guess, flat_guess
from synth_assets.model.chain.training import Training
from synth_assets.model.groups import count_units
from synth_assets.model.sampling.block import SCRATCH, Block
from synth_assets.space.filling import PATCHES

ZONE_UNITS = 200
MIN_EVIDENCE = 2.5  # standard errors of the real mean
MAX_SHIFT = 1.0  # of the latent score
MAX_FEATURES = 14  # in one round
FEW_BINS = 16  # a measure with so few values is looked at as a label is


class Compared(NamedTuple):
    """A statistic of one measure in some real rows, and in some rows of the trial."""

    training: Training
    real_rows: np.ndarray
    real: np.ndarray
    trial: Block
    trial_rows: np.ndarray
    drawn: np.ndarray
    response: np.ndarray  # what a unit shift of the latent score adds to each drawn value


def find_zones(training: Training, cells: int) -> np.ndarray:
    """Each cell's zone: a run of successive cells, which are neighbours, with about ZONE_UNITS units."""
    running = count_units(training.block.cell, training.units, cells).cumsum()
    return (running * max(running[-1] // ZONE_UNITS, 1) // (running[-1] + 1)).astype(np.intp)


def class_groups(training: Training, features: list[int]) -> dict[int, np.ndarray]:
    """For labels, and measures with few values: the group of each bin, which is its own."""
    variables = {feature: training.variables[feature - SCRATCH] for feature in features}
    return {feature: np.arange(256) for feature, v in variables.items() if v.levels or v.scale.width <= FEW_BINS}


def tail_groups(training: Training, features: list[int]) -> dict[int, np.ndarray]:
    """For the other measures: whether each bin is null's, or in the lower tail, the middle or the upper tail."""
    many = sorted(set(features).intersection(training.tails).difference(class_groups(training, features)))
    return {feature: np.searchsorted([1, *training.tails[feature]], np.arange(256), side="right") for feature in many}


def find_drift(
    compared: Compared, zones: np.ndarray | None, of_bin: dict[int, np.ndarray], most: float = np.inf
) -> Guess | None:
    """Shifts of the latent score, if any group needs one. A group that would need more than `most` gets none."""
    training, real_rows, real, trial, trial_rows, drawn, response = compared
    units = training.units[real_rows]
    rows_per_unit = len(units) / np.count_nonzero(np.bincount(units))
    drawn = drawn - drawn.mean() + real.mean()

    def shifts(real_group: np.ndarray, group: np.ndarray, size: int) -> tuple[np.ndarray, float]:
        real_count, count = (np.maximum(np.bincount(g, minlength=size), 1) for g in (real_group, group))
        real_mean, mean = np.bincount(real_group, real, size) / real_count, np.bincount(group, drawn, size) / count
        variance = (np.bincount(group, (drawn - mean[group]) ** 2, size) + 0.05 * real.var()) / count
        evidence = np.abs(real_mean - mean) / np.sqrt(variance * (rows_per_unit / real_count + 1 / count) + 1e-300)
        clear = (evidence > MIN_EVIDENCE) & (count > 1) & (real_count >= training.min_group)
        if clear.any():
            clear &= count_units(real_group, units, size) >= training.min_group
        slope = np.bincount(group, response, size) / count
        shift = np.divide(real_mean - mean, slope, out=np.zeros(size), where=clear & (slope > 0))
        shift *= 1 - 1 / np.maximum(evidence, 1)  # to within one standard error
        clear &= np.abs(shift) <= most
        return (shift * clear).clip(-MAX_SHIFT, MAX_SHIFT), float((evidence * clear).max())

    drift, effects = flat_guess(0), dict[int, np.ndarray]()
    if zones is not None:
        zone = zones[trial.cell[trial_rows]]
        by_zone = shifts(zones[training.block.cell[real_rows]], zone, zones[-1] + 1)[0]
        drawn += by_zone[zone] * response
        drift = replace(drift, by_patch=by_zone[zones].repeat(PATCHES).astype(np.float32)) if by_zone.any() else drift
    groups = {
        feature: (table[training.block.bins[feature, real_rows]], table[trial.bins[feature, trial_rows]], 256)
        for feature, table in of_bin.items()
    }
    for feature in sorted(groups, key=lambda feature: -shifts(*groups[feature])[1])[:MAX_FEATURES]:
        effect, evidence = shifts(*groups[feature])
        if evidence > MIN_EVIDENCE + 0.5:  # the worst of many groups passes the plain limit by chance
            effects[feature] = effect[of_bin[feature]]
            drawn += effect[groups[feature][1]] * response
    if effects:
        return replace(
            drift, labels=np.array(list(effects), np.int32), effects=np.array(list(effects.values()), np.float32)
        )
    return drift if len(drift.by_patch) > 1 else None
