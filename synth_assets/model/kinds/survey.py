"""What a table of sensors holds for each site, and how strongly a site's rows resemble each other."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np
import pyarrow as pa

from synth_assets.config import Config
from synth_assets.errors import InputError
from synth_assets.model.chain.training import Training
from synth_assets.model.expressions.expression import parse
from synth_assets.model.groups import has_group
from synth_assets.model.kinds.persistence import SiteNoise, between_share, serial_correlations
from synth_assets.model.kinds.schedule import USUAL, Schedule, fit_schedule, with_usual_values
from synth_assets.model.marginals.hidden import Hidden
from synth_assets.model.marginals.variables import HIDDEN, Variable, scores_of
from synth_assets.model.rules.rule import Forced, Ordering, Rule
from synth_assets.model.sampling.block import Block
from synth_assets.model.sampling.sampler import Sampler
from synth_assets.model.sampling.step import Step
from synth_assets.space.compiled import new_key
from synth_assets.space.field import Field
from synth_assets.space.tiling import share_rows
from synth_assets.tables.encoding import encode, group_numbers, units
from synth_assets.tables.schema import Column, Table, plain

STEADY = (
    0.95  # a column is a site's constant if this share of the sites keep one value: a few were edited or resurveyed
)
AT_CAP = 0.05  # share of rows
FEW_TIES = 0.02  # the chance that two rows have the same value
TRIAL_ROWS = (10_000, 100_000)
OWN_SHARES = (0.0, 0.15, 0.3, 0.5, 0.7, 0.9)  # of the noise's variance
HALVINGS = 5
MISS_WEIGHTS = np.array([1, 10])  # of the variance between sites, and of the lag-1 correlation


@dataclass(frozen=True)
class Survey:
    """Private."""

    table: Table  # one row per site, with its constants and hidden measures
    first: np.ndarray  # each site's first row
    site: np.ndarray  # of each row
    schedule: Schedule
    constants: tuple[str, ...]
    keys: tuple[str, ...]
    gaps: tuple[Rule, ...]  # a series is null throughout a site that lacks it, and stays under its cap
    given: dict[str, np.ndarray]  # for each row

    def with_constants(self, hidden: Sequence[Hidden]) -> Survey:
        """With more measures of each site, which its rows are given."""
        return replace(
            self,
            table=_with_measures(self.table, hidden),
            constants=(*self.constants, *(each.name for each in hidden)),
            given=self.given | {each.name: each.values[self.site] for each in hidden},
        )

    @staticmethod
    def leading(values: dict[str, np.ndarray]) -> list[str]:
        """The finely measured series, finest first. Drawn after counts and flags, they would inherit their jumps."""
        counts = {name: np.unique(each[~np.isnan(each)], return_counts=True)[1] for name, each in values.items()}
        ties = {name: (each**2).sum() / each.sum() ** 2 for name, each in counts.items() if each.any()}
        return sorted((name for name in ties if ties[name] < FEW_TIES), key=ties.__getitem__)

    def config(self, config: Config, whole: Table) -> Config:
        """The part of the config that speaks of the sites' constants alone."""
        own = set(self.constants)
        update = {
            "rules": tuple(text for text in config.rules if set(parse(text, whole.schema).columns) <= own),
            "correlations": tuple(pair for pair in config.correlations if set(pair[:2]) <= own),
            "couplings": tuple(coupling for coupling in config.couplings if coupling[0] in own),
            "class_column": config.class_column if config.class_column in own else None,
        }
        return config.model_copy(update=update)


def survey_sites(table: Table, min_group: int) -> Survey:
    schema, encoded, owners = table.schema, encode(table.rows, table.schema), units(table)
    site = group_numbers(table.rows[schema.site])
    first = np.unique(site, return_index=True)[1]
    time = schema[schema.time] if schema.time else None
    if time and not time.is_modelled:
        raise InputError(f'time: "{time.name}" has the role {time.role}. Set columns.{time.name} to measure.')
    schedule, habits = fit_schedule(site, time, encoded.get(schema.time or ""), owners, min_group)
    steady = [c for c in schema.columns if c is not time and is_constant(plain(table.rows[c.name]), site, first)]
    constants = tuple(column.name for column in steady if column.is_modelled)
    kept = [c for c in schema.columns if c in steady or c.role == "coordinate" or c.name == schema.unit]
    sites = replace(table.take(first), schema=replace(schema, columns=tuple(kept), site=None, time=None))

    flags: dict[bytes, Hidden] = {}
    gaps = []
    for column in schema.columns:
        if column.is_modelled and column not in steady and column is not time:
            lacking = np.bincount(site, ~np.isnan(encoded[column.name])) == 0
            if has_group(owners[first][lacking], min_group) and has_group(owners[first][~lacking], min_group):
                flag = flags.setdefault(lacking.tobytes(), Hidden(f"{HIDDEN}no {column.name}", lacking * 1.0, 0))
                gaps.append(
                    Rule(
                        f"{column.name} is null at a site that lacks it", Forced(flag.name, (1.0,), column.name, np.nan)
                    )
                )
    given = {name: np.array(encoded[name]) for name in constants}
    if time:
        series = (encoded[c.name] for c in schema.columns if c.role == "measure" and c is not time)
        schedule = with_usual_values(schedule, series, encoded[time.name], owners, min_group)
        given |= schedule.describe(np.array(encoded[time.name]))
    gaps += _caps(
        {c.name: encoded[c.name] for c in schema.columns if c.role == "measure" and c.name not in given}, given
    )
    keys = tuple(column.name for column in steady if not column.is_modelled)
    survey = Survey(_with_measures(sites, habits), first, site, schedule, constants, keys, tuple(gaps), given)
    return survey.with_constants(list(flags.values()))


def _caps(series: dict[str, np.ndarray], given: dict[str, np.ndarray]) -> Iterator[Rule]:
    """A usual value that a series often reaches and never passes, as a count of days does the month's length."""
    for name, values in series.items():
        for cap in (key for key in given if key.startswith(USUAL)):
            if np.mean(values == given[cap]) > AT_CAP and not (values > given[cap]).any():
                yield Rule(f"{name} stays under its cap for the time", Ordering(name, cap))


def is_constant(column: pa.Array, site: np.ndarray, first: np.ndarray) -> bool:
    """Judged on the sites that have more than the commonest value, so that a series of mostly zeros is none."""
    codes = column.dictionary_encode(null_encoding="encode").indices.to_numpy()
    changes = np.bincount(site, codes != codes[first][site]) > 0
    telling = (np.bincount(site, codes != np.bincount(codes).argmax()) > 0) & (np.bincount(site) > 1)
    return bool(changes.sum() <= (1 - STEADY) * telling.sum())


def _with_measures(table: Table, hidden: Sequence[Hidden]) -> Table:
    rows, columns = table.rows, table.schema.columns
    for each in hidden:
        rows = rows.append_column(each.name, pa.array(each.values, from_pandas=True))
        columns += (Column(each.name, "measure", "float", pa.float64(), decimals=each.decimals),)
    return replace(table, rows=rows, schema=replace(table.schema, columns=columns))


def with_persistence(sampler: Sampler, training: Training, site: np.ndarray) -> Sampler:
    """Run the steps in order on trial sites, and give each the persistence at which its series behave as real ones."""
    setting, rng = sampler.setting, np.random.default_rng(0)
    assert setting is not None and setting.sites is not None
    sites, time = setting.sites, setting.sites.schedule.time
    order = np.lexsort((training.block.values[time.name], site)) if time else site.argsort(kind="stable")
    size = int(sites.schedule.site_of(np.clip(len(site), *TRIAL_ROWS))) + 1
    counts = np.resize(sites.schedule.counts, size)
    cell = share_rows(setting.cells.weights.cumsum(), size, 0.5, 0, size)
    block, owner = sites.start(sampler, cell, counts, rng, new_key(rng)), np.arange(size).repeat(counts)
    persistence = np.zeros((sampler.features, 3))

    def advanced(step: Step, block: Block) -> np.ndarray:
        block.field = cast(Field, SiteNoise(counts, persistence, step.feature, np.arange(len(block))))
        return sampler.advance(replace(step, field_share=1.0), block, np.random.default_rng(step.feature))[0].values

    # Noise that is carried for longer than half a series is the site's own. Past that, a second root smooths it.
    most = np.arctanh(1 - 2 / max(np.median(counts), 4))

    def roots(smoothness: float) -> np.ndarray:
        return np.tanh([min(smoothness, most), max(smoothness - most, 0)])

    def miss(step: Step, wanted: np.ndarray, own: float, smoothness: float) -> np.ndarray:
        persistence[step.feature] = own, *roots(smoothness)
        return _behaviour(step.variable, advanced(step, block), owner) - wanted

    for step in sampler.steps:
        if step.chooser or step.body:
            wanted = _behaviour(step.variable, training.block.values[step.variable.name][order], site[order])
            own, smoothness = _search(partial(miss, step, wanted), np.array([-1, most + 1]) * bool(time))
            persistence[step.feature] = own, *roots(smoothness)
        advanced(step, block)
    return replace(sampler, setting=replace(setting, kind=replace(sites, persistence=persistence)))


def _search(miss: Callable[[float, float], np.ndarray], reach: np.ndarray) -> tuple[float, float]:
    """For each share that a site may have of its own, bisect the smoothness. Returns the best pair seen."""
    tried = {}
    for own in OWN_SHARES:
        low, high = reach
        for _ in range(HALVINGS if reach.any() else 1):
            middle = (low + high) / 2
            gap = miss(own, middle)
            tried[own, float(middle)] = float(MISS_WEIGHTS @ gap**2)
            low, high = (middle, high) if gap[1] < 0 else (low, middle)
    return min(tried, key=tried.__getitem__)


def _behaviour(variable: Variable, values: np.ndarray, site: np.ndarray) -> np.ndarray:
    """Of the normal scores: the share of variance between sites, and the sites' mean lag-1 correlation."""
    scores = np.where(np.isnan(values), np.nan, scores_of([variable], {variable.name: values}, len(values))[0])
    serial = serial_correlations(scores.astype(float), site)
    return np.array([between_share(scores, site), np.nansum(serial) / max(np.isfinite(serial).sum(), 1)])
