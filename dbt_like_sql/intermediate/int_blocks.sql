-- One row per class, and one per tile and grid cell, with sums that add up to every coarser summary.
--
-- Each grain, 'class' and 'cell', holds every synthetic row once. This is the only scan of the measures.
-- They are centred on the real means, which keeps sums of squares exact.
with centred as (
    select
{% for measure in measures %}
        {{ measure.number }} - ({{ measure.centre }})::double as m{{ measure.position }},
{% endfor %}
        _tile as tile,
        _class as class,
        _cell as cell
    from {{ ref('stg_synthetic') }}
)

select
    case when grouping(class) = 0 then 'class' else 'cell' end as grain,
    class,
    tile,
    cell,
    count(*) as row_count,
    [{{ measures | map(attribute='position') | join(', ') }}]::integer[] as positions,
    [{% for m in measures %}count(m{{ m.position }}), {% endfor %}]::bigint[] as counts,
    [{% for m in measures %}sum(m{{ m.position }}), {% endfor %}]::double[] as totals,
    [{% for m in measures %}sum(m{{ m.position }} * m{{ m.position }}), {% endfor %}]::double[] as squares,
    [{% for a, b in pairs %}sum(m{{ a }} * m{{ b }}), {% endfor %}]::double[] as products
from centred
group by grouping sets ((class), (tile, cell))
