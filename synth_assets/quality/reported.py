"""Figures that are reported beside the gates. None blocks, since what is good enough depends on the use."""

import numpy as np
from scipy.stats import rankdata

from synth_assets.quality.comparison import Comparison
from synth_assets.quality.gates.spatial import PAIR_SHARES, PAIRED_POINTS, distinct_sites, one_per_site, radii
from synth_assets.quality.holdout import Trial
from synth_assets.quality.records import RecordSpace
from synth_assets.quality.samples import MIN_ROWS, Sample, first_half
from synth_assets.quality.statistics.boosting import detection_auc, prediction_r2
from synth_assets.quality.statistics.closeness import row_keys
from synth_assets.quality.statistics.ripley import pair_shares
from synth_assets.quality.statistics.variogram import variograms
from synth_assets.quality.statistics.wasserstein import sliced_wasserstein
from synth_assets.quality.verdict import Correlations, Curve, Figure, Gate, number

TREE_ROWS = 5000  # of each table, that boosted trees see
LEAST_TREE_ROWS = 40  # with fewer, a tree of 20-row leaves cannot split
VARIOGRAMS = 6


def reported_figures(
    both: Comparison, halves: Comparison, space: RecordSpace, trial: Trial | None
) -> dict[str, Figure]:
    """Trees are scored on real rows that the generator never saw or, with no trial, on half of those that it did."""
    trial = trial or Trial(halves.real, halves.synthetic, both.synthetic)
    figures = (_detection(trial), _utility(both, trial), _distance(both, halves, space), _combinations(both, halves))
    return {figure.measure: figure for figure in figures if figure}


def _detection(trial: Trial) -> Figure | None:
    size = min(len(trial.seen), len(trial.unseen), len(trial.synthetic), TREE_ROWS)
    unseen, synthetic, seen = samples = [sample.head(size) for sample in (trial.unseen, trial.synthetic, trial.seen)]
    if size < LEAST_TREE_ROWS or not unseen.columns.size or not all(sample.units.any() for sample in samples):
        return None

    def auc(other: Sample) -> float:
        return detection_auc(
            unseen.columns, other.columns, np.append(first_half(unseen.units), first_half(other.units))
        )

    return Figure(
        "detection", "AUC of boosted trees telling synthetic rows from real", auc(synthetic), halves=auc(seen)
    )


def _utility(both: Comparison, trial: Trial) -> Figure | None:
    """The column to predict is the measure that has most to do with the others, on its ranks."""
    if not both.related.any() or both.real.head(1).columns.size < 2:
        return None
    target = int(np.where(both.related, np.abs(both.real.correlation).sum(axis=0), -1).argmax())
    samples = trial.seen, trial.synthetic, trial.unseen
    tables = [sample.take(~np.isnan(sample.values[:, target])).head(TREE_ROWS).columns for sample in samples]
    size = min(map(len, tables))
    if size < LEAST_TREE_ROWS:
        return None
    rows = np.stack([table[:size] for table in tables])
    rows[..., target] = rankdata(rows[..., target]).reshape(3, size)
    real, synthetic = (prediction_r2(training, rows[2], target) for training in rows[:2])
    name = both.layout.measures[target]
    title = "R² lost by training on synthetic rows"
    return Figure("utility", title, real - synthetic, None, (name,), name, real, synthetic)


def _distance(both: Comparison, halves: Comparison, space: RecordSpace) -> Figure | None:
    samples = halves.real, halves.synthetic, both.synthetic
    size = min(*map(len, samples), TREE_ROWS)
    if size < MIN_ROWS:
        return None
    first, *others = (space.embed(sample.head(size)) for sample in samples)
    usual, distance = (sliced_wasserstein(first, other, np.random.default_rng(0)) for other in others)
    return Figure("sliced_wasserstein", "Sliced Wasserstein distance, on ranks", distance, halves=usual)


def _combinations(both: Comparison, halves: Comparison) -> Figure | None:
    if len(both.layout.labels) < 2 or not len(halves.synthetic):
        return None

    def unseen(real: Sample, labels: np.ndarray) -> float:
        return float(1 - np.isin(row_keys(labels), row_keys(real.labels)).mean())

    share = unseen(both.real, both.synthetic.labels)
    return Figure(
        "unseen_combinations",
        "Share of rows whose combination of levels the source never shows",
        share,
        subject="against what independent labels would give",
        real=unseen(both.real, both.real.independent_labels),
        synthetic=share,
        halves=unseen(halves.real, halves.synthetic.labels),
    )


def correlations(both: Comparison) -> Correlations:
    known = np.outer(both.varied, both.varied) & (both.real.shared_rows >= both.least)
    real, synthetic = (
        tuple(map(_numbers, np.where(known, s.correlation, np.nan))) for s in (both.real, both.synthetic)
    )
    return Correlations(both.layout.measures, real, synthetic)


def curves(both: Comparison, spatial: Gate) -> tuple[Curve, ...]:
    """Ripley's K, and variograms of the few columns in which the gate found the strongest pattern."""
    moran = {figure.columns[0]: figure.real or 0 for figure in spatial.breakdown if figure.measure == "moran"}
    columns = sorted(moran, key=lambda name: -moran[name])[:VARIOGRAMS]
    both = both.located()
    sites = distinct_sites(both.real)
    if min(len(sites), len(both.synthetic)) < MIN_ROWS or not both.is_possible:
        return ()
    samples, reach = [sample.head(PAIRED_POINTS // 2) for sample in one_per_site(both)], radii(sites, PAIR_SHARES)
    chosen = [both.layout.measures.index(name) for name in columns]
    by_name = zip(columns, *(variograms(s.points, s.values[:, chosen], reach) for s in samples), strict=True)
    distances = tuple(reach.tolist())
    return (
        Curve("ripley", None, distances, *(_numbers(pair_shares(sample.points, reach)[0]) for sample in samples)),
        *(Curve("variogram", name, distances, _numbers(real), _numbers(drawn)) for name, real, drawn in by_name),
    )


def _numbers(values: np.ndarray) -> tuple[float | None, ...]:
    return tuple(map(number, values.round(4)))
