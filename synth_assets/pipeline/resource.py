"""The Dagster resource that gives a run's assets their Build, and the guard that keeps real values out of the log."""

import re
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import dagster as dg

from synth_assets.errors import InputError
from synth_assets.output.fingerprints import content_digest, fingerprint
from synth_assets.pipeline.build import Build
from synth_assets.pipeline.dataset import Dataset
from synth_assets.pipeline.listener import Listener, Withheld

UNATTENDED_TAG = "synth_assets/unattended"
UNATTENDED_TAGS = {UNATTENDED_TAG, "dagster/schedule_name", "dagster/sensor_name", "dagster/auto_materialize"}


def resource_key(dataset: Dataset) -> str:
    return f"run_{dataset.name}"


def asset_key(dataset: Dataset, step: str) -> dg.AssetKey:
    return dg.AssetKey([dataset.name, step])


def source_version(dataset: Dataset) -> dg.DataVersion:
    return dg.DataVersion(fingerprint([content_digest(path) for path in dataset.inputs]))


def version_tags(version: str) -> dict[str, str]:
    """How an event that is not a step's own output carries its data version."""
    return {"dagster/data_version": version, "dagster/data_version_is_user_provided": "true"}


class _LogWaits(Listener):
    def __init__(self, context: dg.InitResourceContext, dataset: Dataset) -> None:
        super().__init__()
        self.log, self.dataset = context.log, dataset

    def waiting(self) -> None:
        if self.log:
            self.log.info(f"Waiting for another run on {self.dataset.out}.")


def build_resource(dataset: Dataset, listener: Listener | None) -> dg.ResourceDefinition:
    config = dataset.config
    launchpad = {
        "rows": dg.Field(
            dg.Noneable(int), default_value=config.rows, description="Null for as many as the source has."
        ),
        "seed": dg.Field(
            int, default_value=config.seed, description="Another seed draws other rows from the same model."
        ),
    }

    @dg.resource(config_schema=launchpad, description=f"What to draw for {dataset.name}.")
    def resource(context: dg.InitResourceContext) -> Iterator[Build]:
        unattended = bool(context.run and UNATTENDED_TAGS & context.run.tags.keys())
        launched = dataset.with_keys(context.resource_config)
        with Build(launched, listener or _LogWaits(context, dataset), unattended=unattended) as build:
            # Resources start in a fixed order, so two runs over the same datasets cannot each wait for the other.
            # A refusal is raised again by the dataset's first step, where it stops no other dataset.
            with suppress(InputError, OSError):
                _observe_if_left_out(context, dataset)
                build.store  # noqa: B018
            yield build

    return resource


def _observe_if_left_out(context: dg.InitResourceContext, dataset: Dataset) -> None:
    """The UI's Materialize button selects no observation, and `real_table` must record which source it read."""
    selection = (context.run and context.run.asset_selection) or frozenset()
    source = asset_key(dataset, "source")
    is_left_out = asset_key(dataset, "real_table") in selection and source not in selection
    if is_left_out and context.instance and not dataset.config.upstream:
        tags = version_tags(source_version(dataset).value)
        context.instance.report_runless_asset_event(dg.AssetObservation(source, tags=tags))


def guarded(build: Build, step: str, work: Callable[[], Any]) -> Any:
    """Do a step's work. An error is kept whole by the listener, and to Dagster without the real values it may quote."""
    build.listener.started(step)
    try:
        return work()
    except Exception as error:
        build.listener.errors.append(error)
        description = public_message(error, build.dataset)
    raise dg.Failure(description, allow_retries=False)  # outside the handler, so that the error is not chained


def public_message(error: Exception, dataset: Dataset) -> str:
    if isinstance(error, Withheld) or (isinstance(error, OSError) and error.errno):
        return str(error)
    hint = f"To see it in full, run: synth-assets run {dataset.path}"
    if not isinstance(error, InputError):
        frames = "".join(traceback.format_tb(error.__traceback__))
        return f"{type(error).__name__}. Its message is left out, since it may quote real data. {hint}\n{frames}"
    # A cell can itself hold quotes, so all is hidden from the first quoted text that the config does not hold.
    message, known = str(error), dataset.config.model_dump_json()
    first = next((match.start() for match in re.finditer(r'(?s)"[^"]*"', message) if match[0] not in known), None)
    return message if first is None else f'{message[:first]}"…{message[message.rindex(chr(34)) :]} {hint}'
