"""The Dagster definitions. No other part of the package imports Dagster."""
