"""The stage that lays the real rows out for learning, and fits what place and class say of each variable."""

from dataclasses import replace

import numpy as np

from synth_assets.config import Config
from synth_assets.model.chain.guess import fit_guess, flat_guess
from synth_assets.model.chain.teaching import normal_scores
from synth_assets.model.chain.training import Training
from synth_assets.model.copulas.copula import CopulaLatent
from synth_assets.model.copulas.trend import Trend, fit_copula_latent
from synth_assets.model.groups import has_group
from synth_assets.model.kinds.schedule import SEASONS
from synth_assets.model.marginals.variables import (
    HIDDEN,
    Marginals,
    Variable,
    label_variable,
    measure_variable,
    scores_of,
)
from synth_assets.model.placing import Placement
from synth_assets.model.sampling.block import SCRATCH, empty_block
from synth_assets.model.sampling.setting import COVARIATE, Setting
from synth_assets.space.rings import find_rings
from synth_assets.tables.geometry import coordinates
from synth_assets.tables.schema import Table


def fit_trend(
    table: Table, placement: Placement, setting: Setting | None, marginals: Marginals, config: Config
) -> Trend:
    drawn, owners, min_group = marginals.variables, marginals.units, config.privacy.min_group
    given = _given_variables(table, placement, setting, marginals, min_group) if setting else ()
    block = empty_block(placement.cell, SCRATCH + len(drawn) + len(given))
    block.values |= marginals.values
    for feature, variable in enumerate(drawn, SCRATCH):
        block.expose(feature, variable.scale, marginals.values[variable.name])
    rings = None
    if setting:
        setting = replace(setting, variables=given, first_feature=SCRATCH + len(drawn))
        x, y = coordinates(table.rows, table.schema)
        setting.place(block, x, y, placement.given)
        rings = find_rings(setting.cells, block.patch, x, y, owners, min_group=min_group)
    training = Training((*drawn, *given), block, owners, rings, min_group)

    rng, everyone, place = (
        np.random.default_rng(0),
        np.arange(len(table)),
        [v.name for v in training.variables[len(drawn) :]],
    )
    guesses, seen = {}, {}
    lesson = training.lesson(everyone, np.zeros(len(table)), place)
    for variable in drawn:
        scores = block.scores[training.feature[variable.name]].astype(float)
        guesses[variable.name], seen[variable.name], _ = (
            fit_guess(lesson, scores) if place else (flat_guess(0), scores * 0, None)
        )
    labels = (
        [v.name for v in drawn if v.levels and (v.name not in marginals.derived)] if config.method == "copula" else []
    )
    joint, residuals = dict[str, CopulaLatent](), []
    for variable in drawn:
        values = marginals.values[variable.name]
        rows = np.flatnonzero(np.isfinite(values) & ~np.isin(values, marginals.forced.get(variable.name, [])))
        if (
            variable.marginal
            and variable.name not in marginals.derived
            and has_group(owners[rows], min_group)
            and np.ptp(values[rows])
        ):
            scores, untied = normal_scores(values[rows], rng)
            joint[variable.name], residual = fit_copula_latent(
                training, len(joint), rows, scores, untied, place + labels
            )
            residuals.append(np.full(len(table), np.nan))
            residuals[-1][rows] = residual
    means = np.array([latent.mean.apply(block) for latent in joint.values()], float).reshape(-1, len(table))
    return Trend(training, setting, guesses, seen, joint, means, np.array(residuals).reshape(-1, len(table)).T)


def _given_variables(
    table: Table, placement: Placement, setting: Setting, marginals: Marginals, min_group: int
) -> tuple[Variable, ...]:
    known = setting.point_values(*coordinates(table.rows, table.schema))
    known |= {name: values[placement.cell] for name, values in setting.cell_values.items()} | placement.given
    levels = {COVARIATE + layer.name: len(layer.levels) for layer in setting.layers}
    levels |= {HIDDEN + part: count for part, count in SEASONS.items()}
    levels |= {column.name: len(column.levels) for column in table.schema.columns}
    decimals = {column.name: column.decimals for column in table.schema.columns}
    profile = scores_of(list(marginals.variables), marginals.values, len(table))
    return tuple(
        label_variable(name, values, levels[name], profile)
        if levels.get(name)
        else measure_variable(name, values, marginals.units, decimals=decimals.get(name), min_group=min_group)
        for name, values in known.items()
    )
