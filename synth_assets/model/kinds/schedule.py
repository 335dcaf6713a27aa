"""How many rows each site has, and when.

Times are ticks: the source's own where sites share them, else an even grid. A site reads at a stride of so many ticks,
from a start, and stretches over some share of the ticks that are then free by pausing for so long at a time. These
four are drawn with its other constants.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from synth_assets.errors import InputError
from synth_assets.model.groups import count_units, has_group
from synth_assets.model.marginals.hidden import Hidden
from synth_assets.model.marginals.marginal import fit_marginal
from synth_assets.model.marginals.variables import HIDDEN
from synth_assets.model.rules.formulas import DAY, DatePart, Part, rounded
from synth_assets.tables.schema import TEMPORAL, Column

COUNT, STRIDE, PAUSE, STRETCH, START = (
    f"{HIDDEN}site's {name}" for name in ("rows", "stride", "pause", "stretch", "start")
)
TICK, USUAL = f"{HIDDEN}tick", f"{HIDDEN}usual value "
CYCLE = 256  # sites, after which their row counts repeat
MOSTLY = 0.9
USUAL_GAIN = 0.2  # share of rows that a value per time gets right, beyond what one value for all times does
FINEST_GRID = 10**9
SEASONS: dict[Part, int] = {"month": 13, "weekday": 7, "hour": 24}  # with room for their values as levels
MONTHS = {"month": 1, "quarter": 3, "year": 12}


@dataclass(frozen=True)
class Schedule:
    counts: np.ndarray  # of rows, which sites take in turn: any row's site is then known before anything is drawn
    time: Column | None = None
    ticks: np.ndarray | None = None  # None for an even grid
    grid: tuple[float, float, int] = (0.0, 1.0, 1)  # its first tick, its step, and the number of ticks of either kind
    usual: tuple[np.ndarray, ...] = ()  # by tick: a value that many sites share then, such as the month's length

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.append(0, self.counts.cumsum())

    def site_of(self, rows: np.ndarray) -> np.ndarray:
        cycles, rest = np.divmod(rows, self._starts[-1])
        return cycles * len(self.counts) + np.searchsorted(self._starts, rest, side="right") - 1

    def first_row(self, sites: np.ndarray) -> np.ndarray:
        cycles, rest = np.divmod(sites, len(self.counts))
        return cycles * self._starts[-1] + self._starts[rest]

    def _reach(self, site: dict[str, np.ndarray], counts: np.ndarray) -> list[np.ndarray]:
        """Each site's first tick, its stride, the ticks in a unit of delay, and how many such units it has."""
        last, steps = self.grid[2] - 1, counts - 1
        stride = np.nan_to_num(site[STRIDE]).round().clip(1, np.maximum(last // np.maximum(steps, 1), 1))
        unit = np.ones(len(counts)) if self.ticks is None else stride
        free = (last - steps * stride) // unit
        delays = np.round(free * np.nan_to_num(site[STRETCH]).clip(0, 1)) * (steps > 0)
        return [np.round((free - delays) * np.nan_to_num(site[START]).clip(0, 1)) * unit, stride, unit, delays]

    def series(
        self, site: dict[str, np.ndarray], counts: np.ndarray, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        """The rising times of every row of these sites, site after site."""
        if self.time is None:
            return {}
        start, stride, unit, delays = self._reach(site, counts)
        owner, first = np.arange(len(counts)).repeat(counts), counts.cumsum() - counts
        position = np.arange(len(owner)) - first[owner]
        steps = np.minimum(np.ceil(delays / np.nan_to_num(site[PAUSE]).clip(1) - 0.5).clip(delays > 0), counts - 1)
        is_long = np.zeros(len(owner), bool)
        is_long[np.lexsort((rng.random(len(owner)), position == 0, owner))] = position < steps[owner]

        def running(values: np.ndarray) -> np.ndarray:
            total = values.cumsum()
            return total - total[first][owner]

        share = running(is_long * rng.standard_exponential(len(owner)))
        share /= np.maximum(share[first + counts - 1], 1e-12)[owner]
        delay = running(is_long) + np.round((delays - steps)[owner] * share)  # one unit each, and a share of the rest
        return self.describe(self._at(start[owner] + position * stride[owner] + delay * unit[owner]))

    def lone(self, site: dict[str, np.ndarray], rng: np.random.Generator) -> dict[str, np.ndarray]:
        """The time of one row of each of these sites."""
        if self.time is None:
            return {}
        counts = site[COUNT].clip(1, self.grid[2])
        start, stride, unit, delays = self._reach(site, counts)
        choices = ((counts - 1) * stride) // unit + delays + 1
        return self.describe(self._at(start + np.floor(rng.random(len(counts)) * choices) * unit))

    def _at(self, tick: np.ndarray) -> np.ndarray:
        assert self.time is not None
        if self.ticks is not None:
            return self.ticks[tick.astype(np.intp)]
        return rounded(self.grid[0] + tick * self.grid[1], self.time.decimals)

    def describe(self, times: np.ndarray) -> dict[str, np.ndarray]:
        """What columns are predicted from: the time, and where it falls in the year, the week and the day."""
        assert self.time is not None
        known = {self.time.name: times}
        if self.ticks is not None:
            tick = np.searchsorted(self.ticks, times).clip(max=len(self.ticks) - 1)
            known |= {f"{USUAL}{k + 1}": values[tick] for k, values in enumerate(self.usual)}
        if self.time.is_label:
            return known | {TICK: times.copy()}
        if self.time.kind in TEMPORAL:
            seconds = DAY if self.time.kind == "date" else 1
            known |= {HIDDEN + part: DatePart(self.time.name, part, seconds).evaluate(known) for part in SEASONS}
            known[f"{HIDDEN}day of the year"] = times * seconds / DAY % 365.2425
        return known


def fit_schedule(
    site: np.ndarray, time: Column | None, times: np.ndarray | None, units: np.ndarray, min_group: int
) -> tuple[Schedule, list[Hidden]]:
    """The schedule, and each site's own part of it. `site`, `times` and `units` have a value per row."""
    counts, site_units = np.bincount(site).astype(float), units[np.unique(site, return_index=True)[1]]
    size = min(len(counts), CYCLE)
    shares = ((np.arange(size) * (np.sqrt(5) - 1) / 2 % 1).argsort().argsort() + 0.5) / size  # evenly mixed
    cycle = fit_marginal(counts, site_units, min_group=min_group, decimals=0).quantile(shares).round().astype(np.int64)
    if time is None or times is None:
        return Schedule(cycle), [Hidden(COUNT, counts, 0)]

    timed = np.isfinite(times)
    pairs = np.unique(site[timed] + 1j * times[timed])
    if len(pairs) < MOSTLY * len(site) or not has_group(units[timed], min_group):
        raise InputError(
            f'time: "{time.name}" is null or repeats within a site in {len(site) - len(pairs):,} rows. '
            "Name a column that tells a site's rows apart, or set site to none."
        )
    ticks, grid = _find_ticks(time, times[timed], units[timed], min_group)
    at = np.round((pairs.imag - grid[0]) / grid[1]) if ticks is None else np.searchsorted(ticks, pairs.imag)
    habits = _habits(pairs.real.astype(np.intp), at.clip(0, grid[2] - 1), len(counts), grid[2], ticks is not None)
    return Schedule(cycle.clip(1, grid[2]), time, ticks, grid), [Hidden(COUNT, counts, 0), *habits]


def with_usual_values(
    schedule: Schedule, series: Iterable[np.ndarray], times: np.ndarray, units: np.ndarray, min_group: int
) -> Schedule:
    """Where most sites have the same value at one time and another at the next, series are predicted from it."""
    if schedule.ticks is None:
        return schedule
    tick, found = np.searchsorted(schedule.ticks, times).clip(max=len(schedule.ticks) - 1), {}
    for values in series:
        held = np.isfinite(values)
        pairs, pair, counts = np.unique(tick[held] + 1j * values[held], return_inverse=True, return_counts=True)
        order = counts.argsort(kind="stable")
        order = order[count_units(pair, units[held], len(pairs))[order] >= min_group]
        usual = np.full(len(schedule.ticks), np.nan)
        usual[pairs.real[order].astype(np.intp)] = pairs.imag[order]  # the commonest is written last
        commonest = np.unique(values[held], return_counts=True)[1].max(initial=0)
        if (values == usual[tick]).sum() - commonest > USUAL_GAIN * held.sum():
            found[usual.tobytes()] = usual
    return replace(schedule, usual=tuple(found.values()))


def _find_ticks(
    time: Column, times: np.ndarray, units: np.ndarray, min_group: int
) -> tuple[np.ndarray | None, tuple[float, float, int]]:
    distinct, which = np.unique(times, return_inverse=True)
    shared = count_units(which, units, len(distinct)) >= min_group
    ticks = distinct[shared]
    if shared[which].mean() < MOSTLY and not time.is_label:
        marginal = fit_marginal(times, units, min_group=min_group, decimals=time.decimals)
        if time.grain is None or time.grain[1] not in MONTHS:
            step = marginal.step or (marginal.high - marginal.low) / FINEST_GRID or 1.0
            return None, (marginal.low, step, round((marginal.high - marginal.low) / step) + 1)
        unit = "datetime64[D]" if time.kind == "date" else "datetime64[s]"
        low, high = np.array([marginal.low, marginal.high]).astype(np.int64).astype(unit).astype("datetime64[M]")
        months = np.arange(low, high + 1)
        ticks = months[months.astype(int) % (time.grain[0] * MONTHS[time.grain[1]]) == 0].astype(unit).astype(float)
    if not len(ticks):
        raise InputError(f'time: no value of "{time.name}" is shared by {min_group} units (privacy.min_group).')
    return ticks, (0.0, 1.0, len(ticks))


def _habits(site: np.ndarray, tick: np.ndarray, sites: int, ticks: int, in_strides: bool) -> list[Hidden]:
    """From rows in order of site and time. A share of nothing is NaN."""
    inner = np.diff(site) == 0
    owner, gaps = site[1:][inner], np.maximum(np.diff(tick)[inner], 1)
    steps = np.bincount(owner, minlength=sites)
    short = np.append(gaps[np.lexsort((gaps, owner))], 1)[steps.cumsum() - steps + steps // 10]
    stride = np.where(steps > 0, short, np.nan)
    first = np.full(sites, np.nan)
    np.fmin.at(first, site, tick)
    span, regular = np.bincount(owner, gaps, sites), np.nan_to_num(steps * stride)

    pauses = np.bincount(owner, gaps > stride[owner], sites) * (stride if in_strides else 1)
    pause = np.divide(span - regular, pauses, out=np.full(sites, np.nan), where=pauses > 0)

    def share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
        return np.divide(part, whole, out=np.full(sites, np.nan), where=whole > 0).clip(0, 1).round(4)

    return [
        Hidden(STRIDE, stride, 0),
        Hidden(PAUSE, pause.round(2), 2),
        Hidden(STRETCH, share(span - regular, ticks - 1 - regular), 4),
        Hidden(START, share(first, ticks - 1 - span), 4),
    ]
