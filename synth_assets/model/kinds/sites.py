"""Sensors: a site is drawn once, by a sampler of its own, and then its rows, given the site and their times."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, cast

import numpy as np

from synth_assets.errors import InputError
from synth_assets.model.kinds.persistence import SiteNoise
from synth_assets.model.kinds.schedule import COUNT, Schedule
from synth_assets.model.marginals.variables import HIDDEN
from synth_assets.model.sampling.block import Block, empty_block
from synth_assets.model.sampling.setting import X, Y
from synth_assets.space.compiled import new_key

if TYPE_CHECKING:
    from synth_assets.model.sampling.sampler import Sampler
    from synth_assets.space.field import Field

SITE = f"{HIDDEN}site"  # its number among all of a plan's
CANDIDATES = 8  # sites drawn for each row count, of which the one that expects the nearest count is taken
# For each new try of a row: the share of its steps that stand, and how far the rest keep to the site's noise.
# Redrawing the first series would put a jump in them for a rule that a later one broke.
RETRIES = ((0.5, 0.9), (0.2, 0.9), (0.2, 0.5), (0.2, 0.0), (0.0, 0.95), (0.0, 0.7), (0.0, 0.0), (0.0, 0.0))
# Replacing a site for one stubborn row would thin out the extreme sites, so the last few rows get many tries.
TRIES = (4, 512)  # of a failed row in one round
LEAST_BUDGET = 1024  # rows in a round; fewer would cost no less
SITE_ROUNDS = 20
ROUNDS_IN_PLACE = 3  # after these, a site that keeps failing moves to another cell


@dataclass(frozen=True)
class Sites:
    sampler: Sampler
    schedule: Schedule
    constants: tuple[str, ...]  # what a site gives each of its rows: columns, and hidden variables
    keys: tuple[str, ...]  # identifiers and names that belong to the site
    persistence: np.ndarray | None = None  # as SiteNoise takes it

    def draw(
        self, cell: np.ndarray, x: np.ndarray, y: np.ndarray, rng: np.random.Generator, field_key: np.uint64 | None
    ) -> dict[str, np.ndarray]:
        """What is given of one lone row of a fresh site at each of these points."""
        site = self.sampler.draw(cell, rng, field_key or new_key(rng), (x, y))
        return {name: site[name] for name in self.constants} | self.schedule.lone(site, rng)

    def start(
        self, rows: Sampler, cell: np.ndarray, counts: np.ndarray, rng: np.random.Generator, field_key: np.uint64
    ) -> Block:
        """For the sampler `rows`, the rows of a site in each cell: with their place and time, and nothing else."""
        assert rows.setting is not None
        tries = CANDIDATES if np.ptp(self.schedule.counts) else 1
        drawn = self.sampler.draw(cell.repeat(tries), rng, field_key)
        misfit = np.abs(np.log(drawn[COUNT].reshape(-1, tries).clip(1) / counts[:, None]))
        site = {name: values[np.arange(len(cell)) * tries + misfit.argmin(axis=1)] for name, values in drawn.items()}
        given = {name: site[name].repeat(counts) for name in self.constants} | self.schedule.series(site, counts, rng)
        block = empty_block(cell.repeat(counts), rows.features)
        rows.setting.place(block, site[X].repeat(counts), site[Y].repeat(counts), given)
        return block

    def draw_rows(
        self, rows: Sampler, cell: np.ndarray, counts: np.ndarray, rng: np.random.Generator, field_key: np.uint64
    ) -> dict[str, np.ndarray]:
        """Every variable for every row of a site in each cell. A site whose rows cannot keep the rules is replaced."""
        values, failed = self._attempt(rows, cell, counts, rng, field_key)
        owner = np.arange(len(cell)).repeat(counts)
        for round_ in range(SITE_ROUNDS):
            if not len(failed):
                return values
            sites = np.unique(owner[failed])
            members = np.flatnonzero(np.isin(owner, sites))
            places = cell[sites] if round_ < ROUNDS_IN_PLACE else self._any_cells(len(sites), rng)
            again, failed = self._attempt(rows, places, counts[sites], rng, field_key)
            for name, column in values.items():
                column[members] = again[name]
            failed = members[failed]
        if len(failed):
            raise InputError("Almost no site that the model draws keeps the rules in all its rows. Loosen the rules.")
        return values

    def _any_cells(self, count: int, rng: np.random.Generator) -> np.ndarray:
        assert self.sampler.setting is not None
        weights = self.sampler.setting.cells.weights
        return rng.choice(len(weights), count, p=weights).astype(np.int32)

    def _attempt(
        self, rows: Sampler, cell: np.ndarray, counts: np.ndarray, rng: np.random.Generator, field_key: np.uint64
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """The rows' values, and the rows that still break a rule."""
        block = self.start(rows, cell, counts, rng, field_key)
        persistence = np.zeros((rows.features, 3)) if self.persistence is None else self.persistence
        noise = SiteNoise(counts, persistence, int(new_key(rng)), np.arange(len(block)))
        steps = (replace(step, field_share=float(persistence[step.feature].any())) for step in rows.steps)
        rows, block.field = replace(rows, steps=tuple(steps)), cast("Field", noise)
        sound = np.full(len(block), len(rows.steps))  # how many steps each row took before it broke a rule
        for number, step in enumerate(rows.steps):
            failed = rows.advance(step, block, rng)[1]
            sound[failed] = np.minimum(sound[failed], number)
        for kept_share, hold in RETRIES:
            kept = 0 if rows.copula else int(kept_share * len(rows.steps))
            tried = np.flatnonzero((kept <= sound) & (sound < len(rows.steps)))
            if not len(tried):
                continue
            tried = tried.repeat(np.clip(max(len(block), LEAST_BUDGET) // len(tried), *TRIES))
            again = block.take(tried)
            again.field, again.joint = cast("Field", noise.afresh(tried, hold)), None
            good = np.flatnonzero(~replace(rows, steps=rows.steps[kept:]).attempt(again, rng))
            mended, first = np.unique(tried[good], return_index=True)
            for name, column in block.values.items():
                column[mended] = again.values[name][good[first]]
            sound[mended] = len(rows.steps)
        return block.values, np.flatnonzero(sound < len(rows.steps))
