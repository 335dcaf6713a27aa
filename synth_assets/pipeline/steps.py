"""The steps of a run: what each is made from, which config keys it reads, and the library call that makes it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from synth_assets.config import Config
from synth_assets.model import stages
from synth_assets.pipeline.findings import SUMMARIES, with_sql_tests, write_findings
from synth_assets.pipeline.listener import Withheld
from synth_assets.quality import sql
from synth_assets.quality.verdict import Verdict
from synth_assets.tables.schema import Table

if TYPE_CHECKING:
    from synth_assets.model.model import Model
    from synth_assets.pipeline.build import Build

MODEL, PROFILE = "model", "profile.json"

DRAW_KEYS = frozenset({"rows", "seed", "at", "where", "mix"})
JUDGE_KEYS = DRAW_KEYS | {"gates"}
# These change where, when or how fast a run goes, and no row.
RUN_KEYS = frozenset({"name", "output", "workers", "cluster", "upstream", "schedule", "timezone", "watch"})
FIT_KEYS = frozenset(Config.model_fields) - JUDGE_KEYS - RUN_KEYS - {"sql", "formats"}


@dataclass(frozen=True)
class Step:
    description: str
    needs: tuple[str, ...] = ()
    keys: frozenset[str] = FIT_KEYS
    make: Callable[[Build, Path], Any] | None = None  # is given a folder for its files; None if Build has a method


def _call(function: Callable[..., Any], needs: tuple[str, ...], build: Build) -> Any:
    return function(*map(build.result, needs), build.config)


def _stage(function: Callable[..., Any], description: str, *needs: str) -> Step:
    return Step(description, needs, make=lambda build, folder: _call(function, needs, build))


def _model(build: Build, folder: Path) -> Model:
    model = _call(stages.model, STEPS["model"].needs, build)
    model.save(folder / MODEL)
    return model


def _fidelity(build: Build, folder: Path) -> tuple[Verdict, Table]:
    from synth_assets.quality.evaluation import (
        judge_with_sample,
    )  # scikit-learn takes a second, which a rerun can spare

    real, model = build.result("real_table"), build.result("model")
    verdict, sample = judge_with_sample(real, build.staging, build.config, model=model)
    if verdict.synthetic_rows != build.plan.rows:
        raise Withheld(f"Not published: {verdict.synthetic_rows:,} rows were staged, and {build.plan.rows:,} planned.")
    return verdict, sample


def _summaries(build: Build, folder: Path) -> sql.Outcome:
    return sql.summarise(build.result("real_table"), build.staging, build.config, folder / SUMMARIES)


def _report(build: Build, folder: Path) -> Verdict:
    # A failed gate blocks all that depends on `fidelity`, and that is when the report is most needed. So it does not
    # depend on that asset, and shares its result instead.
    verdict, sample = build.make("fidelity")
    verdict = with_sql_tests(verdict, build.result("summaries").tests)
    real, summaries = build.result("real_table"), build.place("summaries") / SUMMARIES
    write_findings(folder, real, sample, verdict, build.config, summaries, build.result("model"))
    return verdict


FITTING = {
    "placement": _stage(
        stages.placement,
        "Where rows lie: small cells that follow the data, each a summary of many real sites.",
        "real_table",
    ),
    "covariates": _stage(
        stages.covariates, "The rasters and layers that explain part of each column.", "real_table", "placement"
    ),
    "rules": _stage(
        stages.rules, "Sums, orderings and look-ups, found or declared, that hold by construction.", "real_table"
    ),
    "marginals": _stage(
        stages.marginals,
        "Each column's quantile table, with protected ends, point masses and nulls.",
        "real_table",
        "placement",
        "rules",
    ),
    "trend": _stage(
        stages.trend,
        "Each column's latent mean and spread, by class, location and covariates.",
        *("real_table", "placement", "covariates", "marginals"),
    ),
    "rank_correlation": _stage(
        stages.rank_correlation,
        "Spearman's correlation of the columns, and of what the trend leaves of them.",
        *("real_table", "marginals", "trend"),
    ),
    "repaired_correlation": _stage(
        stages.repaired_correlation,
        "The nearest valid correlation matrix (Higham 2002), and how far the repair moved it.",
        "rank_correlation",
    ),
    "model": Step(
        "All that is needed to draw rows. It holds no real row, and is published.",
        ("real_table", "placement", "covariates", "rules", "marginals", "trend", "repaired_correlation"),
        make=_model,
    ),
}
STEPS = {
    "real_table": Step("The source, typed, with each column's role. It stays in the private folder."),
    **FITTING,
    "tiles": Step(
        "The synthetic rows as GeoParquet, one file for each part of the map, staged.", ("model",), DRAW_KEYS
    ),
    "fidelity": Step("The written tiles, measured against the source.", ("tiles", "real_table"), JUDGE_KEYS, _fidelity),
    "summaries": Step("The SQL models and their tests.", ("tiles", "real_table"), DRAW_KEYS | {"sql"}, _summaries),
    "report": Step(
        "One offline page with the verdict and its evidence. After a failed gate it is in OUT/rejected.",
        ("tiles", "summaries"),
        JUDGE_KEYS,
        _report,
    ),
    "published": Step(
        "The output folder. Rows, model, gates, summaries and report are switched in at once, if all passed.",
        ("fidelity", "report"),
        frozenset({"formats", "output"}),
    ),
}


def nearest_needs(step: str) -> list[str]:
    """The step's needs, less those that another of them needs. Nearly all need the real table, and a graph with an
    edge for each could not be read."""
    needs = STEPS[step].needs
    return [need for need in needs if not any(_leads_to(need, other) for other in needs)]


def _leads_to(earlier: str, later: str) -> bool:
    return any(need == earlier or _leads_to(earlier, need) for need in STEPS[later].needs)
