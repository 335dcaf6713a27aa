"""Fitting and sampling beside the peers, on the same frames."""

from collections.abc import Iterator

import synth_assets as sa
from benchmarks.bench import Bench
from benchmarks.peers import CHAIN, COPULA, Job, Shared, Timing, run_peers, share, write
from benchmarks.results import Results, Target
from benchmarks.timing import timed, typical

# Seconds that a peer is given to draw its rows: enough for the whole million from the first table.
LEAD_PATIENCE, PATIENCE = 30, 4


def measure(bench: Bench) -> Iterator[Results]:
    rows = bench.rows(1_000_000)
    tables = [share(path) for path in bench.tables]
    jobs = [
        Job(write(bench, table.frame), table.labels, rows, PATIENCE if index else LEAD_PATIENCE)
        for index, table in enumerate(tables)
    ]
    timings = {name: [_ours(table, name.strip("*"), rows) for table in tables] for name in (CHAIN, COPULA)}
    timings |= dict(run_peers(bench, jobs))
    lines: list[dict[str, object]] = []
    targets: list[Target] = []
    for index, table in enumerate(tables):
        of = {name: each[index] for name, each in timings.items()}
        lines += [
            {
                "Table": f"{table.name}, {len(table.frame):,} × {table.frame.shape[1]}",
                "Generator": name,
                "Fit, s": timing.fit_seconds,
                "Rows timed": timing.rows,
                "Rows/s": timing.rate,
                f"Fit and {rows:,} rows, s": timing.total(rows),
            }
            for name, timing in of.items()
        ]
        targets += _targets(table.name, of, list(bench.peers), rows, is_lead=index == 0)
    method = (
        "Rows as a plain frame (`geometry=False`), after imports and compilation. Ours is the median of three draws. "
        "A slow peer is timed on fewer rows, and its total is extrapolated."
    )
    yield Results("Sampling beside the peers", method, lines, targets)


def _ours(table: Shared, method: str, rows: int) -> Timing:
    keys = table.keys | {"method": method}
    sa.fit(table.frame.head(500), **keys).sample(10, geometry=False)
    seconds, model = timed(lambda: sa.fit(table.frame, **keys))
    return Timing(seconds, rows, typical(lambda: model.sample(rows, geometry=False)))


def _targets(name: str, of: dict[str, Timing], libraries: list[str], rows: int, *, is_lead: bool) -> Iterator[Target]:
    if libraries:
        ratio = of[CHAIN].rate / max(of[peer].rate for peer in libraries)
        yield Target(f"Sampling {name}, over the fastest peer library", ratio, 40 if is_lead else 25, at_least=True)
    if not is_lead:
        return
    for peer, limit in (("SDV", 100), ("Recipe", 20)):
        if peer in of:
            yield Target(
                f"Sampling with the copula, over {peer}", of[COPULA].rate / of[peer].rate, limit, at_least=True
            )
    if libraries:
        ratio = min(of[peer].total(rows) for peer in libraries) / of[CHAIN].total(rows)
        yield Target(f"Fit and {rows:,} rows, over the fastest peer library", ratio, 4, at_least=True)
