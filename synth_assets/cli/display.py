"""What a command prints while it works. Results go to standard output, and progress to standard error."""

import re
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from synth_assets.pipeline.listener import LOG_SECONDS, Listener

if TYPE_CHECKING:
    from synth_assets.output.workers import Progress
    from synth_assets.quality.verdict import Verdict
    from synth_assets.tables.schema import Table

DOING = {
    "real_table": "Reading the source",
    "tiles": "Drawing rows",
    "fidelity": "Measuring the gates",
    "summaries": "Running the SQL models",
    "report": "Writing the report",
    "published": "Publishing",
}


def printable(text: str) -> str:
    """`text` without the control characters by which a column's name could command the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


class Terminal(Listener, ExitStack):
    def __init__(self, out: Path) -> None:
        from rich import progress
        from rich.console import Console

        super().__init__()
        self.out = out
        self._console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
        self._bar = progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}"),
            progress.BarColumn(),
            progress.TimeRemainingColumn(),
            # One console, where both streams are the terminal, lets lines be printed above the bar.
            console=self._console if sys.stdout.isatty() else Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            disable=not sys.stderr.isatty(),
        )
        self._task = self._bar.add_task("Starting", total=None)
        self._last_line = time.monotonic()
        self._latest: Progress | None = None

    def __enter__(self) -> Self:
        self.enter_context(self._bar)
        return self

    def say(self, text: str = "", style: str | None = None) -> None:
        self._console.print(printable(text), style=style)

    def waiting(self) -> None:
        self.say(f"Waiting for another run on {self.out}")

    def started(self, step: str) -> None:
        self._last_line = time.monotonic()
        self._bar.remove_task(self._task)
        self._task = self._bar.add_task(DOING.get(step, f"Fitting: {step.replace('_', ' ')}"), total=None)

    def progress(self, progress: Progress) -> None:
        self._latest = progress
        self._bar.update(self._task, description=str(progress), completed=progress.rows, total=progress.total)
        if self._bar.disable and time.monotonic() - self._last_line > LOG_SECONDS and progress.rows < progress.total:
            print(progress, file=sys.stderr)
            self._last_line = time.monotonic()

    def finished(self, step: str, result: Any, *, reused: bool) -> None:
        if step == "real_table":
            self._roles(result)
        elif step == "model":
            self.noted(result.notes)
            self.say("The model is up to date." if reused else "Fitted the model.")
        elif step == "tiles":
            drawn = self._latest
            self.say(
                f"Drew {drawn.total:,} rows at {drawn.rate:,.0f} rows/s." if drawn else "The tiles are up to date."
            )
        elif step == "report":
            self._gates(result)
        elif step == "published":
            self.say(f"Published {result:,} rows to {self.out / 'synthetic'}", "bold green")
            self.say(f"The report is {self.out / 'report.html'}")

    def drifted(self, changes: list[str]) -> None:
        self.say("The source differs from the one that was last published:", "yellow")
        for change in changes:
            self.say(f"  {change}")

    def withheld(self, reason: str) -> None:
        self.say(reason, "bold red")

    def _roles(self, table: Table) -> None:
        columns = table.schema.columns
        self.say(f"Read {table.source_rows:,} rows.")
        width = max(len(column.name) for column in columns)
        for column in columns:
            role = f"{column.role}, withheld" if column.is_withheld else column.role
            self.say(f"  {column.name:{width}}  {role:14}  {column.reason}")
        self.noted(table.notes)

    def noted(self, notes: tuple[str, ...]) -> None:
        for note in notes:
            self.say(f"Note: {note}")

    def _gates(self, verdict: Verdict) -> None:
        self.say(f"Gates, over {verdict.synthetic_rows:,} rows and a sample of {verdict.sample_rows:,}:")
        for name, gate in verdict.gates.items():
            word, style = (
                ("passed", "green") if gate.passed else ("FAILED", "red") if gate.blocking else ("warned", "yellow")
            )
            self.say(f"  {word}  {name:12} {gate.value:8.3g}  limit {gate.threshold:.3g}", style)
            if not gate.passed:
                self.say(f"          {gate.detail}")
        self.noted(verdict.notes)
