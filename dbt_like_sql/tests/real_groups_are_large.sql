-- No class or cell shows a real count or mean that rests on fewer than min_group rows.
with groups as (
    select real_rows, real_mean from {{ ref('cell_summary') }}
    union all
    select real_rows, real_mean from {{ ref('class_summary') }}
)

select real_rows
from groups
where real_rows < {{ min_group }} and (real_rows > 0 or real_mean is not null)
