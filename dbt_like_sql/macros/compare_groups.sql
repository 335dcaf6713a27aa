{# Real against synthetic for each value of `key` and each measure.

   `real` has every group that may be shown, and a null key for the rest. Synthetic rows outside those groups join the
   rest, so the result names no group that the real side withholds. #}
{% macro compare_groups(key, real, blocks, columns) %}
with blocks as (
    select shown.{{ key }} as key, blocks.row_count, blocks.positions, blocks.counts, blocks.totals
    from {{ blocks }} as blocks
    left join (select distinct {{ key }} from {{ real }}) as shown using ({{ key }})
    where blocks.grain = '{{ key }}'
),

sizes as (
    select key, sum(row_count)::bigint as row_count from blocks group by key
),

shifts as (
    select key, position, sum(total) / sum(present) as shift
    from (select key, unnest(positions) as position, unnest(counts) as present, unnest(totals) as total from blocks)
    group by key, position
)

select
    real.* exclude (position, column_name, row_count, mean),
    real.column_name,
    real.row_count as real_rows,
    coalesce(sizes.row_count, 0) as synthetic_rows,
    real.mean as real_mean,
    coalesce(columns.mean, 0) + shifts.shift as synthetic_mean,
    (synthetic_mean - real_mean) / nullif(columns.sd, 0) as gap_in_sd
from {{ real }} as real
left join {{ columns }} as columns on real.position = columns.position
left join sizes on real.{{ key }} is not distinct from sizes.key
left join shifts on real.{{ key }} is not distinct from shifts.key and real.position = shifts.position
where real_rows > 0 or synthetic_rows > 0
order by real.{{ key }}, real.position
{% endmacro %}
