"""Finding what one column says of another: look-ups, parts of dates, and values that a class forces."""

from collections.abc import Iterator, Sequence
from typing import get_args

import numpy as np

from synth_assets.model.groups import count_units, has_group
from synth_assets.model.rules.formulas import DAY, DatePart, Encoded, Linear, Lookup, Part, column
from synth_assets.model.rules.rule import MIN_HOLDS, Equality, Forced, class_numbers
from synth_assets.tables.schema import OTHER, Column

SCREEN_ROWS = 4000
MIN_SURPRISE = 20.0  # nats: a forced value must be this unlikely to be chance
MAX_FORCED_SHARE = 0.75  # a value that most rows hold anyway is not forced by anything
MAX_PART_VALUES = 400


def fit_lookup(
    key: Linear | DatePart, target: str, encoded: Encoded, units: np.ndarray, *, min_group: int, skip: int | None = None
) -> Lookup:
    """Each key's commonest value. It is null where too few units have it, and for the key `skip`."""
    keys = key.evaluate(encoded)
    first, last = (int(end(keys)) if np.isfinite(keys).any() else 0 for end in (np.nanmin, np.nanmax))
    size = last - first + 3
    values, value = np.unique(encoded[target], return_inverse=True)
    pairs, pair = np.unique(
        class_numbers(keys - first, size).astype(np.int64) * len(values) + value, return_inverse=True
    )
    support = count_units(pair, units, len(pairs))
    order = support.argsort(kind="stable")
    kept = pairs[order[support[order] >= min_group]]
    table = np.full(size, np.nan)
    table[kept // len(values)] = values[kept % len(values)]  # the last write, the best supported, stays
    if skip is not None and first <= skip <= last:
        table[skip - first] = np.nan
    known = np.flatnonzero(~np.isnan(table[:-2]))
    start, end = (known[0], known[-1] + 1) if len(known) else (0, 0)  # so that the table tells no rare key
    return Lookup(key, first + int(start) if len(known) else 0, np.concatenate([table[start:end], table[-2:]]))


def find_lookups(
    columns: Sequence[Column], encoded: Encoded, units: np.ndarray, *, min_group: int
) -> Iterator[Equality]:
    """Columns that follow from a label, or from a part of a date. Keys with many levels come first."""
    stride = max(len(units) // SCREEN_ROWS, 1)
    sample = np.nan_to_num(np.column_stack([encoded[c.name][::stride] for c in columns]), nan=-np.inf)
    by_chance = np.mean(sample == np.roll(sample, len(sample) // 2 + 1, axis=0), axis=0)
    for source, key, skip in _keys(columns):
        keys = key.evaluate(encoded)
        known = np.flatnonzero(~np.isnan(keys[::stride]) & (keys[::stride] != skip))
        order = known[keys[::stride][known].argsort(kind="stable")]
        same_key = np.diff(keys[::stride][order]) == 0
        differs = (sample[order[1:]] != sample[order[:-1]])[same_key].mean(0) if same_key.any() else by_chance * 0
        for target, strays, chance in zip(columns, differs, by_chance, strict=True):
            if target is source or strays > min(3 * (1 - MIN_HOLDS), (1 - chance) / 20) or chance > 0.95:
                continue
            direct = isinstance(key, DatePart) and np.mean(encoded[target.name] == keys) > 0.5 and not target.is_label
            if not direct and np.ptp(keys[~np.isnan(keys)]) > MAX_PART_VALUES and isinstance(key, DatePart):
                continue
            formula = key if direct else fit_lookup(key, target.name, encoded, units, min_group=min_group, skip=skip)
            equality = Equality(target.name, formula, 1e-9)
            if equality.explains(encoded)[keys != skip].mean() >= MIN_HOLDS:
                yield equality


def _keys(columns: Sequence[Column]) -> Iterator[tuple[Column, Linear | DatePart, int | None]]:
    for source in columns:
        if source.role == "measure" and source.kind in ("date", "timestamp"):
            for part in get_args(Part):
                if source.kind == "timestamp" or part not in ("date", "hour", "minute", "time of day"):
                    yield source, DatePart(source.name, part, DAY if source.kind == "date" else 1), None
    for source in sorted((c for c in columns if len(c.levels) > 1), key=lambda c: -len(c.levels)):
        yield source, column(source.name), source.levels.index(OTHER) if OTHER in source.levels else None


def find_forced(columns: Sequence[Column], encoded: Encoded, units: np.ndarray, *, min_group: int) -> Iterator[Forced]:
    """Nulls and point masses that some levels of a label, or another column's nulls, bring with them."""
    outcomes = [(c, value) for c in columns for value in _forceable(c, encoded[c.name])]
    if not outcomes:
        return
    hits = np.column_stack([np.isnan(encoded[c.name]) if np.isnan(v) else encoded[c.name] == v for c, v in outcomes])
    surprise = -np.log(hits.mean(0))
    mutual = set()
    for key in columns:
        codes = encoded[key.name] if key.is_label else np.where(np.isnan(encoded[key.name]), np.nan, 0)
        case = class_numbers(codes, len(key.levels or [0]) + 1)
        order = case.argsort(kind="stable")
        starts = np.flatnonzero(np.diff(case[order], prepend=-1.0))
        if len(starts) < 2:
            continue
        counts, held = np.diff(starts, append=len(order))[:, None], np.add.reduceat(hits[order], starts, dtype=np.int64)
        forced = (held >= MIN_HOLDS * counts) & (held * surprise >= MIN_SURPRISE)
        forced &= (key.is_label | np.isnan(codes[order[starts]]))[:, None]
        for j in np.flatnonzero(forced.any(0)):
            target, value = outcomes[j]
            cases = [
                k
                for k in np.flatnonzero(forced[:, j])
                if has_group(units[order[starts[k] :][: counts[k, 0]]], min_group)
            ]
            # Columns that are null together need one rule each way to a single one of them, not one for every pair.
            is_null_rule = np.isnan(value) and not key.is_label
            if cases and target is not key and not (is_null_rule and target.name in mutual):
                mutual |= {target.name} if is_null_rule else set()
                yield Forced(key.name, tuple(float(codes[order[starts[k]]]) for k in cases), target.name, value)


def _forceable(target: Column, values: np.ndarray) -> Iterator[float]:
    missing = np.isnan(values)
    if 0 < missing.mean() < 1:
        yield np.nan
    if not target.is_label and not missing.all():
        distinct, counts = np.unique(values[~missing], return_counts=True)
        for k in {int(counts.argmax()), 0}:
            if 0.01 <= counts[k] / len(values) <= MAX_FORCED_SHARE and (k == 0 or distinct[k] == 0):
                yield float(distinct[k])
