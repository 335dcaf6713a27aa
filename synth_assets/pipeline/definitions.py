"""Dagster's definitions for any number of datasets."""

import logging
import os
import warnings
from collections.abc import Sequence
from itertools import count
from pathlib import Path

import dagster as dg

from synth_assets.errors import InputError
from synth_assets.pipeline import jobs
from synth_assets.pipeline.assets import dataset_assets
from synth_assets.pipeline.dataset import Dataset, asset_name, load_dataset, stem
from synth_assets.pipeline.listener import Listener
from synth_assets.pipeline.metadata import as_markdown
from synth_assets.pipeline.resource import build_resource, resource_key
from synth_assets.pipeline.sensor import watch_sensor


def build_definitions(*paths: str | os.PathLike[str]) -> dg.Definitions:
    """The assets, checks, jobs, schedules and sensors of each config, or of each data file with the default config.

    A config that cannot be loaded becomes one asset that says why, and leaves the others working.
    """
    datasets: list[Dataset] = []
    parts: dict[str, dg.Definitions] = {}
    for path in map(Path, paths):
        try:
            dataset = load_dataset(path)
            _require_distinct(dataset, datasets)
            parts[dataset.name] = dataset_definitions(dataset)
            datasets.append(dataset)
        except (InputError, dg.DagsterInvalidDefinitionError) as error:
            names = (f"{asset_name(stem(path))}_broken{number or ''}" for number in count())
            name = next(name for name in names if name not in parts)
            parts[name] = _broken(name, f"{path} cannot be loaded. {error}")
    return dg.Definitions.merge(dg.Definitions(), *parts.values())


def dataset_definitions(dataset: Dataset, listener: Listener | None = None) -> dg.Definitions:
    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
        assets = dataset_assets(dataset)
    job = jobs.whole_job(dataset, assets)
    return dg.Definitions(
        assets=assets,
        jobs=[job, jobs.tile_job(dataset, assets)],
        schedules=[jobs.schedule(dataset, job)] if dataset.config.schedule else [],
        sensors=[watch_sensor(dataset, job)] if dataset.config.watch else [],
        resources={resource_key(dataset): build_resource(dataset, listener)},
    )


def _require_distinct(dataset: Dataset, others: Sequence[Dataset]) -> None:
    for other in others:
        if other.name == dataset.name:
            raise InputError(f"{other.path} already has the name {dataset.name}. Set name in one of them.")
        if other.out.resolve() == dataset.out.resolve():
            raise InputError(f"{other.path} already writes to {dataset.out}. Set output in one of them.")


def _broken(name: str, message: str) -> dg.Definitions:
    logging.getLogger("dagster").error(message)

    @dg.asset(key=[name, "config_error"], group_name=name, description=as_markdown(message))
    def config_error() -> None:
        raise dg.Failure(message, allow_retries=False)

    return dg.Definitions(assets=[config_error])
