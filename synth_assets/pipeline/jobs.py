"""A dataset's jobs, and the schedule that starts one."""

from collections.abc import Sequence
from typing import Any

import dagster as dg

from synth_assets.errors import InputError
from synth_assets.pipeline.dataset import Dataset
from synth_assets.pipeline.resource import asset_key
from synth_assets.space.tiling import tile_keys

# A step in a process of its own costs seconds, and the heavy step spreads its own work over the cores.
EXECUTOR = dg.in_process_executor


def job_name(dataset: Dataset) -> str:
    return f"{dataset.name}_job"


def whole_job(dataset: Dataset, assets: Sequence[dg.AssetsDefinition]) -> Any:
    """Every asset and every tile, in one run."""
    keys = tile_keys(dataset.config.tiles)
    return dg.define_asset_job(
        job_name(dataset),
        selection=list(assets),
        description=f"Fit, draw, judge and publish {dataset.name}, reusing all that is up to date.",
        run_tags={"dagster/asset_partition_range_start": keys[0], "dagster/asset_partition_range_end": keys[-1]},
        executor_def=EXECUTOR,
    )


def tile_job(dataset: Dataset, assets: Sequence[dg.AssetsDefinition]) -> Any:
    """Dagster refuses a single partition in a job that is tagged with a range, so one tile has a job of its own."""
    after_the_fit = dg.AssetSelection.assets(asset_key(dataset, "tiles")).downstream()
    return dg.define_asset_job(
        f"{dataset.name}_redo_tile",
        selection=after_the_fit & dg.AssetSelection.assets(*assets),
        description="Draw the chosen tile again, then judge and publish the whole.",
        executor_def=EXECUTOR,
    )


def schedule(dataset: Dataset, job: Any) -> dg.ScheduleDefinition:
    config = dataset.config
    try:
        return dg.ScheduleDefinition(
            name=f"{dataset.name}_schedule",
            job=job,
            cron_schedule=config.schedule,
            execution_timezone=config.timezone,
            default_status=dg.DefaultScheduleStatus.RUNNING,
        )
    except dg.DagsterInvalidDefinitionError:
        raise InputError(f'schedule: "{config.schedule}" is not a cron expression such as "0 3 * * *".') from None
