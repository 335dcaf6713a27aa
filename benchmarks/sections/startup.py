"""What a user waits for before any work is done."""

import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.bench import Bench
from benchmarks.results import Results, Target
from benchmarks.timing import command, execute, fresh

DEMO = Path(__file__).parents[2] / "configs" / "ames.yaml"
IMPORTS = "import dagster, geopandas, duckdb"
HEAVY = {"dagster", "scipy", "numba"}
BAD_INPUT = 2


def measure(bench: Bench) -> Iterator[Results]:
    (mistyped := bench.folder() / "mistyped.yaml").write_text("sorce: table.csv")
    cache = bench.folder()
    first = fresh(bench, "run", DEMO, NUMBA_CACHE_DIR=cache).seconds
    demo = median(fresh(bench, "run", DEMO, NUMBA_CACHE_DIR=cache).seconds for _ in range(3))
    imports = median(execute(sys.executable, "-c", IMPORTS).seconds for _ in range(3))
    seconds = {
        f'`python -c "{IMPORTS}"`': imports,
        "The bundled demo": demo,
        "The demo's first run, which compiles the kernels": first,
        "`init`": command("init", bench.lead).seconds,
    }
    targets = [Target("The bundled demo, over the imports", demo / imports, 5)]
    for what, words, status in (("`--help`", ["--help"], 0), ("A config error", ["run", mistyped], BAD_INPUT)):
        finished = execute(sys.executable, "-X", "importtime", "-m", "synth_assets", *words, statuses=(status,))
        imported = {line.rpartition("|")[2].strip() for line in finished.output.splitlines()}
        seconds[what] = finished.seconds
        targets.append(Target(f"{what}: imports of dagster, scipy and numba", len(imported & HEAVY), 0, unit=""))
    lines: list[dict[str, object]] = [{"Command": what, "Seconds": each} for what, each in seconds.items()]
    yield Results("Start-up", "The first two are medians of three. The demo reuses no fit.", lines, targets)
