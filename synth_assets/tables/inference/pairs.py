"""Columns that are named as a pair of coordinates."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

from synth_assets.tables.inference import words

DEGREES = {"x": words.vocabulary("lon long lng longi"), "y": words.vocabulary("lat lati")}
IN_FULL = {"x": "longitude", "y": "latitude"}
PLANAR = {"x": words.vocabulary("x east easting eastings"), "y": words.vocabulary("y north northing northings")}
SPELLED_ALIKE = words.vocabulary("altitude attitude aptitude platitude gratitude longitudinal latitudinal")
GLUED = re.compile(
    r"(.*?)(longitude|latitude)(.*)|(x|y)(coord\w*|pos)|(coord|utm|point)(x|y)|(.{2,})(lat|lon|lng|long)"
)
PLACES = words.vocabulary(
    "coord coords coordinate coordinates easting eastings utm point proj centroid geo map plane sp wgs location"
)
DIFFERENCES = words.vocabulary("accuracy change delta diff err error offset precision sd std uncertainty")
ORIGINS = words.vocabulary("pickup pu pick start origin orig from o src source home dep departure begin")
DESTINATIONS = words.vocabulary("dropoff do drop end dest destination to d dst work arr arrival stop finish")


@dataclass(frozen=True)
class Pair:
    x: str
    y: str
    in_degrees: bool = False  # named as longitude and latitude
    is_bare: bool = False  # named x and y, as any two variables might be

    @property
    def is_destination(self) -> bool:
        return words.mentions(self.x, DESTINATIONS)


def find_pairs(names: list[str]) -> list[Pair]:
    """Likeliest first: degrees before planar units, and an origin before a destination."""
    axes: dict[tuple[bool, tuple[str, ...]], dict[str, str]] = {}
    for name in names:
        if not words.mentions(name, DIFFERENCES) and (found := _axis(name)):
            axis, in_degrees, rest = found
            axes.setdefault((in_degrees, rest), {}).setdefault(axis, name)
    pairs = []
    for (in_degrees, rest), named in axes.items():
        if len(named) == 2:
            is_named = in_degrees or words.mentions(named["x"], PLACES) or not PLACES.isdisjoint(rest)
            # speed_x, and the price_x and price_y of a join, are no place.
            if is_named or all(word.isdigit() or word in ORIGINS | DESTINATIONS for word in rest):
                pairs.append(Pair(named["x"], named["y"], in_degrees, is_bare=not is_named))
    # One longitude and one latitude are a pair, even if the rest of their names differs.
    lone = [named for (in_degrees, _), named in axes.items() if in_degrees and len(named) == 1]
    if len(lone) == 2 and len(both := lone[0] | lone[1]) == 2:
        pairs.append(Pair(both["x"], both["y"], in_degrees=True, is_bare=True))
    return sorted(pairs, key=lambda p: (p.is_destination, not p.in_degrees, not words.mentions(p.x, ORIGINS)))


def _axis(name: str) -> tuple[str, bool, tuple[str, ...]] | None:
    """Which axis a name stands for, whether in degrees, and the rest of the name."""
    parts: list[str] = []
    for word in words.words(name):
        glued = GLUED.fullmatch(word)
        parts += filter(None, glued.groups()) if glued and word not in ("flat", "along", "colon") else [word]
    for in_degrees in (True, False):
        for place, word in enumerate(parts):
            for axis in "xy":
                if _is_degrees(word, axis) if in_degrees else word in PLANAR[axis]:
                    return axis, in_degrees, (*parts[:place], *parts[place + 1 :], *re.findall(r"\d+", name))
    return None


def _is_degrees(word: str, axis: str) -> bool:
    if word in DEGREES[axis] or word in SPELLED_ALIKE or len(word) < 6 or word[0] != "l":
        return word in DEGREES[axis]
    likeness = {other: SequenceMatcher(None, word, full).ratio() for other, full in IN_FULL.items()}
    return likeness[axis] == max(likeness.values()) >= 0.8
