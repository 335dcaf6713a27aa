"""Copies in the output itself, exact or near, which need no holdout.

Chance is the rate at which the source would seem to copy itself, if each of its units in turn were held out.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from synth_assets.quality.comparison import Comparison
from synth_assets.quality.departures import Departures
from synth_assets.quality.records import QUERIES, SEARCHED_ROWS, RecordSpace
from synth_assets.quality.samples import MIN_ROWS, Sample
from synth_assets.quality.statistics.closeness import NEAR, dimension, near_copies, repeated, row_keys
from synth_assets.quality.statistics.noise import independent_rows, pooled, share_noise

# Tolerances, as shares of the rows beyond chance.
COPIED_ROWS = 0.001
COPIED_SITES = 0.01
NEAR_COPIES = 0.02
COMMON_MATCHES = 0.4  # times chance × (1 - chance), up to a chance of a half: about odds of 60 to 40
LATTICE = 3  # times NEAR ** dimensions: the share of space that is near a point, at most, if points are evenly spaced


def copies(both: Comparison, space: RecordSpace, risk: float) -> list[Departures]:
    if not both.config.at:
        return [*_rows(both, space, risk), *_sites(both.located(), risk)]
    # The points are the user's own, and may be real sites: what matters is what they carry.
    placeless = replace(both, source=_placeless(both.source), synthetic=_placeless(both.synthetic))
    return _rows(placeless, replace(space, knots=space.knots[: len(both.layout.measures)]), risk)


def _placeless(sample: Sample) -> Sample:
    return replace(sample, axes=sample.axes[:, :0])


def _probes(both: Comparison, source: Sample) -> np.ndarray:
    """The rows whose matches give the rate of chance: those steered as the synthetic ones were, if there are enough."""
    alike = np.flatnonzero(np.isin(source.rows, both.real.rows))
    return alike if len(alike) >= MIN_ROWS else np.arange(len(source))


def _rows(both: Comparison, space: RecordSpace, risk: float) -> list[Departures]:
    source, synthetic = both.source, both.synthetic

    def exact(key: str, title: str, known: np.ndarray, drawn: np.ndarray) -> Departures:
        keys, probes = row_keys(known), _probes(both, source)
        chance = repeated(keys, source.units)[probes]
        if known.shape == source.labels.shape:
            # The shares of levels are no secret, and with nothing but labels they alone give many matches.
            chance = max(chance, np.isin(row_keys(source.take(probes).independent_labels), keys), key=np.mean)
        copied = _Rate(np.isin(row_keys(drawn), keys), synthetic.units)
        excess = _excess(key, title, copied, _Rate(chance, source.units[probes]), COPIED_ROWS, risk)
        # Another sample has more rows in "(other)" than the source, and those match more easily.
        return replace(excess, noise=np.add(excess.noise, chance.mean() * both.layout.borderline.max(initial=0)))

    if not source.columns.size:
        return []
    found = [exact("copied_rows", "copied rows", source.columns, synthetic.columns)]
    if source.axes.size and source.values.size + source.labels.size:
        attributes = (_placeless(sample).columns for sample in (source, synthetic))
        found.append(exact("copied_attributes", "rows copied but for their location", *attributes))

    searched = source.head(SEARCHED_ROWS)
    records, keys, probes = space.embed(searched), row_keys(searched.columns), _probes(both, searched)[:QUERIES]
    distinct = records[np.unique(keys, return_index=True)[1]]
    if len(distinct) >= MIN_ROWS and source.numbers.size:
        near = _Rate(near_copies(distinct, space.embed(synthetic.head(QUERIES))), synthetic.units[:QUERIES])
        chance = near_copies(distinct, records[probes], own=True) | repeated(keys, searched.units)[probes]
        allowed = NEAR_COPIES + LATTICE * NEAR ** max(dimension(distinct), 2)
        found.append(
            _excess("near_rows", "near copies of rows", near, _Rate(chance, searched.units[probes]), allowed, risk)
        )
    return found


def _sites(both: Comparison, risk: float) -> list[Departures]:
    source, synthetic, location = both.source, both.synthetic, both.layout.schema.location
    if location is None or min(len(source), len(synthetic)) < MIN_ROWS:
        return []
    keys, probes = row_keys(source.axes[:, :2]), _probes(both, source)
    chance = repeated(keys, source.units)[probes]
    decimals = [both.layout.schema[name].decimals if name else location.decimals for name in (location.x, location.y)]
    if None not in decimals:
        # Where the sites fill the grid of their own precision, there is nowhere else for a point to go.
        nodes = np.rint(source.axes[:, :2] * 10.0 ** np.array(decimals))
        steps = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])[probes % 4]
        chance = max(chance, np.isin(row_keys(nodes[probes] + steps), row_keys(nodes)), key=np.mean)
    copied = _Rate(np.isin(row_keys(synthetic.axes[:, :2]), keys), synthetic.units)
    found = [_excess("copied_sites", "copied sites", copied, _Rate(chance, source.units[probes]), COPIED_SITES, risk)]

    distinct, probes = source.points[np.unique(keys, return_index=True)[1]], probes[:QUERIES]
    if len(distinct) >= MIN_ROWS:
        near = _Rate(near_copies(distinct, synthetic.points[:QUERIES]), synthetic.units[:QUERIES])
        chance = chance[:QUERIES] | near_copies(distinct, source.points[probes], own=True)
        allowed = NEAR_COPIES + LATTICE * NEAR**2
        found.append(
            _excess("near_sites", "near copies of sites", near, _Rate(chance, source.units[probes]), allowed, risk)
        )
    return found


class _Rate(NamedTuple):
    hits: np.ndarray
    units: np.ndarray


def _excess(key: str, what: str, found: _Rate, by_chance: _Rate, allowed: float, risk: float) -> Departures:
    share, chance = found.hits.mean(), by_chance.hits.mean()
    n, m = (independent_rows(rate.hits[:, None], rate.units) for rate in (by_chance, found))
    n = n / 2  # real rows match each other in twos
    return Departures(
        key,
        f"Share of {what}, beyond chance",
        max(share - chance, 0),
        max(allowed, COMMON_MATCHES * min(chance, 0.5) * (1 - min(chance, 0.5))),
        share_noise(pooled(chance, share, n, m), n, m, risk),
        real=chance,
        synthetic=share,
    )
