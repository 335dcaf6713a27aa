"""What a run tells whoever started it."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from synth_assets.output.workers import Progress

LOG_SECONDS = 5  # between lines of progress, where there is no terminal to redraw


class Withheld(Exception):
    """The run worked, and its result is not to be published."""


class Listener:
    """Ignores everything. The command line's subclass prints."""

    def __init__(self) -> None:
        super().__init__()
        self.errors: list[Exception] = []  # in full, with the real values that they may quote

    def waiting(self) -> None:
        """Another run holds the output folder."""

    def started(self, step: str) -> None: ...

    def finished(self, step: str, result: Any, *, reused: bool) -> None: ...

    def noted(self, notes: tuple[str, ...]) -> None: ...

    def drifted(self, changes: list[str]) -> None: ...

    def withheld(self, reason: str) -> None: ...

    def progress(self, progress: Progress) -> None: ...
