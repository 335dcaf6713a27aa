-- One row per category or code column and level, with its share of the column's values.
--
-- Levels that the source lacks are not named: they share one row, whose level is null.
with synthetic as (
    select counted.position, known.level, sum(counted.row_count)::bigint as row_count
    from {{ ref('int_levels') }} as counted
    left join {{ source('real_levels') }} as known using (position, level)
    group by counted.position, known.level
),

levels as (
    select
        position,
        level,
        coalesce(real.row_count, 0) as real_rows,
        coalesce(synthetic.row_count, 0) as synthetic_rows
    from {{ source('real_levels') }} as real
    full join synthetic using (position, level)
)

select
    columns.column_name,
    level,
    real_rows,
    synthetic_rows,
    real_rows / nullif(sum(real_rows) over whole_column, 0) as real_share,
    synthetic_rows / nullif(sum(synthetic_rows) over whole_column, 0) as synthetic_share
from levels
inner join {{ source('real_columns') }} as columns using (position)
window whole_column as (partition by position)
order by position, real_rows desc, level
