"""Which states a variable takes in the source: levels, nulls, point masses, formulas of earlier variables, a body."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from synth_assets.model.chain.training import Training
from synth_assets.model.groups import count_units, has_group
from synth_assets.model.marginals.marginal import Marginal
from synth_assets.model.marginals.variables import Variable
from synth_assets.model.rules.formulas import Formula, column
from synth_assets.model.rules.lookups import fit_lookup
from synth_assets.model.rules.rule import Equality, Forced, class_numbers, holds

MAX_VALUES = 16  # a measure with so few common values has each as a state
COMMON_COVER = 0.95
MAX_SPIKES = 6
SPIKE_SHARE, SPIKE_HEIGHT = 0.02, 5.0  # of the rows, and over the values beside it
MAX_ECHOES = 2
ECHO_SHARE, ECHO_HEIGHT = 0.015, 5.0  # of the rows, and over chance
LABEL_ECHO = 0.6  # Goodman and Kruskal's lambda
SCREEN_ROWS = 4000
OPEN = -2  # a row that has no state yet


@dataclass(frozen=True)
class States:
    state: np.ndarray  # of each row; -1 if it is forced, or too few units share it
    constants: np.ndarray
    formulas: tuple[tuple[int, Formula], ...]
    body_state: int  # -1 without a body

    @property
    def body_rows(self) -> np.ndarray:
        return np.flatnonzero((self.state == self.body_state) & (self.state >= 0))

    @property
    def shares(self) -> np.ndarray:
        counts = np.bincount(self.state[self.state >= 0], minlength=len(self.constants))
        return counts / counts.sum() if counts.any() else np.ones(1)


def find_states(
    training: Training,
    variable: Variable,
    *,
    forced: Sequence[Forced],
    derivation: Equality | None,
    masses: Collection[float],
    echoes: Sequence[Formula],
) -> States:
    """The states of the rows that no rule forces, in the order of their mean score. A row takes the first that fits."""
    encoded, min_group = training.block.values, training.min_group
    values = encoded[variable.name]
    state, options = np.full(len(values), OPEN), list[tuple[float, Formula | None]]()
    for rule in forced:
        state[rule.applies(encoded)] = -1

    def offer(fits: np.ndarray, constant: float = np.nan, formula: Formula | None = None) -> int:
        rows = np.flatnonzero(fits & (state == OPEN))
        if not has_group(training.units[rows], min_group):
            return -1
        state[rows] = len(options)
        options.append((constant, formula))
        return len(options) - 1

    if derivation:
        offer(derivation.explains(encoded), formula=derivation.formula)
    for constant in (np.nan, -np.inf, np.inf, *masses):
        offer(holds(values, constant), constant)
    for formula in echoes:
        offer(values == formula.evaluate(encoded), formula=formula)
    body = -1
    if variable.levels:
        rows = np.flatnonzero((state == OPEN) & (values >= 0))
        level = values[rows].astype(np.intp)
        common = count_units(level, training.units[rows], variable.levels) >= min_group
        state[rows] = np.where(common, len(options) + np.cumsum(common) - 1, -1)[level]
        options += [(float(code), None) for code in np.flatnonzero(common)]
    else:
        body = offer(np.isfinite(values))
    state[state == OPEN] = -1
    if not options:  # too few units have anything in common
        return States(state, np.array([np.nan]), (), -1)

    known = state >= 0
    scores = training.block.scores[training.feature[variable.name]][known]
    order = np.argsort(np.bincount(state[known], scores) / np.bincount(state[known]), kind="stable")
    place = np.append(order.argsort(), -1)
    formulas = tuple((int(place[k]), formula) for k, (_, formula) in enumerate(options) if formula is not None)
    return States(place[state], np.array([options[k][0] for k in order]), formulas, int(place[body]))


def few_values(marginal: Marginal) -> bool:
    return bool(np.sort(marginal.point_masses()[1])[-MAX_VALUES:].sum() >= COMMON_COVER)


def point_masses(variable: Variable) -> list[float]:
    """The values of a measure that are states: all the common ones if they are few, else those that stand out."""
    if variable.marginal is None:
        return []
    marginal = variable.marginal
    values, shares = marginal.point_masses()
    heaviest = np.argsort(-shares, kind="stable")
    if few_values(marginal):
        return values[heaviest[:MAX_VALUES]].tolist()
    beside = (marginal.cdf(values + 2 * marginal.step) - marginal.below(values - 2 * marginal.step) - shares) / 4
    spikes = (shares >= SPIKE_SHARE) & (shares > SPIKE_HEIGHT * beside)
    return values[heaviest[spikes[heaviest]][:MAX_SPIKES]].tolist()


def find_echoes(
    training: Training, variable: Variable, earlier: Sequence[Variable], masses: Collection[float]
) -> list[Formula]:
    """Earlier variables that this one often simply repeats, as the year of a remodelling repeats that of building."""
    encoded = training.block.values
    screen = slice(None, None, max(len(training.units) // SCREEN_ROWS, 1))
    values = encoded[variable.name][screen]
    if variable.levels:
        strengths = {
            v.name: _predictability(encoded[v.name][screen], v.levels, values, variable.levels)
            for v in earlier
            if v.levels
        }
        best = max(strengths, key=strengths.__getitem__, default=None)
        if best is None or strengths[best] < LABEL_ECHO or variable.levels < 8:
            return []
        return [fit_lookup(column(best), variable.name, encoded, training.units, min_group=training.min_group)]
    free, echoes = ~np.isin(values, list(masses)), list[Formula]()
    others = {v.name: encoded[v.name][screen] for v in earlier if not v.levels}
    while others and len(echoes) < MAX_ECHOES:
        equal = {name: np.mean(free & (values == other)) for name, other in others.items()}
        best = max(equal, key=equal.__getitem__)
        other = others.pop(best)
        if equal[best] < ECHO_SHARE or equal[best] < ECHO_HEIGHT * np.mean(
            free & (values == np.roll(other, len(other) // 2))
        ):
            break
        echoes.append(column(best))
        free &= values != other
    return echoes


def _predictability(key: np.ndarray, key_levels: int, codes: np.ndarray, levels: int) -> float:
    """The share of wrong guesses at a label that knowing `key` saves."""
    code = class_numbers(codes, levels + 1)
    pairs, counts = np.unique(
        class_numbers(key, key_levels + 1).astype(np.int64) * (levels + 1) + code, return_counts=True
    )
    right = np.zeros(key_levels + 1)
    np.maximum.at(right, pairs // (levels + 1), counts - 1)
    blind = int(np.bincount(code).max())
    return float((right.sum() - blind) / max(len(code) - blind, 1))
