"""The report: one offline page. It is published, so real rows appear in it only as groups of `min_group` units."""

from synth_assets.quality.report.page import write_report
from synth_assets.quality.report.pictures import map_png

__all__ = ["map_png", "write_report"]
