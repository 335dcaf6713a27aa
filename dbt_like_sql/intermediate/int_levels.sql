-- One row per category or code column and level that the synthetic rows hold.
--
-- Each label is read once. They go a dozen to a scan, since DuckDB keeps megabytes per histogram and thread.
with histograms as (
    select []::integer[] as positions, []::map(varchar, bigint)[] as levels
{% for dozen in labels | batch(12) %}
    union all
    select
        {{ dozen | map(attribute='position') | list }},
        [{% for label in dozen %}histogram({{ label.sql }})::map(varchar, bigint), {% endfor %}]
    from {{ ref('stg_synthetic') }}
{% endfor %}
),

by_column as (
    select unnest(positions) as position, unnest(levels) as levels
    from histograms
)

select position, unnest(map_keys(levels)) as level, unnest(map_values(levels)) as row_count
from by_column
