"""Running a dataset's job in this process."""

import os

import dagster as dg

from synth_assets.pipeline.dataset import Dataset
from synth_assets.pipeline.definitions import dataset_definitions
from synth_assets.pipeline.jobs import job_name
from synth_assets.pipeline.listener import Listener, Withheld
from synth_assets.pipeline.resource import UNATTENDED_TAG

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}  # the listener does the talking
INTERRUPTS = ("DagsterExecutionInterruptedError", "KeyboardInterrupt")
REFUSALS = ("Failure", "DagsterAssetCheckFailedError")  # of which the listener has heard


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
    failures = (getattr(event.event_specific_data, "error", None) for event in result.all_events if event.is_failure)
    for failure in filter(None, failures):
        if failure.cls_name in INTERRUPTS:
            raise KeyboardInterrupt
        if failure.cls_name not in REFUSALS:
            raise RuntimeError(failure.to_string())
    return result.success
