import dagster as dg
import pytest

import synth_assets as sa
from tests.parcels import write_config


@pytest.fixture
def config(tmp_path):
    return write_config(tmp_path)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out" / "lots"


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as instance:
        yield instance


@pytest.fixture
def run(config, instance):
    """Loads the config afresh and runs a job of it, or the steps in `only`."""

    def run(job="lots_job", *, only=(), launchpad=None, **options):
        run_config = {
            "resources": {"run_lots": {"config": launchpad or {}}},
            "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
        }
        selection = [dg.AssetKey(["lots", *step.split("/")]) for step in only]
        job = sa.build_definitions(config).resolve_job_def(job)
        return job.execute_in_process(run_config, instance, asset_selection=selection, raise_on_error=False, **options)

    return run
