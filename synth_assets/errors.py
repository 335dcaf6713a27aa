"""The one error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input or config. The message says what was found, where, and what to do."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to a mistyped one, or nothing if none is near."""
    by_folded = {name.casefold(): name for name in known}
    nearest = get_close_matches(word.casefold(), by_folded, n=1)
    return f' Did you mean "{by_folded[nearest[0]]}"?' if nearest else ""
