"""Fitting every variable's step to the real rows. Steps learn from real predictors, so they are fitted side by side."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from os import cpu_count

import numpy as np
from scipy.special import ndtri

from synth_assets.config import Config
from synth_assets.errors import InputError, suggestion
from synth_assets.model.chain.latent import fit_latent
from synth_assets.model.chain.odds import MAX_STATES, Odds, fit_odds
from synth_assets.model.chain.shares import Shares, count_shares, fit_shares
from synth_assets.model.chain.states import States, find_echoes, find_states, point_masses
from synth_assets.model.copulas.copula import CopulaLatent
from synth_assets.model.copulas.trend import Trend
from synth_assets.model.groups import count_units
from synth_assets.model.marginals.marginal import Marginal, fit_marginal
from synth_assets.model.marginals.scale import MAX_MEASURE_BINS, measure_scale, straighten
from synth_assets.model.marginals.variables import Marginals, Variable
from synth_assets.model.rules import Rules
from synth_assets.model.rules.rule import Forced, class_numbers
from synth_assets.model.sampling.body import Body, class_weight
from synth_assets.model.sampling.setting import COVARIATE, EASTING, NORTHING
from synth_assets.model.sampling.step import Step


def normal_scores(values: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """With ties at their mean score, and with ties broken at random."""
    shuffle = rng.permutation(len(values))
    untied = np.empty(len(values))
    untied[shuffle[values[shuffle].argsort(kind="stable")]] = ndtri((np.arange(len(values)) + 0.5) / len(values))
    tie = np.unique(values, return_inverse=True)[1]
    return (np.bincount(tie, untied) / np.bincount(tie))[tie], untied


@dataclass(frozen=True)
class Teacher:
    config: Config
    rules: Rules
    marginals: Marginals
    trend: Trend
    joint: dict[str, CopulaLatent]

    def fit_steps(self, order: Sequence[str]) -> tuple[list[Step], list[States]]:
        """The steps, and the states of the real rows in each."""
        with ThreadPoolExecutor(self.config.workers or cpu_count()) as pool:
            fitted = list(pool.map(lambda k: self._fit_step(order[k], order[:k]), range(len(order))))
        return [step for step, _ in fitted], [states for _, states in fitted]

    def _fit_step(self, name: str, earlier: Sequence[str]) -> tuple[Step, States]:
        training, config = self.trend.training, self.config
        variable, rng = training.variable(name), np.random.default_rng(training.feature[name])
        predictors = self._predictors(name, earlier)
        forced = self._forced(name, earlier)
        states = self._states(variable, predictors, forced)
        chooser = self._fit_chooser(name, states, predictors, rng) if len(states.constants) > 1 else None
        body = self._fit_body(variable, states, predictors, rng) if states.body_state >= 0 else None
        if body and config.class_column and config.method != "independent":
            body = self._by_class(body, variable, states, config.class_column)
        step = Step(
            variable,
            training.feature[name],
            states.constants,
            states.shares,
            states.formulas,
            chooser,
            body,
            states.body_state,
            forced,
        )
        return step, states

    def _predictors(self, name: str, earlier: Sequence[str]) -> list[str]:
        config, setting = self.config, self.trend.setting
        if config.method == "independent":
            return []
        if config.predictors != "all":
            last = earlier[max(len(earlier) - config.predictors, 0) :]
            earlier = [other for other in earlier if other in last or other == config.class_column]
        if config.method == "copula":  # states depend on the labels, and on the columns that rules tie them to
            keys = {other for rule in self.rules.all if name in rule.columns for other in rule.columns}
            keys |= set(self.marginals.derived[name].columns) if name in self.marginals.derived else set()
            keys |= {other for other, values in self.marginals.forced.items() if values}
            earlier = [other for other in earlier if self.trend.training.variable(other).levels or other in keys]
        return [*(variable.name for variable in (setting.variables if setting else ())), *earlier]

    def _forced(self, name: str, earlier: Sequence[str]) -> tuple[Forced, ...]:
        """The rules that settle this variable in some rows, from what is known by its turn."""
        return tuple(
            rule.test
            for rule in self.rules.all
            if isinstance(rule.test, Forced)
            and rule.test.column == name
            and rule.exceptions < self.trend.training.min_group
            if rule.test.key in earlier or rule.test.key not in self.marginals.values
        )

    def _states(self, variable: Variable, predictors: Sequence[str], forced: Sequence[Forced]) -> States:
        training, derivation = self.trend.training, self.marginals.derived.get(variable.name)
        masses, echoes = [*self.marginals.forced.get(variable.name, ())], []
        if self.config.method != "independent" and derivation is None and not self._couplings(variable.name):
            masses += point_masses(variable) if self.config.method == "chain" else []
            drawn = [training.variable(name) for name in predictors if name in self.marginals.values]
            echoes = [] if self._is_bound(variable.name) else find_echoes(training, variable, drawn, masses)
        if variable.marginal and variable.marginal.low == variable.marginal.high:  # no formula could keep to that range
            derivation, echoes = derivation if variable.name in self.rules.declared else None, []
        if derivation and variable.name in self.rules.declared:  # the formula then stands for the exceptions too
            derivation, masses = replace(derivation, slack=np.inf), []
        return find_states(training, variable, forced=forced, derivation=derivation, masses=masses, echoes=echoes)

    def _is_bound(self, name: str) -> bool:
        setting = self.trend.setting
        return setting is not None and name in setting.cells.bound_labels and name not in self.marginals.derived

    def _fit_chooser(
        self, name: str, states: States, predictors: Sequence[str], rng: np.random.Generator
    ) -> Odds | Shares:
        training, rows = self.trend.training, np.flatnonzero(states.state >= 0)
        state = states.state[rows]
        if self._is_bound(name) and self.trend.setting and self.config.method != "independent":
            return count_shares(training.block.cell[rows], state, len(self.trend.setting.cells))
        scores = normal_scores(state, rng)[0]
        lesson = training.lesson(rows, scores, predictors)
        if not lesson.predictors:
            return count_shares(np.zeros(len(rows), np.int64), state, 1)
        if len(states.constants) > MAX_STATES:
            return fit_shares(lesson, state, rng)
        positions = np.bincount(state, scores) / np.bincount(state)
        return fit_odds(lesson, state, positions, self.trend.guesses[name], self.trend.seen[name][rows], rng)

    def _fit_body(
        self, variable: Variable, states: States, predictors: Sequence[str], rng: np.random.Generator
    ) -> Body:
        training, name = self.trend.training, variable.name
        rows = states.body_rows
        values, marginal = training.block.values[name][rows], variable.marginal
        if marginal is None or len(rows) < np.isfinite(training.block.values[name]).sum():
            marginal = fit_marginal(
                values, training.units[rows], min_group=training.min_group, decimals=variable.decimals
            )
        couplings = self._couplings(name)
        if self.config.method == "copula" and name in self.joint:
            return Body(marginal, self.joint[name], couplings)
        if not predictors or marginal.low == marginal.high:
            return Body(marginal, None, couplings)
        straight = straighten(marginal)
        if straight.normality:
            values = values.clip(marginal.low, marginal.high)
            scores, untied = (
                straight.apply(values),
                straight.apply(values + marginal.step * rng.uniform(-0.5, 0.5, len(rows))),
            )
        else:
            scores, untied = normal_scores(values, rng)
        echoed = [formula.columns[0] for _, formula in states.formulas if name not in self.marginals.derived]
        anchors = {
            other: (measure_scale(marginal, MAX_MEASURE_BINS), training.block.values[other][rows]) for other in echoed
        }
        lesson = training.lesson(rows, scores, predictors)
        return Body(
            marginal,
            fit_latent(lesson, untied, self.trend.guesses[name], self.trend.seen[name][rows], anchors, rng),
            couplings,
        )

    def _by_class(self, body: Body, variable: Variable, states: States, column: str) -> Body:
        training, rows = self.trend.training, states.body_rows
        count, min_group = training.variable(column).levels + 1, training.min_group
        number, units = class_numbers(training.block.values[column][rows], count), training.units[rows]
        values = training.block.values[variable.name][rows]

        def own(members: np.ndarray) -> Marginal:
            return fit_marginal(values[members], units[members], min_group=min_group, decimals=variable.decimals)

        sizes = count_units(number, units, count).tolist()
        classes = [
            (own(number == k), class_weight(size)) if size >= min_group else None for k, size in enumerate(sizes)
        ]
        return replace(body, class_column=column, classes=tuple(classes))

    def _couplings(self, name: str) -> tuple[tuple[int, float], ...]:
        features = self.trend.training.feature
        known = {"easting": EASTING, "northing": NORTHING} | {c: COVARIATE + c for c in self.config.covariates}
        for _, covariate, _ in self.config.couplings:
            if known.get(covariate) not in features:
                raise InputError(
                    f'couplings: "{covariate}" is no covariate of a located table.{suggestion(covariate, known)}'
                )
        return tuple(
            (features[known[covariate]], slope) for column, covariate, slope in self.config.couplings if column == name
        )
