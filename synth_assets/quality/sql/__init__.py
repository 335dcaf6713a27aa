"""The runner of the SQL models in dbt_like_sql/.

DuckDB gets every synthetic row and no real one: the real side reaches it as protected aggregates. So no model,
whoever wrote it, can publish a real row.
"""

from synth_assets.quality.sql.project import Project, Query, load_models
from synth_assets.quality.sql.runner import Outcome, Result, summarise

__all__ = ["Outcome", "Project", "Query", "Result", "load_models", "summarise"]
