-- One row per tile and measure: the tile's rows and mean, beside the real mean of the ground that it covers.
--
-- Real rows have no tile, so the real mean is that of the grid cells under the tile, weighted by its rows in each.
with blocks as (
    select * from {{ ref('int_blocks') }} where grain = 'cell'
),

sizes as (
    select tile, sum(row_count)::bigint as row_count from blocks group by tile
),

parts as (
    select tile, cell, unnest(positions) as position, unnest(counts) as present, unnest(totals) as total
    from blocks
),

means as (
    select
        parts.tile,
        parts.position,
        sum(parts.total) / sum(parts.present) as shift,
        weighted_avg(coalesce(own.mean, rest.mean), parts.present) as real_mean
    from parts
    left join {{ source('real_cells') }} as own on parts.cell = own.cell and parts.position = own.position
    left join {{ source('real_cells') }} as rest on rest.cell is null and parts.position = rest.position
    group by parts.tile, parts.position
)

select
    tiles.tile,
    columns.column_name,
    coalesce(sizes.row_count, 0) as synthetic_rows,
    nullif(means.real_mean, 'nan') as real_mean,
    coalesce(columns.mean, 0) + means.shift as synthetic_mean,
    (synthetic_mean - nullif(means.real_mean, 'nan')) / nullif(columns.sd, 0) as gap_in_sd
from {{ source('tiles') }} as tiles
left join sizes on tiles.tile = sizes.tile
left join means on tiles.tile = means.tile
left join {{ source('real_columns') }} as columns on means.position = columns.position
order by tiles.tile, means.position
