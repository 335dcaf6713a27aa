"""Peak memory of the whole run, as the rows grow tenfold. The larger run borrows some gigabytes of disk."""

from collections.abc import Iterator

from benchmarks.bench import FEWEST_ROWS, Bench, title
from benchmarks.results import Results, Target
from benchmarks.sections.scaling import TENFOLD
from benchmarks.timing import POLL_SECONDS, fresh


def measure(bench: Bench) -> Iterator[Results]:
    few, many = bench.rows(10_000_000), bench.rows(100_000_000)
    fresh(bench, "run", bench.lead, "--rows", FEWEST_ROWS)  # compiling kernels would raise the first peak
    small, large = (fresh(bench, "run", bench.lead, "--rows", rows, watch=True) for rows in (few, many))
    yield Results(
        "Memory",
        f"`run` on {title(bench.lead)}. Resident memory of all its processes, read every {POLL_SECONDS} s.",
        [
            {"Rows": rows, "Seconds": run.seconds, "Peak, GB": run.peak_bytes / 1e9, "Gates": run.gates}
            for rows, run in ((few, small), (many, large))
        ],
        [
            Target(f"Peak memory at {many:,} rows over {few:,}", large.peak_bytes / small.peak_bytes, 1.25),
            Target(f"Peak memory at {many:,} rows", large.peak_bytes / 1e9, 1.5, unit=" GB"),
            Target(f"`run`: {many:,} rows over {few:,}", large.seconds / small.seconds, TENFOLD),
        ],
    )
