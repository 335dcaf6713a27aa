"""Whether the synthetic table has as many unusual rows as the source, and no more."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from synth_assets.quality.groups import rounded_counts
from synth_assets.quality.outliers.scoring import fit_scorer
from synth_assets.quality.report.marginals import histogram
from synth_assets.quality.report.plot import Plot
from synth_assets.quality.samples import first_half
from synth_assets.quality.statistics.kolmogorov import ks_distance
from synth_assets.quality.verdict import Figure
from synth_assets.tables.encoding import units
from synth_assets.tables.pooling import pool_unknown
from synth_assets.tables.schema import Table

SCORED_ROWS = 10_000  # of each table
UNUSUAL = 99  # percentile
IMPROBABLE = np.log(10)  # a pair of levels that the source holds ten times less often than independence would


@dataclass(frozen=True)
class Extremes:
    plot: Plot | None
    figures: list[Figure]


def compare_outliers(real: Table, synthetic: Table, min_group: int) -> Extremes | None:
    """None if there is nothing to score, or if the source is too small to halve."""
    real, synthetic = _at_most(real), pool_unknown(_at_most(synthetic))
    keys = units(real)
    if len(np.unique(keys)) < 4 * min_group or not any(column.is_modelled for column in real.schema.columns):
        return None
    own, other = _scores(real, synthetic)
    first = first_half(keys)
    halves = _scores(real.take(np.flatnonzero(first)), real.take(np.flatnonzero(~first)))
    rows = np.arange(len(synthetic))
    figures = [
        replace(figure, halves=usual.value)
        for figure, usual in zip(
            _figures(real, (own, other), (keys, rows), min_group),
            _figures(real, halves, (keys[first], keys[~first]), min_group),
            strict=True,
        )
    ]
    scores = own["outlier_score"].to_numpy()
    plot = histogram((scores, keys), (other["outlier_score"].to_numpy(), rows), None, min_group)
    return Extremes(plot if scores.any() else None, figures)


def _at_most(table: Table) -> Table:
    if len(table) <= SCORED_ROWS:
        return table
    return table.take(np.random.default_rng(0).choice(len(table), SCORED_ROWS, replace=False))


def _scores(reference: Table, table: Table) -> tuple[pa.Table, pa.Table]:
    scorer = fit_scorer(reference)
    return scorer.score(reference.rows, in_reference=True), scorer.score(table.rows)


def _figures(
    real: Table, scores: tuple[pa.Table, pa.Table], keys: tuple[np.ndarray, np.ndarray], min_group: int
) -> list[Figure]:
    def gap(title: str, column: str, least: float) -> Figure:
        a, b = (
            float(
                rounded_counts((side[column].to_numpy() >= least).astype(np.int64), unit, 2, min_group)[1] / len(side)
            )
            for side, unit in zip(scores, keys, strict=True)
        )
        return Figure(column, title, abs(a - b), real=a, synthetic=b)

    figures = []
    if any(column.role == "measure" for column in real.schema.columns):
        distance = ks_distance(*(side["outlier_score"].to_numpy() for side in scores))
        figures.append(Figure("outlier_score", "KS distance between the outlier scores", distance))
        figures.append(gap("Gap in the share of rows as unusual as the source's top 1%", "percentile", UNUSUAL))
    if sum(column.is_label for column in real.schema.columns) > 1:
        figures.append(
            gap("Gap in the share of rows with an improbable pair of levels", "combination_score", IMPROBABLE)
        )
    return figures
