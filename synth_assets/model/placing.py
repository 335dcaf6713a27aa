"""The first stages of a fit: where rows lie, what kind of feature they are, and the covariates there."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from synth_assets.config import Config
from synth_assets.errors import InputError
from synth_assets.model.groups import has_group
from synth_assets.model.kinds.detours import floors
from synth_assets.model.kinds.shapes import Shapes, fit_shapes, has_shapes
from synth_assets.model.kinds.survey import Survey, survey_sites
from synth_assets.model.kinds.trips import LENGTH, Trips, fit_trips
from synth_assets.model.marginals.hidden import Hidden
from synth_assets.model.rules import Rule
from synth_assets.space.layers import Layer
from synth_assets.space.placement import Cells, confine, fit_cells
from synth_assets.tables.encoding import encode, units
from synth_assets.tables.geometry import coordinates
from synth_assets.tables.schema import Location, Table


@dataclass(frozen=True)
class Placement:
    """Where the real rows lie, and what kind of feature they are. Private."""

    cells: Cells | None  # None for a plain table
    cell: np.ndarray  # of each real row
    shapes: Shapes | None = None
    trips: Trips | None = None
    survey: Survey | None = None  # of sensors
    hidden: tuple[Hidden, ...] = ()  # measures to draw beside the columns
    given: dict[str, np.ndarray] = field(default_factory=dict)  # what each row's destination or site gives it
    rules: tuple[Rule, ...] = ()  # that tie columns to what is given

    def centres(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """x, y and weight of the cells on the map."""
        assert self.cells is not None
        x, y = self.cells.centres[self.cells.on_map].T
        return self.cells.ground.wrap(x), y, self.cells.weights[self.cells.on_map]

    def summary(self) -> dict[str, Any]:
        if self.cells is None:
            return {"cells": 0}
        return {
            "cells": len(self.cells),
            "typical cell width (m)": round(self.cells.resolution, 1),
            "labels bound to place": ", ".join(self.cells.bound_labels),
            **({"shapes": self.shapes.style.layout} if self.shapes else {}),
            **({"destination cells": len(self.trips.cells)} if self.trips else {}),
            **({"sites": len(self.survey.table)} if self.survey else {}),
        }


@dataclass(frozen=True)
class Covariates:
    layers: tuple[Layer, ...]
    missing: tuple[float, ...]  # the share of real rows at which each has no value

    def summary(self) -> dict[str, Any]:
        listed = [
            {"covariate": layer.name, "rows without a value": f"{share:.1%}"}
            for layer, share in zip(self.layers, self.missing, strict=True)
        ]
        return {"count": len(listed), "covariates": listed}


def fit_placement(table: Table, config: Config) -> Placement:
    location, min_group = table.schema.location, config.privacy.min_group
    if not has_group(units(table), min_group):
        raise InputError(
            f"The table has too few units to protect: anything stored must rest on {min_group} (privacy.min_group)."
        )
    if location is None:
        for key in ("within", "covariates", "site"):
            if getattr(config, key) not in (None, {}, "none"):
                raise InputError(f"{key}: the table has no location. Name its coordinates under location.")
        return Placement(None, np.zeros(len(table), np.int32))
    found = Placement(*_fit_cells(table, location, config))
    assert found.cells is not None
    if table.schema.destination:
        if table.schema.site:
            raise InputError("A table cannot have both a site and a destination. Set one of them to none.")
        cells, to_cell = _fit_cells(table, table.schema.destination, config)
        points = np.array(
            [*coordinates(table.rows, table.schema), *coordinates(table.rows, table.schema, table.schema.destination)]
        )
        trips = fit_trips(found.cells, found.cell, cells, to_cell, points, units(table), min_group)
        found = replace(found, trips=trips, given=trips.describe(points[0], points[1], to_cell, points[2], points[3]))
        if config.method == "chain":  # under a copula so many rows would be redrawn that lengths would shift
            found = replace(found, rules=tuple(floors(table, found.given[LENGTH], min_group)))
    survey = survey_sites(table, min_group) if table.schema.site else None
    if has_shapes(table):
        assert found.cells is not None
        features, cell = (survey.table, found.cell[survey.first]) if survey else (table, found.cell)
        shapes, hidden = fit_shapes(features, found.cells, cell, min_group)
        survey = survey and survey.with_constants(hidden)
        found = replace(found, shapes=shapes, hidden=() if survey else tuple(hidden))
    return replace(found, survey=survey, given=survey.given, rules=survey.gaps) if survey else found


def _fit_cells(table: Table, location: Location, config: Config) -> tuple[Cells, np.ndarray]:
    schema, encoded = table.schema, encode(table.rows, table.schema)
    labels = {c.name: encoded[c.name] for c in schema.columns if c.is_label and c.name != schema.time}
    east, north = (schema[name].decimals if name else location.decimals for name in (location.x, location.y))
    cells, cell = fit_cells(
        *coordinates(table.rows, schema, location),
        units(table),
        labels,
        crs=location.crs,
        decimals=(east, north),
        min_group=config.privacy.min_group,
        key="location" if location is schema.location else "destination",
    )
    if config.within:
        from synth_assets.space.boundary import load_boundary

        cells = confine(cells, load_boundary(config.within, location.crs), np.random.default_rng(0))
    return cells, cell


def fit_covariates(table: Table, placement: Placement, config: Config) -> Covariates:
    if placement.cells is None or not config.covariates:
        return Covariates((), ())
    from synth_assets.space.covariates import load_covariates

    layers = load_covariates(config, placement.cells.ground.crs, placement.cells.bounds())
    missing = tuple(float(np.isnan(layer.at(*coordinates(table.rows, table.schema))).mean()) for layer in layers)
    for layer, share in zip(layers, missing, strict=True):
        if share == 1:
            raise InputError(f"covariates.{layer.name}: it has no value at any of the source's rows. Check its CRS.")
    return Covariates(layers, missing)
