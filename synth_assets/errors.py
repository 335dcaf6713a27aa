"""The errors that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class InputError(ValueError):
    """Bad input or config. The message says what was found, where, and what to do."""


class OpenQuestion(InputError):
    """Input that can be read in two ways. `init` marks the question and carries on as if `meanwhile` were set."""

    def __init__(self, message: str, answer: str = "", meanwhile: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.answer = answer  # a line of config for the user to complete
        self.meanwhile = meanwhile or {}


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to a mistyped one, or nothing if none is near."""
    by_folded = {name.casefold(): name for name in known}
    nearest = get_close_matches(word.casefold(), by_folded, n=1)
    return f' Did you mean "{by_folded[nearest[0]]}"?' if nearest else ""
