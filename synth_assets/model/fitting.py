"""Fitting a model in one call."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from synth_assets.config import Config, make_config
from synth_assets.model import stages
from synth_assets.model.model import Model
from synth_assets.tables.ingest import ingest
from synth_assets.tables.schema import Table

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

FIT_KEYS = (
    "privacy",
    "method",
    "family",
    "predictors",
    "correlations",
    "class_column",
    "covariates",
    "couplings",
    "within",
    "rules",
    "tiles",
)


def fit(source: pd.DataFrame | pa.Table | Path | str, **config_keys: Any) -> Model:
    """Learn from a frame or a file. The keys are those of a config file."""
    config = make_config(config_keys)
    return fit_table(ingest(source, config), config)


def fit_table(table: Table, config: Config) -> Model:
    placement = stages.placement(table, config)
    return stages.after_placement(table, placement, stages.covariates(table, placement, config), config)
