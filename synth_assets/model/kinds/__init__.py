"""Features that are more than a point: shapes, trips, and sites with many rows."""
