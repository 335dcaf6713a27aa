"""Means of many columns within many groups of rows, and how far two samples' means differ by chance."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from synth_assets.quality.statistics.noise import pooled

type Members = np.ndarray | sparse.csr_array  # (groups, rows): 1 where a row belongs to a group


@dataclass(frozen=True)
class GroupMeans:
    """Arrays of (groups, columns)."""

    rows: np.ndarray
    units: np.ndarray
    size: np.ndarray  # the number of independent rows that would give as sure a mean
    mean: np.ndarray
    variance: np.ndarray


def members_by_level(labels: np.ndarray, levels: list[int]) -> sparse.csr_array:
    """One group for each level of each column of (rows, labels) codes, label by label."""
    n, k = labels.shape
    groups = (labels + np.cumsum([0, *levels[:-1]])[:k]).ravel()
    return sparse.csc_array((np.ones(n * k), groups, np.arange(n + 1) * k), shape=(sum(levels), n)).tocsr()


def group_means(members: list[Members], values: np.ndarray, units: np.ndarray, likeness: np.ndarray) -> GroupMeans:
    present = ~np.isnan(values)
    filled = np.where(present, values, 0)
    terms = np.ascontiguousarray(np.hstack([present, filled, filled**2]))
    rows, sums, squares = np.hsplit(np.vstack([part.astype(float) @ terms for part in members]), 3)
    mean = sums / np.maximum(rows, 1)
    variance = np.maximum(squares / np.maximum(rows, 1) - mean**2, 0)
    if units.max() + 1 == len(units):
        return GroupMeans(rows, rows, rows, mean, variance)

    # A group's design effect is the larger of Kish's, from the likeness of the whole column, and the sandwich
    # estimate (Liang and Zeger 1986), which sees the group itself but is unsteady where it has few units.
    distinct, effect = np.empty((2, *rows.shape))
    counted = np.ascontiguousarray(terms[:, : 2 * values.shape[1]])
    groups = sparse.vstack([sparse.csr_array(part) for part in members], "csr")
    for g, held in enumerate(np.split(groups.indices, groups.indptr[1:-1])):
        owners, owner = np.unique(units[held], return_inverse=True)
        by_unit = sparse.csr_array((np.ones(len(held)), (owner, held)), shape=(len(owners), len(units)))
        counts, totals = np.hsplit(by_unit @ counted, 2)
        distinct[g] = (counts > 0).sum(axis=0)
        kish = 1 + ((counts**2).sum(axis=0) / np.maximum(rows[g], 1) - 1) * likeness
        sandwich = ((totals - counts * mean[g]) ** 2).sum(axis=0) / np.maximum(rows[g] * variance[g], 1e-12)
        effect[g] = np.maximum(kish, sandwich)
    return GroupMeans(rows, distinct, rows / np.maximum(effect, 1), mean, variance)


def gap_error(real: GroupMeans, synthetic: GroupMeans) -> np.ndarray:
    """The standard error of each difference of means.

    Each side has the variance of both samples together, as in a permutation test, or its own if that is larger. So
    with heavy tails, neither an outlier that a small group holds nor one that it lacks looks like a difference.
    """
    n, m = np.maximum(real.size, 1), np.maximum(synthetic.size, 1)
    joint = pooled(real.variance, synthetic.variance, n, m) + n * m / (n + m) ** 2 * (real.mean - synthetic.mean) ** 2
    return np.sqrt(np.maximum(joint, real.variance) / n + np.maximum(joint, synthetic.variance) / m)
