"""A plot as plain data, which one template turns into SVG, and the scales and colours that all plots share."""

from dataclasses import dataclass, field

import numpy as np

SEQUENTIAL = ("#f6d55c", "#8cc269", "#2f9e8f", "#33638d", "#3f1d63")
DIVERGING = ("#24527f", "#8fb6d6", "#f7f7f5", "#eba583", "#a5281e")


@dataclass(frozen=True)
class Mark:
    path: str
    style: str  # a class of the style sheet
    colour: str | None = None
    size: float | None = None


@dataclass(frozen=True)
class Text:
    x: float
    y: float
    text: str
    anchor: str = "middle"


@dataclass(frozen=True)
class Plot:
    width: int
    height: int
    marks: list[Mark] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)


def ramp(stops: tuple[str, ...], count: int) -> list[str]:
    """`count` colours from the first stop to the last."""
    channels = np.array([list(bytes.fromhex(stop[1:])) for stop in stops]).T
    places = np.linspace(0, len(stops) - 1, count)
    mixed = np.array([np.interp(places, range(len(stops)), channel) for channel in channels]).T
    return ["#" + colour.tobytes().hex() for colour in mixed.round().astype(np.uint8)]


COLOURS = ramp(SEQUENTIAL, 9)  # of maps
CUTS = np.arange(1, len(COLOURS)) / len(COLOURS)  # quantiles, so that each colour takes an equal share of the dots


def scaled(values: np.ndarray, low: float, high: float, start: float, end: float) -> np.ndarray:
    return start + (values - low) / (high - low or 1.0) * (end - start)


def line(x: np.ndarray, y: np.ndarray) -> str:
    return "M" + " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(x.tolist(), y.tolist(), strict=True)) if len(x) else ""


def dots(points: np.ndarray) -> str:
    """Lines of no length, which a round cap draws as dots. Whole pixels keep them short, and inexact."""
    return "".join(f"M{x} {y}h0" for x, y in points.round().astype(int).tolist())
