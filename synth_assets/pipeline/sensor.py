"""The sensor that starts one run for each change in the content of a dataset's files."""

import json
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

import dagster as dg
import psutil

from synth_assets.errors import InputError
from synth_assets.output.fingerprints import content_digest, file_state, fingerprint, member_files
from synth_assets.pipeline.assets import origin_key
from synth_assets.pipeline.dataset import Dataset, load_dataset
from synth_assets.quality.sql import load_models

WATCH_SECONDS = 15  # between looks. A file must stay untouched from one to the next


def watch_sensor(loaded: Dataset, job: Any) -> dg.SensorDefinition:
    @dg.sensor(
        name=f"{loaded.name}_watch",
        job=job,
        description="Starts a run when the content of the source, a layer, a SQL model or the config has changed.",
        minimum_interval_seconds=int(os.environ.get("SYNTH_ASSETS_WATCH_SECONDS", WATCH_SECONDS)),
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def watch(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        dataset = load_dataset(loaded.path)
        if (dataset.name, dataset.config.tiles) != (loaded.name, loaded.config.tiles):
            raise InputError(f"The name or the tiles in {dataset.path} have changed. Reload the definitions.")
        paths = [dataset.path, *dataset.inputs]
        # The cursor outlives a restart. Counting runs lets content that returns to an earlier state start another.
        cursor = {"state": None, "content": None, "runs": 0} | json.loads(context.cursor or "{}")
        try:
            files = [file for path in paths for file in member_files(path)]
            others = _last_upstream_event(context, dataset), load_models(dataset.config).version
            state = fingerprint(others, [(file, file_state(file)) for file in files])
            if state != cursor["state"]:
                context.update_cursor(json.dumps(cursor | {"state": state}))
                return dg.SkipReason("A file was touched. Waiting for it to settle.")
            content = fingerprint(others, [content_digest(path) for path in paths])
        except (InputError, FileNotFoundError) as error:
            return dg.SkipReason(str(error))
        if content == cursor["content"]:
            return dg.SkipReason("No content has changed.")
        if _any_open_for_writing(files):
            return dg.SkipReason("A file is still open for writing.")
        runs = cursor["runs"] + 1
        context.update_cursor(json.dumps({"state": state, "content": content, "runs": runs}))
        return dg.RunRequest(run_key=f"{runs}-{content}")

    return watch


def _last_upstream_event(context: dg.SensorEvaluationContext, dataset: Dataset) -> float | None:
    """With no file to watch, each materialization of the user's asset counts as a change."""
    if dataset.config.source:
        return None
    event = context.instance.get_latest_materialization_event(origin_key(dataset))
    if event is None:
        raise InputError(f"{dataset.config.upstream} has not been materialized.")
    return event.timestamp


def _any_open_for_writing(files: Collection[Path]) -> bool:
    """Catches a writer that has stalled, if it runs on this machine. Only Linux tells a file's mode."""
    real = {str(file.resolve()) for file in files}
    opened = (file for process in psutil.process_iter(["open_files"]) for file in process.info["open_files"] or ())
    # A GeoPackage stays open for writing for as long as a GIS shows it, so "r+" does not count.
    return any(file.path in real and getattr(file, "mode", "r") in ("w", "a", "a+") for file in opened)
