"""The stages of a fit. Each is an asset in Dagster, and `fit_table` runs the same ones in a row."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps

import numpy as np
from threadpoolctl import threadpool_limits

from synth_assets.config import Config
from synth_assets.model.calibration.refinement import first_copula, refine
from synth_assets.model.calibration.trial import calibrate
from synth_assets.model.chain.order import draw_order
from synth_assets.model.chain.teaching import Teacher
from synth_assets.model.copulas.dependence import RankCorrelation, Repaired, fit_rank_correlation, repair
from synth_assets.model.copulas.detrending import fit_trend
from synth_assets.model.copulas.trend import Trend
from synth_assets.model.kinds.sites import Sites
from synth_assets.model.kinds.survey import with_persistence
from synth_assets.model.marginals.listing import fit_marginals
from synth_assets.model.marginals.variables import Marginals
from synth_assets.model.model import Model
from synth_assets.model.placing import Covariates, Placement, fit_covariates, fit_placement
from synth_assets.model.rules import Rules, find_rules
from synth_assets.model.sampling.decoding import variable_of
from synth_assets.model.sampling.guards import with_guards
from synth_assets.model.sampling.sampler import Sampler
from synth_assets.model.sampling.setting import Setting
from synth_assets.tables.schema import Table


def repeatable[**Arguments, Result](stage: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """BLAS sums in an order that depends on its thread count, and a fit must not."""

    @wraps(stage)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with threadpool_limits(1, "blas"):
            return stage(*args, **kwargs)

    return run


@repeatable
def placement(table: Table, config: Config) -> Placement:
    return fit_placement(table, config)


def covariates(table: Table, placement: Placement, config: Config) -> Covariates:
    return fit_covariates(table, placement, config)


@repeatable
def rules(table: Table, config: Config) -> Rules:
    return Rules((), {}) if config.method == "independent" else find_rules(table, config)


@repeatable
def marginals(table: Table, placement: Placement, rules: Rules, config: Config) -> Marginals:
    return fit_marginals(table, placement, rules, config)


@repeatable
def trend(table: Table, placement: Placement, covariates: Covariates, marginals: Marginals, config: Config) -> Trend:
    setting = None
    if placement.cells is not None:
        kind = _sites(table, placement, covariates, config) or placement.trips
        setting = Setting(placement.cells, covariates.layers, kind=kind, aliases=_aliases(table, config))
    return fit_trend(table, placement, setting, marginals, config)


def _aliases(table: Table, config: Config) -> dict[str, str]:
    """The coordinate columns, which declared rules may name."""
    return {column: name for column, name in variable_of(table.schema).items() if column != name and config.rules}


def _sites(table: Table, placement: Placement, covariates: Covariates, config: Config) -> Sites | None:
    """The sites of sensors are a table of their own, with one row each, which goes through the same stages."""
    survey = placement.survey
    if survey is None or placement.cells is None:
        return None
    cell = placement.cell[survey.first]
    weights = np.bincount(cell, minlength=len(placement.cells)) * (placement.cells.weights > 0)
    placed = Placement(replace(placement.cells, weights=weights / weights.sum()), cell)
    fitted = after_placement(survey.table, placed, covariates, survey.config(config, table))
    return Sites(fitted.sampler, survey.schedule, survey.constants, survey.keys)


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
    first = [config.class_column, *(placement.cells.bound_labels if placement.cells else ())]
    first += placement.survey.leading(marginals.values) if placement.survey else []
    last = [name for name, _, _ in config.couplings]  # so that no other column follows an imposed trend
    order = draw_order(
        marginals, rules, [name for name in first if name in marginals.values], last, chain=config.method == "chain"
    )
    kept = replace(rules, all=rules.all + placement.rules)
    steps, states = Teacher(config, kept, marginals, trend, joint).fit_steps(order)
    class_column = config.class_column if config.method != "independent" else None
    copula = first_copula(repaired_correlation, training, class_column) if config.method == "copula" and joint else None
    sampler = Sampler(
        trend.setting, tuple(with_guards(steps, kept, training, class_column)), len(training.block.bins), copula
    )
    imposed = {name for pair in config.correlations for name in pair[:2]}
    field = config.method != "independent" and not placement.survey
    sampler = refine(calibrate(sampler, training, states, field=field, imposed=imposed), repaired_correlation, training)
    if placement.survey and config.method != "independent":
        sampler = with_persistence(sampler, training, placement.survey.site)
    notes = [
        f"The source breaks the declared rule {r.text} in {r.exceptions:,} rows."
        for r in rules.all
        if r.declared and r.exceptions
    ]
    notes += [
        "Spearman's correlation of {pair} was asked to be {asked}, and can be {reached}.".format(**move)
        for move in repaired_correlation.moves()
    ]
    notes += placement.shapes.style.notes if placement.shapes else ()
    return Model(
        table.schema, sampler, rules, config.method, config.tiles, table.source_rows, tuple(notes), placement.shapes
    )


def after_placement(table: Table, placed: Placement, layers: Covariates, config: Config) -> Model:
    found = rules(table, config)
    variables = marginals(table, placed, found, config)
    means = trend(table, placed, layers, variables, config)
    repaired = repaired_correlation(rank_correlation(table, variables, means, config), config)
    return model(table, placed, layers, found, variables, means, repaired, config)
