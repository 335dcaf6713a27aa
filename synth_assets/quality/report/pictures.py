"""What is drawn in pixels: correlation matrices, whose cells are too many for SVG, and the map that Dagster shows."""

import base64
import io

import numpy as np
from PIL import Image, ImageDraw

from synth_assets.quality.report.frame import WIDTH, charted, fit_frame
from synth_assets.quality.report.plot import COLOURS, CUTS, DIVERGING, ramp
from synth_assets.space.ground import fit_ground

SHADES = 41
UNKNOWN = "#d5d8dc"
BLUR = 8  # pixels over which a map's weights are added up to colour its dots


def matrix_uri(matrix: np.ndarray, limit: float) -> str:
    """One pixel per cell, from blue at −limit to red at +limit; grey for NaN."""
    shades = np.nan_to_num(np.rint((matrix.clip(-limit, limit) / limit + 1) / 2 * (SHADES - 1)), nan=SHADES)
    image = Image.fromarray(shades.astype(np.uint8))
    image.putpalette(bytes.fromhex("".join([*ramp(DIVERGING, SHADES), UNKNOWN]).replace("#", "")))
    return "data:image/png;base64," + base64.b64encode(_png(image)).decode()


def map_png(x: np.ndarray, y: np.ndarray, weight: np.ndarray | None = None, *, crs: str | None = None) -> bytes:
    """A dot for each point, darker where there is more weight. It hides nothing: give it cells, not real rows."""
    located = np.isfinite(x) & np.isfinite(y)
    ground = fit_ground(x, y, crs)
    points = charted(ground, x[located], y[located])
    frame = fit_frame(ground, points if len(points) else np.zeros((1, 2)))
    image = Image.new("RGB", (WIDTH, frame.height), "white")
    if len(points):
        pixels: np.ndarray = frame.pixels(points).astype(np.int64)
        squares = pixels[:, 0] // BLUR + pixels[:, 1] // BLUR * WIDTH
        mass = np.bincount(squares, None if weight is None else weight[located])[squares]
        shades = np.quantile(mass, CUTS).searchsorted(mass)
        radius, canvas = float(np.clip(60 / np.sqrt(len(points)), 1.5, 6)), ImageDraw.Draw(image)
        for shade, column, row in np.unique(np.column_stack([shades, pixels]), axis=0).tolist():
            canvas.circle((column, row), radius, COLOURS[shade])
    return _png(image)


def _png(image: Image.Image) -> bytes:
    image.save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()
