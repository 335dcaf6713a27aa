"""The SQL models as assets, with lineage from their refs, and the SQL tests as their checks."""

from collections.abc import Iterator

import dagster as dg

from synth_assets.output.fingerprints import fingerprint
from synth_assets.pipeline import metadata
from synth_assets.pipeline.build import step_code_version
from synth_assets.pipeline.dataset import Dataset
from synth_assets.pipeline.resource import asset_key, guarded, resource_key
from synth_assets.quality.sql import Project, Query

STEP = "summaries"


def sql_key(dataset: Dataset, model: str) -> dg.AssetKey:
    return dg.AssetKey([dataset.name, "sql", model])


def sql_assets(dataset: Dataset, project: Project) -> dg.AssetsDefinition:
    """One step runs all the models, since they share a database, and reports those that were selected."""
    # A failed test must not hold the report back, so it is `published` that refuses.
    check_specs = {
        test.name: dg.AssetCheckSpec(test.name, asset=sql_key(dataset, test.refs[0]), description=test.description)
        for test in project.tests
    }

    @dg.multi_asset(
        name=f"{dataset.name}__{STEP}",
        specs=[_spec(dataset, model) for model in project.models],
        check_specs=list(check_specs.values()),
        required_resource_keys={resource_key(dataset)},
        backfill_policy=dg.BackfillPolicy.single_run(),
        can_subset=True,
    )
    def compute(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
        build = getattr(context.resources, resource_key(dataset))
        outcome = guarded(build, STEP, lambda: build.make(STEP))
        reused, version = STEP not in build.computed, dg.DataVersion(build.version(STEP))
        build.listener.finished(STEP, outcome, reused=reused)
        for model in project.models:
            if (key := sql_key(dataset, model.name)) in context.selected_asset_keys:
                details = metadata.sql_model(outcome.models[model.name]) | {"reused": reused}
                yield dg.MaterializeResult(asset_key=key, metadata=details, data_version=version)
        for name, spec in check_specs.items():
            if spec.key in context.selected_asset_check_keys:
                rows = outcome.tests[name]
                yield dg.AssetCheckResult(
                    asset_key=spec.asset_key, check_name=name, passed=not rows, metadata={"rows": rows}
                )

    return compute


def _spec(dataset: Dataset, model: Query) -> dg.AssetSpec:
    return dg.AssetSpec(
        sql_key(dataset, model.name),
        deps=[sql_key(dataset, ref) for ref in model.refs] or [asset_key(dataset, "tiles")],
        description=model.description,
        group_name=dataset.name,
        code_version=fingerprint(step_code_version(dataset, STEP), model.version),
        metadata={"sql": dg.MetadataValue.text(model.text)},
        kinds={"duckdb"},
        skippable=True,
    )
