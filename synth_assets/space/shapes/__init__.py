"""Polygons and lines: measuring real ones, and drawing new ones from such measures."""
