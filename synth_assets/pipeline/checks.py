"""The asset checks: the gates, the source's drift, and the SQL tests."""

from typing import get_args

import dagster as dg

from synth_assets.config import GateName
from synth_assets.pipeline import drift, metadata
from synth_assets.pipeline.dataset import Dataset
from synth_assets.pipeline.resource import asset_key
from synth_assets.quality.verdict import Gate

GATE_DESCRIPTIONS = {
    "ks": "Each column has the source's distribution and share of nulls.",
    "frobenius": "The rank correlations match the source's, as a matrix and pair by pair.",
    "conditional": "Means within each class, and either side of each column's median, match the source's.",
    "spatial": "Density, clustering and the likeness of neighbours match the source's.",
    "tail": "Columns are extreme together as often as in the source.",
    "rules": "Types, codes, ranges, geometry and rules hold in every row.",
    "privacy": "No row or site is copied, or nearer to the source than unseen real rows are.",
}


def gate_specs(dataset: Dataset) -> list[dg.AssetCheckSpec]:
    return [
        dg.AssetCheckSpec(
            name,
            asset=asset_key(dataset, "fidelity"),
            description=GATE_DESCRIPTIONS[name],
            blocking=dataset.config.gates.get(name) != "warn",
        )
        for name in get_args(GateName)
    ]


def gate_result(gate: Gate) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(
        check_name=gate.name,
        passed=bool(gate.passed),
        severity=_severity(gate.blocking),
        description=metadata.as_markdown(gate.detail),
        metadata=metadata.gate_figures(gate),
    )


def drift_spec(dataset: Dataset) -> dg.AssetCheckSpec:
    description = "The source looks like the one that was last published. If not, an unattended run stops here."
    return dg.AssetCheckSpec(
        "source_drift", asset=asset_key(dataset, "real_table"), description=description, blocking=True
    )


def drift_result(changes: list[str], *, unattended: bool) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(
        check_name="source_drift",
        passed=not changes,
        severity=_severity(unattended),
        description=metadata.as_markdown(drift.explain(changes) if unattended and changes else " ".join(changes))
        or None,
        metadata={"changes": len(changes)},
    )


def _severity(blocks: bool) -> dg.AssetCheckSeverity:
    return dg.AssetCheckSeverity.ERROR if blocks else dg.AssetCheckSeverity.WARN
