"""A table's scores, with the columns that drive them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from synth_assets.errors import InputError
from synth_assets.quality.outliers.combinations import Combinations, fit_combinations
from synth_assets.quality.outliers.copod import Tails, fit_tails
from synth_assets.tables.encoding import encode
from synth_assets.tables.schema import OTHER, Schema, Table

DRIVERS = 3


@dataclass(frozen=True)
class Scorer:
    """What is kept of a reference. It holds the reference's values, so it is as private as they are."""

    schema: Schema
    tails: dict[str, Tails]
    combinations: Combinations
    unknown: dict[str, float]  # by label: the score of a level that the reference lacks, or has too seldom to keep
    scores: np.ndarray  # the reference's own, ascending

    def score(self, rows: pa.Table, *, in_reference: bool = False) -> pa.Table:
        encoded = encode(rows, self.schema)
        return pa.table(
            self._tail_scores(encoded, len(rows), in_reference) | self._label_scores(encoded, len(rows), in_reference)
        )

    def _tail_scores(self, encoded: dict[str, np.ndarray], size: int, in_reference: bool) -> dict[str, pa.Array]:
        total, drivers = np.zeros(size), _Leaders(size, DRIVERS)
        for number, (name, tails) in enumerate(self.tails.items()):
            surprise, upper = tails.surprise(encoded[name], in_reference=in_reference)
            total += surprise
            drivers.offer(surprise - tails.typical, 2 * number + upper)
        names = [f"{name} {side}" for name in self.tails for side in ("low", "high")]
        lower = np.searchsorted(self.scores, total)
        return {
            "outlier_score": pa.array(total),
            "percentile": pa.array(100 * lower / len(self.scores)),
            **{f"driver_{place + 1}": drivers.names(place, names) for place in range(DRIVERS)},
        }

    def _label_scores(self, encoded: dict[str, np.ndarray], size: int, in_reference: bool) -> dict[str, pa.Array]:
        worst = _Leaders(size, 1)
        pairs = self.combinations.pairs
        for number, scores in enumerate(self.combinations.scores(encoded, in_reference=in_reference)):
            worst.offer(scores, number)
        for number, (name, score) in enumerate(self.unknown.items(), len(pairs)):
            worst.offer((encoded[name] < 0) * score, number)
        names = [f"{a} with {b}" for a, b in pairs] + list(self.unknown)
        return {"combination_score": pa.array(worst.scores[0]), "combination": worst.names(0, names)}


class _Leaders:
    """For each row, the highest positive scores offered so far and who offered them."""

    def __init__(self, size: int, places: int) -> None:
        self.scores = np.zeros((places, size))
        self.who = np.full((places, size), -1)

    def offer(self, scores: np.ndarray, who: np.ndarray | int) -> None:
        rows = np.flatnonzero(scores > self.scores[-1])
        scores, entrants = scores[rows], np.broadcast_to(who, len(scores))[rows]
        for held, holders in zip(self.scores, self.who, strict=True):
            old, old_holders = held[rows], holders[rows]
            better = scores > old
            held[rows], holders[rows] = np.maximum(scores, old), np.where(better, entrants, old_holders)
            scores, entrants = np.minimum(scores, old), np.where(better, old_holders, entrants)

    def names(self, place: int, names: list[str]) -> pa.Array:
        return pa.array(names, pa.string()).take(pa.array(self.who[place], mask=self.who[place] < 0))


def fit_scorer(reference: Table) -> Scorer:
    encoded, columns = encode(reference.rows, reference.schema), reference.schema.columns
    fitted = {c.name: fit_tails(encoded[c.name]) for c in columns if c.role == "measure"}
    tails = {name: column for name, column in fitted.items() if column is not None}
    labels = {c.name: encoded[c.name] for c in columns if c.is_label}
    if not tails and not labels:
        raise InputError("The reference has no measure or category to score. Give its columns roles in a config.")
    unknown = {}
    for name, codes in labels.items():
        levels = reference.schema[name].levels
        pooled = (codes == levels.index(OTHER)).sum() if OTHER in levels else 0
        unknown[name] = float(np.log((len(codes) + 1) / (pooled + 1)))
    terms = (column.surprise(encoded[name], in_reference=True)[0] for name, column in tails.items())
    scores = np.sort(sum(terms, np.zeros(len(reference))))
    return Scorer(reference.schema, tails, fit_combinations(labels), unknown, scores)


def score_outliers(reference: Table, table: Table | None = None) -> pa.Table:
    """The scores of a table that has the reference's schema or, with none, of the reference's own rows."""
    return fit_scorer(reference).score((reference if table is None else table).rows, in_reference=table is None)
