"""The `privacy` gate: synthetic rows and sites are no closer to the real ones than unseen real ones would be.

Copies are counted in the output itself, against the rate at which the source would seem to copy itself if each unit
in turn were held out. That needs no holdout. Subtler closeness does, and is measured on a trial.
"""

from dataclasses import replace

import numpy as np

from synth_assets.quality.departures import Departures
from synth_assets.quality.holdout import Trial
from synth_assets.quality.records import RecordSpace
from synth_assets.quality.samples import MIN_ROWS, Comparison, Sample
from synth_assets.quality.statistics.closeness import (
    NEAR,
    closest_share,
    dimension,
    membership_auc,
    near_copies,
    repeated,
    row_keys,
)
from synth_assets.quality.statistics.noise import deviates, pooled, share_noise

# Tolerances, as shares of the rows beyond chance.
COPIED_ROWS = 0.001
COPIED_SITES = 0.01
NEAR_COPIES = 0.02
CLOSEST_RECORD = MEMBERSHIP = 0.1
CLOSEST_SITE = 0.2  # points must follow the streets that the source shows; real sites moved a few metres score 0.8 to 1
COMMON_MATCHES = 0.4  # times chance × (1 - chance), up to a chance of a half: about odds of 60 to 40
LATTICE = 3  # times NEAR ** dimensions: the share of space that is near a point, at most, if points are evenly spaced

QUERIES = 2000  # rows whose neighbours are sought
SEARCHED_ROWS = 100_000  # real rows among which near copies of rows are sought
MEASURES = 8
ADVICE = "Do not share this table. Raise `privacy.min_group`, or name who is protected as `privacy.unit`."


def measure(
    both: Comparison, space: RecordSpace, trial: Trial | None, risk: float, tolerance: float | None = None
) -> list[Departures]:
    """A `tolerance` is the excess over chance that every measure allows."""
    risk = 2 * risk / MEASURES  # one-sided
    found = [*_rows(both, space, risk), *_sites(both, risk)]
    if tolerance is not None:
        found = [replace(departures, tolerance=tolerance) for departures in found]
    return found + (_against_unseen(trial, space, risk, tolerance) if trial else [])


def _rows(both: Comparison, space: RecordSpace, risk: float) -> list[Departures]:
    real, synthetic = both.real, both.synthetic

    def copies(key: str, title: str, known: np.ndarray, drawn: np.ndarray) -> Departures:
        keys = row_keys(known)
        chance = repeated(keys, real.units)
        if known.shape == real.labels.shape:
            # The shares of levels are no secret, and with nothing but labels they alone give many matches.
            chance = max(chance, np.isin(row_keys(real.independent_labels), keys), key=np.mean)
        excess = _excess(key, title, np.isin(row_keys(drawn), keys), chance, real, synthetic, COPIED_ROWS, risk)
        # Another sample has more rows in "(other)" than the source, and those match more easily.
        return replace(excess, noise=np.add(excess.noise, chance.mean() * both.layout.borderline.max(initial=0)))

    if not real.columns.size:
        return []
    found = [copies("copied_rows", "copied rows", real.columns, synthetic.columns)]
    if real.axes.size and real.values.size + real.labels.size:
        attributes = (np.hstack([sample.values, sample.labels]) for sample in (real, synthetic))
        found.append(copies("copied_attributes", "rows copied but for their location", *attributes))

    searched = real.head(SEARCHED_ROWS)
    records, keys = space.embed(searched), row_keys(searched.columns)
    distinct = records[np.unique(keys, return_index=True)[1]]
    if len(distinct) >= MIN_ROWS and real.numbers.size:
        near = near_copies(distinct, space.embed(synthetic.head(QUERIES)))
        chance = near_copies(distinct, records[:QUERIES], own=True) | repeated(keys, searched.units)[:QUERIES]
        allowed = NEAR_COPIES + LATTICE * NEAR ** max(dimension(distinct), 2)
        found.append(_excess("near_rows", "near copies of rows", near, chance, real, synthetic, allowed, risk))
    return found


def _sites(both: Comparison, risk: float) -> list[Departures]:
    real, synthetic, location = both.real.located, both.synthetic.located, both.layout.schema.location
    if location is None or min(len(real), len(synthetic)) < MIN_ROWS:
        return []
    keys = row_keys(real.axes[:, :2])
    chance = repeated(keys, real.units)
    decimals = [both.layout.schema[name].decimals if name else location.decimals for name in (location.x, location.y)]
    if None not in decimals:
        # Where the sites fill the grid of their own precision, there is nowhere else for a point to go.
        nodes = np.rint(real.axes[:, :2] * 10.0 ** np.array(decimals))
        steps = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])[np.arange(len(real)) % 4]
        chance = max(chance, np.isin(row_keys(nodes + steps), row_keys(nodes)), key=np.mean)
    copied = np.isin(row_keys(synthetic.axes[:, :2]), keys)
    found = [_excess("copied_sites", "copied sites", copied, chance, real, synthetic, COPIED_SITES, risk)]

    distinct = real.points[np.unique(keys, return_index=True)[1]]
    if len(distinct) >= MIN_ROWS:
        near = near_copies(distinct, synthetic.points[:QUERIES])
        chance = chance[:QUERIES] | near_copies(distinct, real.points[:QUERIES], own=True)
        allowed = NEAR_COPIES + LATTICE * NEAR**2
        found.append(_excess("near_sites", "near copies of sites", near, chance, real, synthetic, allowed, risk))
    return found


def _excess(
    key: str,
    what: str,
    hit: np.ndarray,
    by_chance: np.ndarray,
    real: Sample,
    synthetic: Sample,
    allowed: float,
    risk: float,
) -> Departures:
    """`hit` marks the first rows of the synthetic sample, and `by_chance` those of the real one."""
    share, chance = hit.mean(), by_chance.mean()
    n = real.head(len(by_chance)).independent_rows(by_chance[:, None]) / 2  # real rows match each other in twos
    m = synthetic.head(len(hit)).independent_rows(hit[:, None])
    return Departures(
        key,
        f"Share of {what}, beyond chance",
        max(share - chance, 0),
        max(allowed, COMMON_MATCHES * min(chance, 0.5) * (1 - min(chance, 0.5))),
        share_noise(pooled(chance, share, n, m), n, m, risk),
        ADVICE,
        real=chance,
        synthetic=share,
    )


def _against_unseen(trial: Trial, space: RecordSpace, risk: float, tolerance: float | None) -> list[Departures]:
    def over_a_half(key: str, title: str, value: float, error: float, allowed: float) -> Departures:
        allowed = allowed if tolerance is None else tolerance
        return Departures(key, title, value, 0.5 + allowed, 0.5 + deviates(risk) * error, ADVICE, real=0.5)

    found = []
    seen, unseen, units = _matched(trial.seen, trial.unseen)
    if min(len(seen), len(trial.synthetic)) >= MIN_ROWS:
        a, b, drawn = map(space.embed, (seen, unseen, trial.synthetic.head(SEARCHED_ROWS)))
        title = "Share of rows closer to a training row than to an unseen one"
        found.append(over_a_half("closest_record", title, *closest_share(a, b, drawn[:QUERIES], units), CLOSEST_RECORD))

        n, m = (len(targets) / targets.crowding for targets in (seen.head(QUERIES // 2), unseen.head(QUERIES // 2)))
        auc = membership_auc(drawn, a[: QUERIES // 2], b[: QUERIES // 2], np.vstack([a, b]))
        error = np.sqrt((n + m + 1) / (12 * n * m))  # Mann and Whitney's
        found.append(over_a_half("membership", "AUC of a membership attack", auc, error, MEMBERSHIP))

    seen, unseen, units = _matched(trial.seen.located, trial.unseen.located)
    if min(len(seen), len(trial.synthetic.located)) >= MIN_ROWS:
        share = closest_share(seen.points, unseen.points, trial.synthetic.located.points[: 5 * QUERIES], units)
        title = "Share of points closer to a training site than to an unseen one"
        found.append(over_a_half("closest_site", title, *share, CLOSEST_SITE))
    return found


def _matched(seen: Sample, unseen: Sample) -> tuple[Sample, Sample, np.ndarray]:
    """As many whole units of each, so that chance is a half; and the units of both, told apart."""
    count = min(SEARCHED_ROWS, *(sample.units.max(initial=-1) + 1 for sample in (seen, unseen)))
    rng = np.random.default_rng(0)
    seen, unseen = (s.take(rng.permutation(s.units.max(initial=-1) + 1)[s.units] < count) for s in (seen, unseen))
    return seen, unseen, np.concatenate([seen.units, unseen.units + count])
