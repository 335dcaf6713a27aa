"""Running a config's Dagster job as a user's own project would."""

from dataclasses import dataclass
from pathlib import Path

import dagster as dg

import synth_assets as sa
from benchmarks.timing import timed
from synth_assets.pipeline.execution import QUIET


@dataclass(frozen=True)
class Run:
    seconds: float
    steps: dict[str, float]  # seconds
    failed: list[str]  # checks


def run_job(config: Path) -> Run:
    job = sa.build_definitions(config).resolve_job_def(f"{config.stem}_job")
    with dg.DagsterInstance.ephemeral() as instance:
        seconds, result = timed(lambda: job.execute_in_process(QUIET, instance=instance, raise_on_error=False))
        stats = instance.get_run_step_stats(result.run_id)
    failed = [check.check_name for check in result.get_asset_check_evaluations() if not check.passed]
    if not result.success and not failed:
        raise RuntimeError("".join(str(event.event_specific_data) for event in result.get_step_failure_events()))
    steps = {
        step.step_key.removeprefix(config.stem).lstrip("_"): step.end_time - step.start_time
        for step in stats
        if step.start_time and step.end_time
    }
    return Run(seconds, steps, failed)
