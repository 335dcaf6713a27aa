"""What the gates see of sensors: each site's rows as a series."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from pandas.util import hash_array
from scipy.stats import rankdata

from synth_assets.model.kinds.persistence import serial_correlations
from synth_assets.model.kinds.survey import is_constant
from synth_assets.quality.departures import Departures, each, of_columns
from synth_assets.quality.sampling import scan
from synth_assets.quality.statistics.kolmogorov import ks_distance, ks_noise
from synth_assets.quality.statistics.noise import deviates, pooled, share_noise
from synth_assets.tables.encoding import encode, group_numbers
from synth_assets.tables.schema import Table, plain

SERIES_VALUES = 5_000_000  # in the sample of whole sites, unless it then has fewer than...
LEAST_SITES = 30
ADVICE = "Use `method: chain`, and check `site` and `time`."


@dataclass(frozen=True)
class Series:
    """Rows in order of site and time."""

    site: np.ndarray
    values: dict[str, np.ndarray]
    time: np.ndarray | None

    @property
    def sites(self) -> int:
        return int(self.site[-1]) + 1

    def share_of_sites(self, rows: np.ndarray) -> float:
        return len(np.unique(self.site[rows])) / self.sites

    def changing(self, name: str) -> float:
        """The share of sites in which a column takes more than one value."""
        values = np.nan_to_num(self.values[name], nan=np.inf)
        return self.share_of_sites(np.flatnonzero((values[1:] != values[:-1]) & (np.diff(self.site) == 0)))

    def lacking(self, name: str) -> float:
        return 1 - self.share_of_sites(~np.isnan(self.values[name]))

    def steps(self) -> np.ndarray:
        """From each row's time to that of its site's next."""
        return np.empty(0) if self.time is None else np.diff(self.time)[np.diff(self.site) == 0]

    def lag_one(self, name: str, least: int) -> tuple[float, float]:
        """The sites' mean lag-1 correlation of ranks, and its variance."""
        found = serial_correlations(rankdata(self.values[name], nan_policy="omit"), self.site)
        found = found[np.isfinite(found)]
        return (found.mean(), found.var() / (len(found) - 1)) if len(found) >= least else (np.nan, np.nan)


def as_series(table: Table) -> Series:
    site, values = group_numbers(table.rows[table.schema.site]), encode(table.rows, table.schema)
    time = values.get(table.schema.time or "")
    order = site.argsort(kind="stable") if time is None else np.lexsort((time, site))
    values = {name: column[order] for name, column in values.items()}
    return Series(site[order], values, None if time is None else time[order])


def whole_sites(synthetic: Path | Table, sample: Table, real: Table) -> Table:
    """A sample of sites with all their rows, which a sample of rows has only if it is the whole table."""
    if len(sample) == sample.source_rows:
        return sample
    per_site = len(real) / (group_numbers(real.rows[real.schema.site]).max() + 1)
    share = max(SERIES_VALUES / len(real.schema.columns), LEAST_SITES * per_site) / sample.source_rows
    parts: list[pa.Table] = []

    def collect(batch: pa.Table) -> dict:
        keys = plain(batch[real.schema.site]).dictionary_encode(null_encoding="encode")
        is_chosen = hash_array(keys.dictionary.to_numpy(zero_copy_only=False)) / 2.0**64 < share
        parts.append(batch.filter(is_chosen[keys.indices.to_numpy()]))
        return {}

    scan(synthetic, real.schema, collect, rows=1)
    rows = pa.concat_tables(parts, promote_options="permissive").sort_by(real.schema.site)
    return replace(sample, rows=rows) if len(rows) else sample


def structure(real: Series, synthetic: Series, risk: float) -> list[Departures]:
    """What must hold of every site: its constants stay constant, and no time comes twice."""
    first = np.unique(real.site, return_index=True)[1]
    names = [name for name, values in real.values.items() if is_constant(pa.array(values), real.site, first)]
    usual, found = (np.array([side.changing(name) for name in names]) for side in (real, synthetic))
    noise = np.where(usual > 0, usual + share_noise(usual, real.sites, synthetic.sites, each(risk, usual)), 0)
    title = "Share of sites in which a site's constant changes"
    twice, again = (np.count_nonzero(side.steps() == 0) / len(side.site) for side in (real, synthetic))
    return [
        Departures("site_constants", title, found, 0, noise, ADVICE, of_columns(names), usual, found),
        Departures("repeated_times", "Share of rows that repeat a site and time", again, 0, 2 * twice, ADVICE),
    ]


def behaviour(
    real: Series, synthetic: Series, names: list[str], least: int, risk: float, tolerance: float = 0.1
) -> list[Departures]:
    """Of the measures `names`: whole-site gaps and, given a time, cadence and lag-1 autocorrelation."""
    n, m, risk = real.sites, synthetic.sites, risk / 3
    usual, found = (np.array([side.lacking(name) for name in names]) for side in (real, synthetic))
    noise = share_noise(pooled(usual, found, n, m), n, m, risk / max(len(names), 1))
    title = "Gap in the share of sites that lack a series"
    result = [
        Departures(
            "site_gaps", title, abs(usual - found), tolerance / 2, noise, ADVICE, of_columns(names), usual, found
        )
    ]
    if not (len(real.steps()) and len(synthetic.steps())):
        return result
    distance = ks_distance(real.steps(), synthetic.steps())
    (usual, a), (found, b) = (
        np.reshape([s.lag_one(name, least) for name in names], (-1, 2)).T for s in (real, synthetic)
    )
    noise = deviates(each(risk, np.isfinite(usual + found))) * np.sqrt(a + b)
    title = "Gap in a site's lag-1 autocorrelation"
    return [
        *result,
        Departures(
            "cadence",
            "KS distance of the time between rows",
            distance,
            tolerance,
            ks_noise(np.array(n), np.array(m), risk),
            ADVICE,
        ),
        Departures("lag_one", title, abs(usual - found), tolerance, noise, ADVICE, of_columns(names), usual, found),
    ]
