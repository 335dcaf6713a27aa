-- A column that the source fills is not left missing.
--
-- A real share of 0 may stand for a few gaps, too few to publish, so as many are allowed.
select column_name, synthetic_missing_share
from {{ ref('column_summary') }}
where real_missing_share = 0 and synthetic_missing_share > 2 * {{ min_group }} / real_rows
