"""The product's features, each as a source and the config keys that turn it on."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

import synth_assets as sa
from benchmarks.bench import Bench, title

FAMILIES = ("gaussian", "student_t", "clayton", "gumbel")


@dataclass(frozen=True)
class Variant:
    name: str
    source: Path
    fitting: dict[str, Any] = field(default_factory=dict)
    steering: dict[str, Any] = field(default_factory=dict)

    def size(self, rows: int) -> int | None:
        """`at` sets the count of rows itself."""
        return None if "at" in self.steering else rows

    def config(self, folder: Path, rows: int) -> Path:
        keys = {"source": str(self.source.absolute()), "output": "out", "rows": self.size(rows)}
        (path := folder / "benchmark.yaml").write_text(yaml.safe_dump(keys | self.fitting | self.steering))
        return path


def main_variants(bench: Bench, rows: int) -> list[Variant]:
    """One for each path through the sampler. `at` is given `rows` points."""
    model = sa.fit(bench.lead)
    drawn = model.sample(rows)
    drawn[["geometry"]].to_parquet(points := bench.folder() / "points.parquet")
    measure = next(c.name for c in model.schema.columns if c.role == "measure" and c.kind in ("float", "integer"))
    variants = [
        Variant("chain, the default", bench.lead),
        Variant("copula", bench.lead, {"method": "copula"}),
        Variant("`at`", bench.lead, steering={"at": str(points)}),
        Variant("`where`, top tenth", bench.lead, steering={"where": f'"{measure}" >= {drawn[measure].quantile(0.9)}'}),
    ]
    if bench.covariate:
        variants.append(Variant("covariate", bench.lead, {"covariates": {"layer": str(bench.covariate.absolute())}}))
    return variants + [Variant(title(path), path) for path in bench.others]


def further_variants(bench: Bench) -> list[Variant]:
    variants = [
        Variant("independent", bench.lead, {"method": "independent"}),
        Variant("chain, `predictors: 2`", bench.lead, {"predictors": 2}),
        *(Variant(f"copula, {family}", bench.lead, {"method": "copula", "family": family}) for family in FAMILIES),
    ]
    for label in [c for c in sa.fit(bench.lead, method="independent").schema.columns if c.is_label][:1]:
        variants.append(Variant("`class_column`", bench.lead, {"class_column": label.name}))
        variants.append(Variant("`mix`", bench.lead, steering={"mix": {label.name: {label.levels[0]: 0.6}}}))
    return variants + [Variant(title(path), path) for path in bench.tables[1:]]
