"""Values that point to a person or an address, and so are withheld however often they repeat."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from synth_assets.tables.inference import words

EMAILS, NUMBERS = "e-mail addresses", "telephone or account numbers"
# What is personal in any column: a few such values are enough.
CONTACTS = {
    EMAILS: r"[\w.+-]+@[\w-]+\.\w",
    NUMBERS: (
        r"^\+\d[\d ().-]{8,}$|(^|\D)\d{3}\)?[ .-]\d{3}[ .-]\d{4}($|\D)|^\d{3}-\d\d-\d{4}$|^0\d{2,4}[ /]\d[\d ]{5,}$"
        r"|^[A-Z]{2}\d\d( ?[A-Z\d]{4}){3,}|^(\d{4}[ -]){3}\d{4}$"
    ),
}
_PAIR = r"-?\d{1,3}\.\d{3,}[,; ]+-?\d{1,3}\.\d{3,}"
_WAYS = r"st|street|ave|avenue|rd|road|blvd|boulevard|dr|drive|ln|lane|way|ct|court|pl|place|ter|terrace|close|hwy"
# What is personal when most of a column looks so.
PATTERNS = {
    "web or network addresses": r"^(https?://|www\.)|^\d{1,3}(\.\d{1,3}){3}$|^([0-9A-Fa-f]{2}:){5}",
    "coordinates as text": rf"^[^\[\]]*{_PAIR}[^\[\]]*$|\[ *{_PAIR} *\]",  # but not the interval (0.125, 0.375]
    "street addresses": (
        rf"(?i)\S ({_WAYS})\.?( [nsew]{{1,2}})?($|,| (apt|unit|suite|#))|^(\d+,? )?(rue|calle|via|avenida|rua) \S"
        r"|(stra(ß|ss)e|str\.|straat|gatan|gade|katu|weg|vägen)( \d+\w?)?$"
    ),
}
WORDS_OF_A_NAME = re.compile(r"[^\W\d_][^\d_ ]+( [^\W\d_][^\d_ ]*){1,3}")
# Common in many countries, and seldom the name of a place or a thing.
GIVEN_NAMES = words.vocabulary("""
    aaron adam ahmed aisha alan alex alexander ali alice amanda amy ana andrea andrew angela ann anna anne anthony
    antonio barbara ben benjamin betty bob brian carlos carmen carol catherine charles chris christine christopher
    claire daniel dave david deborah diana donald donna edward elena elizabeth emily emma eric eva fatima francesco
    frank gary george giuseppe hannah hans helen henry hiroshi ian ivan jack jacob james jan jane jason jean jeff
    jennifer jessica jim joe john jonathan jorge jose joseph joshua juan julia julie karen kate kenneth kevin kim laura
    linda lisa lucas luis marco margaret maria marie mark marta martin mary matthew melissa michael michelle miguel mike
    mohamed mohammed muhammad nancy nicholas nicole olga oliver olivia omar pablo patricia patrick paul pedro peter
    pierre priya rachel rahul rebecca richard robert ryan sam samuel sandra sara sarah scott sophie stephanie stephen
    steve steven susan thomas tim timothy tom wei william yuki
""")
MANY = 12  # more distinct values than a set of classes usually has


def matching(values: pa.Array, pattern: str) -> float:
    """The share of values in which a pattern is found."""
    return pc.mean(pc.match_substring_regex(values, pattern)).as_py() or 0.0


def personal_pattern(name: str, distinct: pa.Array, common: pa.Array) -> str | None:
    """What kind of personal text a column holds, if any. `common` are the values that pooling would keep."""
    for kind, pattern in CONTACTS.items():
        if matching(common, pattern) > 0 or matching(distinct, pattern) > 0.5:
            return kind
    if words.mentions(name, words.PHONES - {"cell"}) and matching(distinct, r"(\d\D{0,2}){7}") > 0.5:
        return NUMBERS
    found = next((kind for kind, pattern in PATTERNS.items() if matching(distinct, pattern) > 0.5), None)
    if found == "street addresses" and not words.mentions(name, words.STREETS) and len(distinct) <= MANY:
        return None  # classes such as "Local road"
    subject = [word for word in words.words(name) if word not in ("name", "line")][-1:]
    if found is None and not words.STREETS.isdisjoint(subject) and len(distinct) > MANY:
        return "street addresses"
    return None if found == "street addresses" and words.words(name)[-1] in words.CLASSES else found


def holds_names(name: str, distinct: pa.Array) -> bool:
    """Whether the values are names of people, firms or sites."""
    hints = words.words(name)
    subject = next((word for word in reversed(hints) if word not in ("name", "names")), "")
    if subject in words.CLASSES:
        return False
    values = distinct.to_pylist()
    first_words = [re.sub(r"^.*, |[ _.].*$", "", value).lower() for value in values]
    given = sum(word in GIVEN_NAMES for word in first_words)
    if given >= max(len(distinct) / 4, min(len(distinct), 2)):
        return True
    is_proper = sum(map(_is_proper_name, values)) >= 0.8 * len(values)
    is_of_people, is_called_name = subject in words.PEOPLE, "name" in hints or "name" in subject
    if is_of_people and is_called_name:
        return matching(distinct, r"\pL\pL") >= 0.8 and len(distinct) > 2
    if is_of_people or is_called_name:
        return is_proper or len(distinct) > MANY
    return is_proper and len(distinct) > 2 * MANY


def _is_proper_name(value: str) -> bool:
    """Two to four words, of which the first and last have capitals: Ada Lovelace, Vincent van Gogh."""
    return bool(WORDS_OF_A_NAME.fullmatch(value)) and value[0].isupper() and value.split()[-1][0].isupper()


def is_house_number(name: str, names: list[str]) -> bool:
    """By its name, and those of the columns beside it."""
    hints = set(words.words(name))
    if hints & {"hnr", "hausnummer", "huisnummer", "houseno"}:
        return True
    beside_street = hints <= words.NUMBERINGS and any(words.mentions(other, words.STREETS) for other in names)
    is_of_house = bool(hints & (words.STREETS | {"house", "civic", "door"}))
    return words.words(name)[-1] in words.NUMBERINGS and (is_of_house or beside_street)
