"""Running a dataset's job in this process."""

import os

import dagster as dg

from synth_assets.pipeline.dataset import Dataset
from synth_assets.pipeline.definitions import dataset_definitions
from synth_assets.pipeline.jobs import job_name
from synth_assets.pipeline.listener import Listener, Withheld
from synth_assets.pipeline.resource import UNATTENDED_TAG

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}  # the listener does the talking


def execute(dataset: Dataset, listener: Listener, *, unattended: bool = False) -> bool:
    """Whether the run published. It is recorded in the Dagster instance that DAGSTER_HOME names, if any."""
    job = dataset_definitions(dataset, listener).resolve_job_def(job_name(dataset))
    with dg.DagsterInstance.get() if os.environ.get("DAGSTER_HOME") else dg.DagsterInstance.ephemeral() as instance:
        tags = {UNATTENDED_TAG: "true"} if unattended else {}
        result = job.execute_in_process(QUIET, instance=instance, tags=tags, raise_on_error=False)
    for error in listener.errors:
        if not isinstance(error, Withheld):
            raise error
        listener.withheld(str(error))
    is_refused = listener.errors or any(not check.passed for check in result.get_asset_check_evaluations())
    if not result.success and not is_refused:
        causes = [event.event_specific_data for event in result.all_events if event.is_failure]
        raise RuntimeError("".join(str(getattr(cause, "error", None) or "") for cause in causes))
    return result.success
