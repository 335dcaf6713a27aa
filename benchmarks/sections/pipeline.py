"""Where the whole job's time goes, and the commands that judge and score."""

from collections.abc import Iterator

import synth_assets as sa
from benchmarks.bench import Bench, title
from benchmarks.jobs import run_job
from benchmarks.results import Results
from benchmarks.timing import command, fresh, timed
from benchmarks.variants import Variant


def measure(bench: Bench) -> Iterator[Results]:
    sizes = [bench.rows(10_000), bench.rows(5_000_000)]
    default = Variant("default", bench.lead)
    run_job(default.config(bench.folder(), sizes[0]))  # pays for the imports
    lines: dict[str, dict[str, object]] = {}
    for rows in sizes:
        config = default.config(bench.folder(), rows)
        job = run_job(config)
        seconds = {f"asset `{step}`": each for step, each in job.steps.items()}
        seconds |= {"The whole job": job.seconds, "The job again, with nothing to do": run_job(config).seconds}
        for what, each in (seconds | _judging(bench, rows)).items():
            lines.setdefault(what, {"": what})[f"{rows:,} rows, s"] = each
    method = f"{title(bench.lead)}. `fidelity` is the gates. The commands include their start-up."
    yield Results("Assets, gates, SQL models, report and outliers", method, list(lines.values()))


def _judging(bench: Bench, rows: int) -> dict[str, float]:
    folder = bench.folder()
    sa.fit(bench.lead).save(folder / "model")
    drawn = folder / "out" / "synthetic"
    return {
        "`synth-assets sample`": command("sample", folder / "model", "--out", drawn.parent, "--rows", rows).seconds,
        "`sa.evaluate`": timed(lambda: sa.evaluate(bench.lead, drawn))[0],
        "`synth-assets check`": fresh(bench, "check", bench.lead, drawn).seconds,
        "`synth-assets outliers`": command("outliers", bench.lead, drawn, "--out", folder / "scores.parquet").seconds,
    }
