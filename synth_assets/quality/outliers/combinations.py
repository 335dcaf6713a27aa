"""Improbable combinations: two levels that are each common, and that the reference seldom or never shows together.

A pair of levels scores log((expected + 1) / (observed + 1)), where `expected` is the number of reference rows that
independence would give it. A row takes the score of its worst pair.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

MAX_LEVELS = 255  # the commonest of a column. The others are too rare to be expected with anything
PAIRS_PER_COLUMN = 8  # a wide table keeps its most telling pairs, so that scoring is linear in its width
SCREENED_ROWS = 5_000  # of the reference, evenly spaced, on which those pairs are chosen


@dataclass(frozen=True)
class Combinations:
    ranks: dict[str, np.ndarray]  # by level: 1 for the commonest. 0 is for the rarest, nulls and unknown levels
    pairs: dict[tuple[str, str], np.ndarray]  # reference rows, by the two ranks

    def scores(self, codes: dict[str, np.ndarray], *, in_reference: bool) -> Iterator[np.ndarray]:
        """For each of `pairs`, every row's score. A row of the reference is not its own precedent."""
        ranked = {name: _ranked(codes[name], ranks) for name, ranks in self.ranks.items()}
        for (a, b), observed in self.pairs.items():
            yield _surprise(observed, int(in_reference)).take(ranked[a] * observed.shape[1] + ranked[b])


def fit_combinations(codes: dict[str, np.ndarray]) -> Combinations:
    """From the reference's encoded labels."""
    ranks = {name: _ranks(column) for name, column in codes.items()}
    ranked = {name: _ranked(column, ranks[name]) for name, column in codes.items()}
    sizes = {name: int(ranks[name].max()) + 1 for name in codes}

    def count(pair: tuple[str, str], rows: dict[str, np.ndarray]) -> np.ndarray:
        a, b = pair
        return np.bincount(rows[a] * sizes[b] + rows[b], minlength=sizes[a] * sizes[b]).reshape(sizes[a], sizes[b])

    pairs = list(combinations(codes, 2))
    if len(pairs) > PAIRS_PER_COLUMN * len(codes):
        screened = {name: column[:: 1 + len(column) // SCREENED_ROWS].copy() for name, column in ranked.items()}
        pairs = heapq.nlargest(PAIRS_PER_COLUMN * len(codes), pairs, lambda p: _surprise(count(p, screened), 0).max())
    return Combinations(ranks, {pair: count(pair, ranked) for pair in pairs})


def _ranks(codes: np.ndarray) -> np.ndarray:
    counts = np.bincount(codes[codes >= 0].astype(np.int64))
    commonest = np.argsort(-counts, kind="stable")[:MAX_LEVELS]
    ranks = np.zeros(len(counts) + 1, np.int64)  # the last is for codes that are no level
    ranks[commonest] = np.arange(1, len(commonest) + 1)
    return ranks


def _ranked(codes: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    return ranks.take(np.where(codes >= 0, codes, len(ranks)).astype(np.int64), mode="clip")


def _surprise(observed: np.ndarray, own: int) -> np.ndarray:
    scores, both = np.zeros(observed.shape), observed[1:, 1:]
    expected = both.sum(axis=1)[:, None] * (both.sum(axis=0) / max(both.sum(), 1))
    scores[1:, 1:] = np.log((expected + 1) / (np.maximum(both - own, 0) + 1))
    return scores
