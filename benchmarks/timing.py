"""The time that a call takes, and the time and memory that a command takes."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, TemporaryFile
from threading import Event, Thread

import psutil

from benchmarks.bench import Bench

POLL_SECONDS = 0.05
GATE_FAILED = 1


def timed[T](call: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def typical(call: Callable[[], object], repeats: int = 3) -> float:
    return median(timed(call)[0] for _ in range(repeats))


@dataclass(frozen=True)
class Finished:
    seconds: float
    peak_bytes: int  # resident in all of its processes at once; 0 unless it was watched
    status: int
    output: str

    @property
    def gates(self) -> str:
        return "fail" if self.status == GATE_FAILED else "pass"


def execute(*words: object, statuses: tuple[int, ...] = (0,), watch: bool = False, **environment: object) -> Finished:
    """Run a program to its end. Watching its memory takes a little of a core, so it is asked for."""
    arguments = list(map(str, words))
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    sizes, ended = [0], Event()
    with TemporaryFile("w+") as log:
        start = time.perf_counter()
        with subprocess.Popen(arguments, stdout=log, stderr=log, env=variables) as process:
            if watch:
                Thread(target=_watch, args=(psutil.Process(process.pid), sizes, ended), daemon=True).start()
        seconds = time.perf_counter() - start
        ended.set()
        log.seek(0)
        output = log.read()
    if process.returncode not in statuses:
        raise RuntimeError(f"{' '.join(arguments)} exited with {process.returncode}:\n{output}")
    return Finished(seconds, max(sizes), process.returncode, output)


def _watch(process: psutil.Process, sizes: list[int], ended: Event) -> None:
    while not ended.wait(POLL_SECONDS):
        with suppress(psutil.NoSuchProcess):
            sizes.append(sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))


def command(*words: object, watch: bool = False, **environment: object) -> Finished:
    """A synth-assets command. A failed gate is a result, and any other failure an error."""
    return execute(sys.executable, "-m", "synth_assets", *words, statuses=(0, GATE_FAILED), watch=watch, **environment)


def fresh(bench: Bench, *words: object, watch: bool = False, **environment: object) -> Finished:
    """A command that writes an output folder, with nothing to reuse and nothing left behind."""
    with TemporaryDirectory(dir=bench.scratch) as folder:
        home, out = Path(folder, "home"), Path(folder, "out")
        return command(*words, "--out", out, watch=watch, SYNTH_ASSETS_HOME=home, **environment)
