"""Which of a source's rows are used: no more than fitting needs, and not too many of one unit."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from synth_assets.errors import InputError
from synth_assets.tables.encoding import units
from synth_assets.tables.schema import Table, plain

MAX_ROWS = 1_000_000  # with these, a correlation's standard error is 0.001: more rows would add nothing
MAX_CELLS = 30_000_000  # a wide table is sampled further, to bound memory
DOMINANCE = 3  # a unit with this many times the rows of the next largest would show through any summary of rows


def uniform_sample(batches: Iterable[pa.Table]) -> tuple[pa.Table, int]:
    """All rows or, past the limits, a uniform sample in the source's order; and how many rows there were.

    Each row draws a ticket and the lowest win, so the sample does not depend on how the rows are batched.
    """
    rng = np.random.default_rng(0)  # fitting ignores the user's seed
    held: list[pa.Table] = []
    tickets, cutoff, total, limit = np.empty(0), 1.0, 0, MAX_ROWS

    def winners() -> tuple[pa.Table, np.ndarray, float]:
        rows = pa.concat_tables(held, promote_options="permissive")
        if len(tickets) <= limit:
            return rows, tickets, cutoff
        lowest_loser = np.partition(tickets, limit)[limit]
        return rows.filter(tickets < lowest_loser), tickets[tickets < lowest_loser], lowest_loser

    for batch in batches:
        limit = min(MAX_ROWS, MAX_CELLS // max(batch.num_columns, 1))
        total += batch.num_rows
        drawn = rng.random(batch.num_rows)
        held.append(batch if cutoff == 1 else batch.filter(drawn < cutoff))
        tickets = np.concatenate([tickets, drawn[drawn < cutoff]])
        if len(tickets) > 1.5 * limit:
            rows, tickets, cutoff = winners()
            held = [rows]
    return winners()[0], total


def whole_sites(batches: Iterable[pa.Table], sampled: pa.Table, share: float, fewest: int) -> pa.Table:
    """Every row of a uniform `share` of the sites. `sampled` is the site column of a uniform sample of rows."""
    name = sampled.column_names[0]
    sites = pc.unique(plain(sampled[name])).drop_null()
    count = int(share * len(sites))
    if count < fewest:
        raise InputError(
            f"Fitting holds {len(sampled):,} rows, which is the whole series of only {count} of {name}. "
            "Use a shorter period or a coarser cadence, or set site to none."
        )
    chosen = sites.take(np.random.default_rng(0).choice(len(sites), count, replace=False))
    kept = (batch.filter(pc.is_in(plain(batch[name]), chosen)) for batch in batches)
    return pa.concat_tables(kept, promote_options="permissive")


def without_dominance(table: Table, min_group: int) -> Table:
    """The table with each dominant unit thinned, at random, to the size of the `min_group`-th largest.

    Thresholds count units, but quantiles weigh rows: one host's 300 equal deposits would be a readable peak.
    """
    if table.schema.unit in (None, table.schema.site):
        return table
    unit = units(table)
    sizes = np.bincount(unit)
    allowed = max(np.sort(sizes)[-min_group:][0], min_group)
    keep = np.ones(len(table), bool)
    rng = np.random.default_rng(0)
    for dominant in np.flatnonzero(sizes > DOMINANCE * allowed):
        keep[rng.permutation(np.flatnonzero(unit == dominant))[allowed:]] = False
    return table if keep.all() else replace(table, rows=table.rows.filter(keep))
