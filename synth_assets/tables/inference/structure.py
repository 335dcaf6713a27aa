"""What repeats in a table: sites that are observed again and again, and the units that privacy thresholds count."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from synth_assets.config import Config
from synth_assets.errors import InputError
from synth_assets.tables.encoding import group_numbers
from synth_assets.tables.geometry import coordinates
from synth_assets.tables.inference import words
from synth_assets.tables.inference.personal import CONTACTS
from synth_assets.tables.schema import TEMPORAL, Column, Schema

NEARLY_ALL = 0.95  # a station that was moved, or a reading sent twice, does not undo the structure
ROWS_PER_SITE = 2  # on average; a house that was sold twice is no sensor
BEYOND_CHANCE = 0.05  # a name that fills this share of the rows belongs to one thing
GROUPS_OF_UNITS = 4  # with fewer than this many groups of `min_group` units, counting units leaves nothing to fit


def with_structure(rows: pa.Table, schema: Schema, config: Config, notes: list[str]) -> Schema:
    """The schema with its site, time and unit. A site or a unit is an identifier, whatever it looked like."""
    site = config.site or _find_site(rows, schema, config)
    site = None if site == "none" else site
    if config.time and site is None:
        raise InputError("time orders the rows of a site, and no site was found. Set site as well.")
    time = site and (config.time or _find_time(rows, schema, site))
    unit = config.privacy.unit or site or _find_unit(rows, schema, config, notes)
    unit = None if unit == "none" else unit
    if site and not config.site:
        ordered = f", ordered by {time}" if time else ""
        notes.append(f"Each {site} has many rows at one place, so it is read as a site{ordered}. See site and time.")
    keys = {unit: "the unit that privacy thresholds count", site: "it names the site"}
    columns = [
        replace(column, role="identifier", reason=keys[column.name])
        if column.name in keys and column.is_modelled
        else column
        for column in schema.columns
    ]
    return replace(schema, columns=tuple(columns), site=site, time=time or None, unit=unit)


def _find_site(rows: pa.Table, schema: Schema, config: Config) -> str | None:
    def is_key(column: Column) -> bool:
        return column.role in ("identifier", "name")

    def may_name_site(column: Column) -> bool:
        is_named = words.words(column.name)[-1] in words.SITES and column.kind != "float"
        return is_key(column) or (column.name not in config.columns and (column.is_label or is_named))

    if schema.location is None or schema.destination is not None:
        return None
    x, y = coordinates(rows, schema)
    located = np.isfinite(x)
    places = np.unique((x + 1j * y)[located], return_inverse=True)[1]
    count = places.max(initial=0) + 1
    if located.sum() < ROWS_PER_SITE * count or count < 2:
        return None
    for column in sorted(filter(may_name_site, schema.columns), key=lambda column: column.role != "identifier"):
        keys = group_numbers(rows[column.name].filter(located))
        sites = keys.max() + 1
        # Many sites may share rounded coordinates, but one site has one place.
        stays = sites >= NEARLY_ALL * len(np.unique(keys * count + places))
        if stays and len(keys) >= ROWS_PER_SITE * sites:
            is_named = words.mentions(column.name, words.SITES)
            if is_key(column) or is_named or _find_time(rows, schema, column.name):
                return column.name
    return None


def _find_time(rows: pa.Table, schema: Schema, site: str) -> str | None:
    """A column of times that, with the site, tells the rows apart."""
    sites = group_numbers(rows[site])
    timely = [
        c for c in schema.columns if c.is_modelled and (c.kind in TEMPORAL or words.mentions(c.name, words.TIMES))
    ]
    for column in sorted(timely, key=lambda column: column.kind not in TEMPORAL):
        times = group_numbers(rows[column.name])
        is_shared = len(times) >= ROWS_PER_SITE * (times.max() + 1) or words.mentions(site, words.SITES)
        if is_shared and len(np.unique(sites * (times.max() + 1) + times)) >= NEARLY_ALL * len(times):
            return column.name
    return None


def _find_unit(rows: pa.Table, schema: Schema, config: Config, notes: list[str]) -> str | None:
    """A key or name whose rows could make up a group by themselves. People come first, then the coarsest key."""
    min_group = config.privacy.min_group
    found = []
    for column in schema.columns:
        is_contact = column.reason in CONTACTS
        if column.role in ("identifier", "name") or is_contact:
            sizes = np.bincount(group_numbers(rows[column.name]))
            is_person = is_contact or words.mentions(column.name, words.PEOPLE)
            # Other names repeat by chance: many counties are called Washington.
            largest = max(min_group, 0 if is_person or column.role == "identifier" else BEYOND_CHANCE * len(rows))
            if sizes.max() >= largest or len(rows) >= ROWS_PER_SITE * len(sizes):
                is_few = len(sizes) < GROUPS_OF_UNITS * min_group
                found.append((is_few, not is_person, column.role != "identifier", len(sizes), column.name))
    if not found:
        return None
    is_few, *_, count, name = min(found)
    if is_few:
        notes.append(f"{name} repeats, but its {count} values are too few to count, so privacy thresholds count rows.")
        return None
    notes.append(f"{name} repeats, so privacy thresholds count its {count:,} values, not rows. See privacy.unit.")
    return name
