"""Each generator learns from half of a table, and its rows are judged against the other half."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import synth_assets as sa
from benchmarks.bench import Bench
from benchmarks.generators import read
from benchmarks.peers import CHAIN, COPULA, Job, run_peers, share, write
from benchmarks.results import Results, Target
from benchmarks.scores import COPIES, DETECTION, SITES, Judge

LARGEST_HALF = 12_000
SEEDS = range(3)


def measure(bench: Bench) -> Iterator[Results]:
    judges = [_split(bench, path) for path in bench.tables]
    scores = [{"Training half": judge.floor(), **_ours(judge)} for judge in judges]
    jobs = [
        Job(write(bench, judge.train), judge.table.labels, len(judge.train), sample=str(bench.folder() / "drawn.csv"))
        for judge in judges
    ]
    for peer, _ in run_peers(bench, jobs):
        for judge, job, of in zip(judges, jobs, scores, strict=True):
            of[peer] = judge.scores(read(str(job.sample), job.labels))
    lines: list[dict[str, object]] = []
    targets = []
    for judge, of in zip(judges, scores, strict=True):
        name = judge.table.name
        lines += [{"Table": name, "Generator": generator, **figures} for generator, figures in of.items()]
        if bench.peers:
            halfway = (0.5 + min(of[peer][DETECTION] for peer in bench.peers)) / 2
            targets.append(Target(f"Detection on {name}: half the best peer's lead", of[CHAIN][DETECTION], halfway, ""))
        targets.append(Target(f"Closest site on {name}", of[CHAIN][SITES], 0.6, ""))
        targets.append(Target(f"Copied rows on {name}", of[CHAIN][COPIES], 0.001, ""))
    method = (
        "Detection is the AUC of boosted trees that tell drawn rows from unseen ones. Utility loss is the R² that a "
        "model loses by training on drawn rows. Moran error is the mean over the measures, with 8 neighbours. The "
        "closest record and site are the shares of rows nearer the training half than the other, and copies are "
        "beyond those of the other half. The ideal is 0.5 for detection and the shares, and 0 for the rest. The "
        "chain's are medians of three seeds."
    )
    yield Results("Fidelity and memorisation", method, lines, targets)


def _split(bench: Bench, path: Path) -> Judge:
    table = share(path)
    half = min(len(table.frame) // 2, bench.rows(LARGEST_HALF))
    rows = table.frame.sample(2 * half, random_state=0, ignore_index=True)
    predicted = next((name for name in bench.predicted if name in rows), None)
    return Judge(table, rows[:half], rows[half:], predicted)


def _ours(judge: Judge) -> dict[str, dict[str, float]]:
    chain, copula = (sa.fit(judge.train, method=method, **judge.table.keys) for method in ("chain", "copula"))
    draws = pd.DataFrame([judge.scores(chain.sample(seed=seed, geometry=False)) for seed in SEEDS])
    return {CHAIN: draws.median().to_dict(), COPULA: judge.scores(copula.sample(geometry=False))}
