"""How time grows with the source, the output and the workers."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import synth_assets as sa
from benchmarks.bench import FEWEST_ROWS, Bench, title
from benchmarks.results import Results, Target
from benchmarks.timing import command, fresh, timed, typical

TENFOLD = 11  # the most that ten times the rows may cost


def measure(bench: Bench) -> Iterator[Results]:
    model = sa.fit(bench.lead)
    yield _growth(bench, model)
    yield _workers(bench, model)
    yield _writing(bench)


def _growth(bench: Bench, model: sa.Model) -> Results:
    sources = [bench.rows(rows) for rows in (10_000, 100_000, 1_000_000)]
    outputs = [bench.rows(rows) for rows in (100_000, 1_000_000, 10_000_000)]
    source = model.sample(sources[-1], geometry=False)
    seconds = {
        "Fit": {rows: timed(partial(sa.fit, source.head(rows)))[0] for rows in sources},
        "Sample": {rows: typical(partial(model.sample, rows, geometry=False)) for rows in outputs},
    }
    lines: list[dict[str, object]] = [
        {"Work": work, "Rows": rows, "Seconds": each} for work in seconds for rows, each in seconds[work].items()
    ]
    targets = [
        Target(f"{work}: {many:,} rows over {few:,}", times[many] / times[few], TENFOLD)
        for work, times in seconds.items()
        for few, many in pairwise(times)
    ]
    return Results("Ten times the rows", f"The sources are drawn from {title(bench.lead)}'s model.", lines, targets)


def _workers(bench: Bench, model: sa.Model) -> Results:
    rows = bench.rows(10_000_000)
    model.save(folder := bench.folder() / "model")
    start_up = fresh(bench, "sample", folder, "--rows", FEWEST_ROWS).seconds
    whole = {n: fresh(bench, "sample", folder, "--rows", rows, "--workers", n).seconds for n in (1, 2)}
    seconds = {n: _beyond(each, start_up) for n, each in whole.items()}
    return Results(
        "Workers",
        f"`sample` of {rows:,} rows to Parquet, less the {start_up:.1f} s of {FEWEST_ROWS:,} rows.",
        [{"Workers": n, "Seconds": each, "Rows/s": rows / each} for n, each in seconds.items()],
        [Target("Two workers against one", seconds[1] / seconds[2], 1.7, at_least=True)],
    )


def _writing(bench: Bench) -> Results:
    few, many = bench.rows(100_000), bench.rows(20_000_000)
    out = bench.folder() / "out"
    small = fresh(bench, "run", bench.lead, "--rows", few)
    large = command("run", bench.lead, "--rows", many, "--out", out, SYNTH_ASSETS_HOME=bench.folder())
    if not (out / "synthetic").exists():
        raise RuntimeError(f"The run published no rows to compare with:\n{large.output}")
    floor = sum(_write_again(tile, bench.scratch / "tile.parquet") for tile in (out / "synthetic").glob("*.parquet"))
    lines: list[dict[str, object]] = [
        {"Work": f"`run` of {few:,} rows", "Seconds": small.seconds},
        {"Work": f"`run` of {many:,} rows", "Seconds": large.seconds},
        {"Work": "pyarrow writing those rows, on one thread", "Seconds": floor},
    ]
    ratio = _beyond(large.seconds, small.seconds) / floor
    target = Target(f"`run` of {many:,} rows less {few:,}, over pyarrow", ratio, 2)
    return Results("The whole run against its writing", "pyarrow has its default options.", lines, [target])


def _write_again(tile: Path, path: Path) -> float:
    rows = pq.read_table(tile)
    threads = pa.cpu_count()
    pa.set_cpu_count(1)
    seconds, _ = timed(lambda: pq.write_table(rows, path))
    pa.set_cpu_count(threads)
    return seconds


def _beyond(seconds: float, overhead: float) -> float:
    """NaN, which meets no target, where noise has swamped the difference."""
    return seconds - overhead if seconds > overhead else float("nan")
