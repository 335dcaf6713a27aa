-- No category or code holds a level that the source lacks.
select column_name, synthetic_rows
from {{ ref('level_summary') }}
where level is null
