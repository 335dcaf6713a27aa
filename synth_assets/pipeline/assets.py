"""One dataset's assets. Each asks the run's Build for its result, and describes it."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import dagster as dg

from synth_assets.output.fingerprints import member_files
from synth_assets.output.publishing import REJECTED, SYNTHETIC
from synth_assets.output.tiles import plan_stamp
from synth_assets.output.workers import Progress
from synth_assets.pipeline import checks, drift, metadata
from synth_assets.pipeline.build import Build, step_code_version
from synth_assets.pipeline.dataset import Dataset
from synth_assets.pipeline.findings import REPORT
from synth_assets.pipeline.listener import LOG_SECONDS
from synth_assets.pipeline.resource import asset_key, guarded, resource_key, source_version, version_tags
from synth_assets.pipeline.sql_assets import sql_assets, sql_key
from synth_assets.pipeline.steps import FITTING, STEPS, nearest_needs
from synth_assets.quality import sql
from synth_assets.space.tiling import tile_keys

KINDS = {"tiles": {"parquet"}, "published": {"parquet"}, "report": {"html"}}

Events = Iterator[dg.MaterializeResult | dg.AssetCheckResult]


def dataset_assets(dataset: Dataset) -> list[dg.AssetsDefinition]:
    project = sql.load_models(dataset.config)
    marts = [sql_key(dataset, model.name) for model in project.models if model.published]
    upstream = dataset.config.upstream
    return [
        *([] if upstream else [_source(dataset)]),
        _asset(
            dataset,
            "real_table",
            _real_table,
            deps=[origin_key(dataset)],
            check_specs=[checks.drift_spec(dataset)],
            ins={} if dataset.config.source else {"upstream": dg.AssetIn(origin_key(dataset))},
        ),
        *(_asset(dataset, step, _fitted) for step in FITTING),
        _asset(dataset, "tiles", _tiles, partitions=dg.StaticPartitionsDefinition(tile_keys(dataset.config.tiles))),
        _asset(dataset, "fidelity", _fidelity, check_specs=checks.gate_specs(dataset)),
        sql_assets(dataset, project),
        _asset(dataset, "report", _report, deps=marts),
        _asset(dataset, "published", _published),
    ]


def origin_key(dataset: Dataset) -> dg.AssetKey:
    upstream = dataset.config.upstream
    return dg.AssetKey.from_user_string(upstream) if upstream else asset_key(dataset, "source")


def _asset(
    dataset: Dataset,
    step: str,
    body: Callable[..., Events],
    *,
    deps: Sequence[dg.AssetKey] | None = None,
    partitions: dg.PartitionsDefinition | None = None,
    **options: Any,
) -> dg.AssetsDefinition:
    spec = dg.AssetSpec(
        asset_key(dataset, step),
        deps=deps or [asset_key(dataset, need) for need in nearest_needs(step)],
        description=STEPS[step].description,
        group_name=dataset.name,
        code_version=step_code_version(dataset, step),
        partitions_def=partitions,
        kinds=KINDS.get(step),
    )

    @dg.multi_asset(
        name=f"{dataset.name}__{step}",
        specs=[spec],
        required_resource_keys={resource_key(dataset)},
        backfill_policy=dg.BackfillPolicy.single_run(),
        **options,
    )
    def compute(context: dg.AssetExecutionContext, **inputs: Any) -> Events:
        build = getattr(context.resources, resource_key(dataset))
        yield from guarded(build, step, lambda: list(body(context, build, step, **inputs)))

    return compute


def _source(dataset: Dataset) -> dg.AssetsDefinition:
    key = asset_key(dataset, "source")
    description = "The source and the layers that the config names. Its data version is the hash of their content."

    @dg.multi_observable_source_asset(
        name=f"{dataset.name}__source",
        specs=[dg.AssetSpec(key, description=description, group_name=dataset.name, kinds={"file"})],
    )
    def source() -> Iterator[dg.ObserveResult]:
        size = sum(file.stat().st_size for path in dataset.inputs for file in member_files(path))
        details: metadata.Metadata = {"path": dg.MetadataValue.path(str(dataset.source)), "bytes": size}
        yield dg.ObserveResult(asset_key=key, data_version=source_version(dataset), metadata=details)

    return source


def _done(
    build: Build, step: str, result: Any, details: metadata.Metadata, version: str | None = None
) -> dg.MaterializeResult:
    reused = step not in build.computed
    build.listener.finished(step, result, reused=reused)
    data_version = dg.DataVersion(version or build.version(step))
    return dg.MaterializeResult(metadata=details | {"reused": reused}, data_version=data_version)


def _real_table(context: dg.AssetExecutionContext, build: Build, step: str, upstream: Any = None) -> Events:
    table = build.read(upstream)
    notes = metadata.from_summary({"notes": [{"note": note} for note in table.notes]})
    yield _done(
        build,
        step,
        table,
        metadata.columns(table.schema, table.source_rows, origin_key(build.dataset), builds_geometry=True) | notes,
    )
    if changes := build.changes():
        build.listener.drifted(changes)
        if build.unattended:
            build.listener.withheld(drift.explain([]))
    yield checks.drift_result(changes, unattended=build.unattended)


def _fitted(context: dg.AssetExecutionContext, build: Build, step: str) -> Events:
    result = build.make(step)
    details = metadata.from_summary(result.summary())
    if step == "placement":
        details |= metadata.placement_map(result, build.result("real_table").schema)
    yield _done(build, step, result, details)


def _tiles(context: dg.AssetExecutionContext, build: Build, step: str) -> Events:
    last_logged = time.monotonic()

    def report(progress: Progress) -> None:
        nonlocal last_logged
        build.listener.progress(progress)
        if progress.rows == progress.total or time.monotonic() - last_logged > LOG_SECONDS:
            context.log.info(str(progress))
            last_logged = time.monotonic()

    build.listener.noted(build.plan.notes)
    for note in build.plan.notes:
        context.log.warning(note)
    # The Launchpad, and a job of the user's own, may name no partition. They then mean all.
    chosen = context.partition_keys if context.has_partition_key or context.has_partition_key_range else []
    drawn = build.draw(chosen if context.has_partition_key or len(chosen) < build.config.tiles else [], report)
    tiles = build.result(step)
    for key, tile in tiles.items():
        own = {"dagster/partition_row_count": tile.rows, "bytes": tile.bytes, "drawn": key in drawn}
        if key in chosen:
            context.add_asset_metadata(own, partition_key=key)
        elif key in drawn or not chosen:
            tags = version_tags(plan_stamp(build.plan))
            context.log_event(dg.AssetMaterialization(context.asset_key, partition=key, metadata=own, tags=tags))
    details = metadata.columns(build.result("model").schema, build.plan.rows, asset_key(build.dataset, "real_table"))
    yield _done(build, step, tiles, details, plan_stamp(build.plan))


def _fidelity(context: dg.AssetExecutionContext, build: Build, step: str) -> Events:
    verdict, _ = build.make(step)
    yield _done(build, step, verdict, metadata.verdict_figures(verdict))
    yield from map(checks.gate_result, verdict.gates.values())


def _report(context: dg.AssetExecutionContext, build: Build, step: str) -> Events:
    verdict = build.make(step)
    if not verdict.passed:
        build.reject()
    path = (build.out if verdict.passed else build.out / REJECTED) / REPORT
    yield _done(build, step, verdict, {"passed": verdict.passed, "path": dg.MetadataValue.path(path)})
    if not verdict.passed:
        build.listener.withheld(f"Not published. The report shows why: {path}")


def _published(context: dg.AssetExecutionContext, build: Build, step: str) -> Events:
    version = build.publish()
    build.listener.finished(step, build.plan.rows, reused=False)
    details = metadata.columns(build.result("model").schema, build.plan.rows, asset_key(build.dataset, "tiles"))
    details |= {"dagster/uri": str(build.out / SYNTHETIC), "report": dg.MetadataValue.path(build.out / REPORT)}
    yield dg.MaterializeResult(metadata=details, data_version=dg.DataVersion(version))
