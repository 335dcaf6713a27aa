"""Every feature through the Python interface."""

from collections.abc import Iterator

import synth_assets as sa
from benchmarks.bench import FEWEST_ROWS, Bench, title
from benchmarks.results import Results
from benchmarks.timing import timed
from benchmarks.variants import Variant, further_variants, main_variants


def measure(bench: Bench) -> Iterator[Results]:
    rows = bench.rows(500_000)
    lines = [_time(variant, rows) for variant in [*main_variants(bench, rows), *further_variants(bench)]]
    method = f"`sa.fit` on the file, which is {title(bench.lead)} unless named, then `sample` with its geometry."
    yield Results("Features in Python", method, lines)


def _time(variant: Variant, rows: int) -> dict[str, object]:
    fit_seconds, model = timed(lambda: sa.fit(variant.source, **variant.fitting))
    line = {"Feature": variant.name, "Source rows": model.source_rows, "Fit, s": fit_seconds}
    if few := variant.size(FEWEST_ROWS):
        line[f"First {few:,} rows, s"] = timed(lambda: model.sample(few, **variant.steering))[0]
    seconds, drawn = timed(lambda: model.sample(variant.size(rows), **variant.steering))
    return line | {f"Rows/s at {rows:,}": len(drawn) / seconds}
