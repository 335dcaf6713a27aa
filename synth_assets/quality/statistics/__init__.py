"""One statistic per module, on plain arrays. Nothing here knows of tables, tolerances or verdicts."""
