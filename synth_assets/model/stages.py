"""The stages of a fit. Each is an asset in Dagster, and `fit_table` runs the same ones in a row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from synth_assets.config import Config
from synth_assets.errors import InputError
from synth_assets.model.block import SCRATCH, empty_block
from synth_assets.model.calibration import calibrate
from synth_assets.model.dependence import Matrix, RankCorrelation, Repaired, fit_rank_correlation, repair
from synth_assets.model.groups import has_group
from synth_assets.model.guards import with_guards
from synth_assets.model.guess import fit_guess, flat_guess
from synth_assets.model.hidden import split_columns
from synth_assets.model.model import Model
from synth_assets.model.order import draw_order
from synth_assets.model.refinement import fit_copula, refine
from synth_assets.model.rules import Rules, find_rules
from synth_assets.model.sampler import Sampler
from synth_assets.model.setting import COVARIATE, Setting
from synth_assets.model.teaching import Teacher, forced_values, normal_scores
from synth_assets.model.training import Training
from synth_assets.model.trend import Trend, fit_copula_latent
from synth_assets.model.variables import Marginals, label_variable, measure_variable, scores_of
from synth_assets.space.layers import Layer
from synth_assets.space.placement import Cells, confine, fit_cells
from synth_assets.space.rings import find_rings
from synth_assets.tables.encoding import encode, units
from synth_assets.tables.geometry import coordinates
from synth_assets.tables.schema import Table

__all__ = ["Matrix"]

Arguments, Result = ParamSpec("Arguments"), TypeVar("Result")


def repeatable(stage: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """BLAS sums in an order that depends on its thread count, and a fit must not."""

    @wraps(stage)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with threadpool_limits(1, "blas"):
            return stage(*args, **kwargs)

    return run


@dataclass(frozen=True)
class Placement:
    cells: Cells | None  # None for a plain table
    cell: np.ndarray  # of each real row

    def centres(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """x, y and weight of the cells on the map."""
        assert self.cells is not None
        x, y = self.cells.centres[self.cells.on_map].T
        return self.cells.ground.wrap(x), y, self.cells.weights[self.cells.on_map]

    def summary(self) -> dict[str, Any]:
        if self.cells is None:
            return {"cells": 0}
        return {
            "cells": len(self.cells),
            "typical cell width (m)": round(self.cells.resolution, 1),
            "labels bound to place": ", ".join(self.cells.bound_labels),
        }


@dataclass(frozen=True)
class Covariates:
    layers: tuple[Layer, ...]
    missing: tuple[float, ...]  # the share of real rows at which each has no value

    def summary(self) -> dict[str, Any]:
        listed = [
            {"covariate": layer.name, "rows without a value": f"{share:.1%}"}
            for layer, share in zip(self.layers, self.missing, strict=True)
        ]
        return {"count": len(listed), "covariates": listed}


@repeatable
def placement(table: Table, config: Config) -> Placement:
    location, min_group = table.schema.location, config.privacy.min_group
    if not has_group(units(table), min_group):
        raise InputError(
            f"The table has too few units to protect: anything stored must rest on {min_group} (privacy.min_group)."
        )
    if location is None:
        for key in ("within", "covariates"):
            if getattr(config, key):
                raise InputError(f"{key}: the table has no location. Name its coordinates under location.")
        return Placement(None, np.zeros(len(table), np.int32))
    encoded = encode(table.rows, table.schema)
    labels = {column.name: encoded[column.name] for column in table.schema.columns if column.is_label}
    x, y = coordinates(table.rows, table.schema)
    cells, cell = fit_cells(
        x, y, units(table), labels, crs=location.crs, decimals=location.decimals, min_group=min_group
    )
    if config.within:
        from synth_assets.space.boundary import load_boundary

        cells = confine(cells, load_boundary(config.within, location.crs), np.random.default_rng(0))
    return Placement(cells, cell)


def covariates(table: Table, placement: Placement, config: Config) -> Covariates:
    if placement.cells is None or not config.covariates:
        return Covariates((), ())
    from synth_assets.space.covariates import load_covariates

    layers = load_covariates(config, placement.cells.ground.crs, placement.cells.bounds())
    missing = tuple(float(np.isnan(layer.at(*coordinates(table.rows, table.schema))).mean()) for layer in layers)
    for layer, share in zip(layers, missing, strict=True):
        if share == 1:
            raise InputError(f"covariates.{layer.name}: it has no value at any of the source's rows. Check its CRS.")
    return Covariates(layers, missing)


@repeatable
def rules(table: Table, config: Config) -> Rules:
    return Rules((), {}) if config.method == "independent" else find_rules(table, config)


@repeatable
def marginals(table: Table, rules: Rules, config: Config) -> Marginals:
    schema, owners, min_group = table.schema, units(table), config.privacy.min_group
    if config.class_column and not schema[config.class_column].is_label:
        raise InputError(
            f'class_column: "{config.class_column}" is no category. Set columns.{config.class_column} to category.'
        )
    for name, _, _ in config.couplings:
        if schema[name].role != "measure":
            raise InputError(f'couplings: "{name}" is no measure.')
    encoded = encode(table.rows, schema)
    fixed = {name for pair in config.correlations for name in pair[:2]} | {coupling[0] for coupling in config.couplings}
    hidden, derived = (
        ([], {})
        if config.method == "independent"
        else split_columns(schema, encoded, rules, fixed, copula=config.method == "copula")
    )
    values = {c.name: np.array(encoded[c.name]) for c in schema.columns if c.is_modelled} | {
        h.name: h.values for h in hidden
    }
    decimals = {c.name: c.decimals for c in schema.columns if c.role == "measure"} | {
        h.name: h.decimals for h in hidden
    }
    measures = [measure_variable(n, values[n], owners, decimals=d, min_group=min_group) for n, d in decimals.items()]
    profile = scores_of(measures, values, len(table))
    labels = [label_variable(c.name, values[c.name], len(c.levels), profile) for c in schema.columns if c.is_label]
    by_name = {variable.name: variable for variable in (*measures, *labels)}
    return Marginals(
        tuple(by_name[name] for name in values),
        values,
        owners,
        derived,
        tuple(h.name for h in hidden if h.is_time),
        {name: forced_values(rules, name) for name in decimals},
    )


@repeatable
def trend(table: Table, placement: Placement, covariates: Covariates, marginals: Marginals, config: Config) -> Trend:
    drawn, owners, min_group = marginals.variables, marginals.units, config.privacy.min_group
    setting, given = None, []
    if placement.cells is not None:
        x, y = map(np.array, coordinates(table.rows, table.schema))
        setting = Setting(placement.cells, covariates.layers)
        known = setting.point_values(x, y) | {
            name: values[placement.cell] for name, values in setting.cell_values.items()
        }
        levels = {COVARIATE + layer.name: len(layer.levels) for layer in covariates.layers}
        given = [
            label_variable(name, values, levels[name], scores_of(list(drawn), marginals.values, len(table)))
            if levels.get(name)
            else measure_variable(name, values, owners, decimals=None, min_group=min_group)
            for name, values in known.items()
        ]
        setting = replace(setting, variables=tuple(given), first_feature=SCRATCH + len(drawn))
    block = empty_block(placement.cell, SCRATCH + len(drawn) + len(given))
    block.values |= marginals.values
    for feature, variable in enumerate(drawn, SCRATCH):
        block.expose(feature, variable.scale, marginals.values[variable.name])
    if setting:
        setting.enter(block, x, y, None)
    training = Training((*drawn, *given), block, owners, find_rings(setting.cells) if setting else None, min_group)

    rng, everyone, place = np.random.default_rng(0), np.arange(len(table)), [variable.name for variable in given]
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
    joint, residuals = {}, []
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


@repeatable
def rank_correlation(table: Table, marginals: Marginals, trend: Trend, config: Config) -> RankCorrelation:
    return fit_rank_correlation(trend, config)


@repeatable
def repaired_correlation(rank_correlation: RankCorrelation, config: Config) -> Repaired:
    return repair(rank_correlation)


@repeatable
def model(
    table: Table,
    placement: Placement,
    covariates: Covariates,
    rules: Rules,
    marginals: Marginals,
    trend: Trend,
    repaired_correlation: Repaired,
    config: Config,
) -> Model:
    training, joint = trend.training, repaired_correlation.ranks.joint
    first = [*filter(None, [config.class_column]), *(placement.cells.bound_labels if placement.cells else ())]
    order = draw_order(marginals, repaired_correlation, first)
    steps = Teacher(config, rules, marginals, trend, joint).fit_steps(order)
    class_column = config.class_column if config.method != "independent" else None
    copula = fit_copula(repaired_correlation, trend, class_column) if config.method == "copula" and joint else None
    sampler = Sampler(
        trend.setting, tuple(with_guards(steps, rules, training, class_column)), len(training.block.bins), copula
    )
    sampler = refine(calibrate(sampler, training, field=config.method != "independent"), repaired_correlation)
    notes = [
        f"The source breaks the declared rule {r.text} in {r.exceptions:,} rows."
        for r in rules.all
        if r.declared and r.exceptions
    ]
    notes += [
        "Spearman's correlation of {pair} was asked to be {asked}, and can be {reached}.".format(**move)
        for move in repaired_correlation.moves()
    ]
    return Model(table.schema, sampler, rules, config.method, config.tiles, table.source_rows, tuple(notes))
