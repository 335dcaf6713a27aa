-- One row per pair of measures, or per strongly related pair of a wide table, with Pearson's correlation.
--
-- A missing value counts as its column's real mean, on both sides.
with products as (
    select generate_subscripts(products, 1) as pair, unnest(products) as product
    from {{ ref('int_blocks') }}
    where grain = 'class'
),

pairs as (
    select pair, coalesce(sum(product), 0) as product from products group by pair
),

moments as (
    select
        position,
        column_name,
        synthetic_rows,
        (1 - synthetic_missing_share) * (synthetic_mean - real_mean) as shift,
        (1 - synthetic_missing_share) * (pow(synthetic_sd, 2) + pow(synthetic_mean - real_mean, 2)) as mean_square
    from {{ ref('column_summary') }}
)

select
    a.column_name as column_a,
    b.column_name as column_b,
    real.correlation as real_correlation,
    (pairs.product / a.synthetic_rows - a.shift * b.shift) / nullif(
        sqrt(greatest(a.mean_square - pow(a.shift, 2), 0) * greatest(b.mean_square - pow(b.shift, 2), 0)), 0
    ) as synthetic_correlation,
    synthetic_correlation - real_correlation as gap
from {{ source('real_pairs') }} as real
left join pairs using (pair)
inner join moments as a on real.position_a = a.position
inner join moments as b on real.position_b = b.position
order by a.position, b.position
