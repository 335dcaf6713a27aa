-- One row per measure, category or code: how often it is missing and, for a measure, its mean and spread.
with blocks as (
    select * from {{ ref('int_blocks') }} where grain = 'class'
),

measures as (
    select unnest(positions) as position, unnest(counts) as present, unnest(totals) as total, unnest(squares) as square
    from blocks
),

synthetic as (
    select
        position,
        sum(present) as present,
        sum(total) / sum(present) as shift,
        sum(square) / sum(present) as mean_square
    from measures
    group by position
    union all by name
    select position, sum(row_count) as present
    from {{ ref('int_levels') }}
    group by position
),

size as (
    select coalesce(sum(row_count), 0)::bigint as row_count from blocks
)

select
    real.position,
    real.column_name,
    real.role,
    real.unit,
    real.row_count as real_rows,
    size.row_count as synthetic_rows,
    real.missing_share as real_missing_share,
    1 - coalesce(synthetic.present, 0) / nullif(size.row_count, 0) as synthetic_missing_share,
    real.mean as real_mean,
    coalesce(real.mean, 0) + synthetic.shift as synthetic_mean,
    real.sd as real_sd,
    sqrt(abs(synthetic.mean_square - pow(synthetic.shift, 2))) as synthetic_sd,
    (synthetic_mean - real_mean) / nullif(real_sd, 0) as gap_in_sd
from {{ source('real_columns') }} as real
cross join size
left join synthetic using (position)
order by real.position
