"""Judging a synthetic table against the real one: gates, outliers, SQL summaries and the report."""
