-- The tile, class and cell summaries each account for every row that the Parquet files declare.
with counted as (
    select distinct 'tile' as summary, tile as key, synthetic_rows from {{ ref('tile_summary') }}
    union all
    select distinct 'class', class, synthetic_rows from {{ ref('class_summary') }}
    union all
    select distinct 'cell', cell::varchar, synthetic_rows from {{ ref('cell_summary') }}
)

select summary, sum(synthetic_rows) as synthetic_rows
from counted
group by summary
having sum(synthetic_rows) <> (select sum(row_count) from {{ source('tiles') }})
