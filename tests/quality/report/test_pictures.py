import base64
import io

import numpy as np
import pytest
from PIL import Image

from synth_assets.quality.report import map_png
from synth_assets.quality.report.frame import charted, fit_frame
from synth_assets.quality.report.pictures import matrix_uri
from synth_assets.space.ground import fit_ground


def drawn(png):
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB")).astype(int)


def test_a_matrix_is_red_where_positive_blue_where_negative_and_grey_where_unknown():
    pixels = drawn(base64.b64decode(matrix_uri(np.array([[1, -5], [np.nan, 0]]), 1).partition(",")[2]))
    redness = pixels[..., 0] - pixels[..., 2]
    assert redness[0, 0] > 80 > -80 > redness[0, 1]
    assert pixels[1, 0].max() < 230 < pixels[1, 1].min()


def test_a_map_has_north_up_and_no_cut_at_the_antimeridian():
    x, y = np.array([179.0, -179.0, np.nan]), np.array([-20.0, -18.0, 0])
    rows, columns = np.nonzero(drawn(map_png(x, y, np.ones(3), crs="EPSG:4326")).sum(axis=2) < 765)
    assert np.corrcoef(rows, columns)[0, 1] < -0.99  # from the lower left to the upper right


def test_the_scale_bar_has_the_length_that_it_says():
    x, y = np.array([10.0, 12.0]), np.array([60.0, 60.0])  # 111.6 km apart on WGS 84
    ground = fit_ground(x, y, "EPSG:4326")
    frame = fit_frame(ground, points := charted(ground, x, y))
    plot = frame.plot([])
    bar, kilometres = float(plot.marks[0].path.partition("h")[2]), float(plot.texts[0].text.removesuffix(" km"))
    assert np.ptp(frame.pixels(points)[:, 0]) / bar * kilometres == pytest.approx(111.6, rel=0.02)  # whole pixels
