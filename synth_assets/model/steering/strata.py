"""A draw under `where` and `mix`: so many rows for each condition, a pilot of each, and the blocks that fill them.

How many matching rows a part of the map holds is known only roughly before the draw. So a tile is here an even share
of the rows, from the whole map, and the pilot decides only how many candidates are tried at a time.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from synth_assets.errors import InputError
from synth_assets.model.sampling.block import joined
from synth_assets.model.sampling.dealing import BLOCK_ROWS, Dealer, Span
from synth_assets.model.sampling.decoding import Values
from synth_assets.model.sampling.plan import Plan, Tile, even_shares, make_plan
from synth_assets.model.steering.blocks import count
from synth_assets.model.steering.classes import Class, find_class
from synth_assets.model.steering.mix import parse_mix
from synth_assets.model.steering.series import SeriesSieve
from synth_assets.model.steering.sieve import Sieve
from synth_assets.model.steering.where import Where, parse_where

RAREST = 50_000  # candidates for each matching row
PILOT_MATCHES = 20  # so that the pilot tries at most a million candidates
FEWEST_CANDIDATES = 1024  # at a time: among fewer, evenly spread noise would make rows depend on each other
SPAN_CANDIDATES = 2**22  # a second or two of work, between which a run reports progress or stops
OVERLAPS = "Under where and mix, shapes stay where they are drawn, so some may overlap."
PILOT = 2**31  # in a stream's path, where no tile's column is


@dataclass(frozen=True, eq=False)
class Stratum:
    where: Where
    stop: int  # its rows end here, among all of the plan's
    direct: Class | None
    rate: float = 1.0  # about the share of its candidates that match


@dataclass(frozen=True)
class Sifter:
    """Takes the place of a Dealer."""

    dealer: Dealer
    strata: tuple[Stratum, ...]

    def spans(self, plan: Plan, tile: Tile) -> list[Span]:
        end, starts = tile.first_row + tile.rows, list[int]()
        for start, stratum in zip([0, *(stratum.stop for stratum in self.strata)], self.strata, strict=False):
            size = int(np.clip(SPAN_CANDIDATES * stratum.rate, 1, BLOCK_ROWS))
            starts += range(max(start, tile.first_row), min(stratum.stop, end), size)
        return [Span(tile, number, *ends) for number, ends in enumerate(pairwise([*starts, end]))]

    def draw(self, plan: Plan, span: Span) -> Values:
        stratum = next(stratum for stratum in self.strata if stratum.stop > span.start)
        sieve, rng = _sieve(self.dealer, stratum, plan), plan.rng(span.tile.column, span.tile.row, span.number)
        found, wanted = [], span.stop - span.start
        while wanted:
            # A little too many, since another round costs more than a few rows to spare.
            candidates = max(int((wanted + np.sqrt(wanted)) / stratum.rate), FEWEST_CANDIDATES)
            if count(values := sieve.sift(candidates, stratum.rate, rng)):
                found.append(sieve.choose(values, range(span.stop - wanted, span.stop), rng))
                wanted -= count(found[-1])
        return joined(found)


def plan_strata(dealer: Dealer, rows: int, seed: int, model: str, where: Any, mix: Any) -> Plan:
    """Raises InputError if the model seldom or never draws such rows."""
    condition = parse_where(where, dealer.schema) if where is not None else Where()
    parts = [((part,), share) for part, share in parse_mix(mix, dealer.schema)] if mix else [((), 1.0)]
    fewest = BLOCK_ROWS if dealer.sites else 1  # a tile's last series is cut short, so they get few tiles
    plan = make_plan(rows, seed, model, even_shares(rows, dealer.tiles, fewest), steering=repr((where, parts)))
    ends = np.ceil(np.cumsum([share for _, share in parts]) * plan.rows - plan.offset).clip(0, plan.rows)
    strata, stops = [], [0, *map(int, ends[:-1]), plan.rows]
    for number, ((own, _), (start, stop)) in enumerate(zip(parts, pairwise(stops), strict=True)):
        if stop > start:
            both, rng = replace(condition, conjuncts=(*condition.conjuncts, *own)), plan.rng(PILOT, number)
            direct = find_class(dealer, both, _weights(dealer, both), stop - start, plan.field_key, rng)
            stratum = Stratum(both, stop, direct)
            strata.append(replace(stratum, rate=_pilot(_sieve(dealer, stratum, plan), stop - start, rng)))
    may_overlap = dealer.shapes is not None and dealer.shapes.style.layout != "overlapping"
    return replace(plan, strata=tuple(strata), notes=(OVERLAPS,) if may_overlap else ())


def _weights(dealer: Dealer, where: Where) -> np.ndarray:
    setting = dealer.sampler.setting
    return setting.cells.weights * where.reaches(setting.cells) if setting else np.ones(1)


def _sieve(dealer: Dealer, stratum: Stratum, plan: Plan) -> Sieve:
    weights = _weights(dealer, stratum.where) * (stratum.direct.ceilings if stratum.direct else 1)
    return (SeriesSieve if dealer.sites else Sieve)(dealer, stratum.where, plan.field_key, weights, stratum.direct)


def _pilot(sieve: Sieve, rows: int, rng: np.random.Generator) -> float:
    """The share of candidates that match. It is measured more finely where more `rows` are wanted."""
    if not sieve.weights.any():
        raise InputError(f"No row can meet `{sieve.where.text}`: the model has none in that part of the map.")
    tried, matched, most = 0, 0, RAREST * PILOT_MATCHES
    while matched < max(PILOT_MATCHES, min(rows / 100, 1000)) and tried < most:
        more = min(max(tried, FEWEST_CANDIDATES), most - tried)
        tried, matched = tried + more, matched + count(sieve.sift(more, (matched + 1) / (tried + 1), rng))
    if matched < PILOT_MATCHES:
        found = f"Only {matched} of {tried:,} rows drawn meet" if matched else f"None of {tried:,} rows drawn meets"
        raise InputError(
            f"{found} `{sieve.where.text}`, and at least 1 in {RAREST:,} must. Widen the condition: for a measure, "
            "ask for a range within the source's. To fix exact values, give them as columns of `at`."
        )
    return matched / tried
