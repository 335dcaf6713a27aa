-- One row per category or code column and level that the synthetic rows hold.
--
-- This is the only scan of the labels.
with histograms as (
    select
        [{{ labels | map(attribute='position') | join(', ') }}]::integer[] as positions,
        [
{% for label in labels %}
            histogram({{ label.sql }})::map(varchar, bigint),
{% endfor %}
        ]::map(varchar, bigint)[] as levels
    from {{ ref('stg_synthetic') }}
),

by_column as (
    select unnest(positions) as position, unnest(levels) as levels
    from histograms
)

select distinct position, unnest(map_keys(levels)) as level, unnest(map_values(levels)) as row_count
from by_column
