"""Numbers as people write them: decimal commas, thousands separators, currency signs, brackets for a minus."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MAX_DECIMALS = 12  # values with more are taken to use all of a float
MARKS = (".", ",")
SIGNS = (("[−–]", "-"), (r"^\+|\s*[$€£¥₹%°]\s*", ""), (r"^\((.*)\)$|^([^-]+)-$", r"-\1\2"))
_GROUPS = "[ '’]"


def read_plain(text: pa.Array) -> pa.Array | None:
    """Integers or floats if every value is written as a program would write it; else None."""
    for stored in (pa.int64(), pa.uint64(), pa.float64()):
        try:
            text[:100].cast(stored)  # a failing cast reads on to the end
            numbers = text.cast(stored)
        except pa.ArrowInvalid:
            continue
        is_hexadecimal = pa.types.is_integer(stored) and pc.any(pc.match_substring(pc.ascii_lower(text), "x")).as_py()
        return None if is_hexadecimal else numbers
    return None


def respell(text: pa.Array, mark: str) -> pa.Array:
    """Each number as a program would write it, given its decimal mark; null where a value is no number."""
    point, other = (r"\.", ",") if mark == "." else (",", r"\.")
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.utf8_normalize(text, "NFKC")  # full-width digits, and spaces of every width
    for pattern, replacement in SIGNS:
        text = pc.replace_substring_regex(text, pattern, replacement)
    grouped = rf"[1-9]\d{{0,2}}(({other}\d\d)*({other}\d{{3}})+|({_GROUPS}\d{{3}})+)"
    number = rf"(?i)^-?((({grouped}|\d+)({point}\d*)?|{point}\d+)(e[-+]?\d+)?|inf|infinity)$"
    text = pc.if_else(pc.match_substring_regex(text, number), text, None)
    return pc.replace_substring(pc.replace_substring_regex(text, f"{other}|{_GROUPS}", ""), ",", ".")


def could_be_grouped(text: pa.Array) -> bool:
    """Whether every point in plain numbers could as well mark thousands, as in 1.234."""
    pattern = r"^-?(\d+|[1-9]\d{0,2}\.\d{3})$"
    return all(pc.all(pc.match_substring_regex(part, pattern), min_count=0).as_py() for part in (text[:100], text))


def decimals_of(values: np.ndarray) -> int | None:
    """The fewest decimals that write every value, give or take the noise of arithmetic such as 0.1 + 0.2."""
    values = values[np.isfinite(values)]
    noise = 2 * np.finfo(float).eps
    for decimals in range(MAX_DECIMALS + 1):
        if all((np.abs(part.round(decimals) - part) <= noise * np.abs(part)).all() for part in (values[:50], values)):
            digits = np.abs(values).max(initial=0) * 10.0**decimals
            return decimals if decimals == 0 or digits < 1e14 else None  # past 14 digits, any float passes
    return None
