"""Counting the units behind anything that a model stores."""

import numpy as np

from synth_assets.space.compiled import kernel


def count_units(group: np.ndarray, units: np.ndarray, groups: int) -> np.ndarray:
    """The number of distinct units in each of the groups 0 to `groups` - 1."""
    span = int(units.max(initial=0)) + 1
    pairs = np.sort(group.astype(np.int64) * span + units)
    return np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] // span, minlength=groups)


@kernel
def run_ends(units: np.ndarray, wanted: np.ndarray, min_group: int) -> np.ndarray:
    """Where to cut a sequence of rows into runs of at least `min_group` units: at `wanted` ends or soon after.

    A short last run joins the one before it. With too few units in all there are no runs.
    """
    ends, seen = np.empty(len(wanted) + 1, np.int64), np.empty(min_group, np.int64)
    runs = distinct = goal = 0
    for i in range(len(units)):
        if distinct < min_group:
            known = False
            for k in range(distinct):
                known |= seen[k] == units[i]
            if not known:
                seen[distinct] = units[i]
                distinct += 1
        if distinct == min_group and (i + 1 == len(units) or (goal < len(wanted) and i + 1 >= wanted[goal])):
            ends[runs] = i + 1
            runs, distinct = runs + 1, 0
            while goal < len(wanted) and wanted[goal] <= i + 1:
                goal += 1
    if runs:
        ends[runs - 1] = len(units)
    return ends[:runs]


def first_run(units: np.ndarray, min_group: int) -> int:
    """How many rows from the start it takes to have `min_group` units; all of them if there are fewer."""
    _, first = np.unique(units[: 64 * min_group], return_index=True)
    if len(first) < min_group:
        _, first = np.unique(units, return_index=True)
    return int(np.sort(first)[min_group - 1]) + 1 if len(first) >= min_group else len(units)


def has_group(units: np.ndarray, min_group: int) -> bool:
    """Whether these rows come from at least `min_group` units."""
    return len(run_ends(units, np.empty(0, np.int64), min_group)) > 0


def run_means(values: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each run's mean, and the position of its middle."""
    starts = np.concatenate([[0], ends[:-1]])
    return np.add.reduceat(values, starts) / (ends - starts), (starts + ends) / 2
