-- One row per synthetic row: its own columns, then _tile, _x, _y, _class and _cell.
select
    *,
    {{ class_column.sql if class_column else 'null' }}::varchar as _class,
{% if grid %}
    {% set column = 'floor(_x / %r::double + %r) - (%d)' % (grid.step, grid.slack, grid.west) %}
    {% set row = 'floor(_y / %r::double + %r) - (%d)' % (grid.step, grid.slack, grid.south) %}
    case
        when {{ column }} between 0 and {{ grid.east - grid.west }}
            and {{ row }} between 0 and {{ grid.north - grid.south }}
        then ({{ row }}) * {{ grid.columns }} + {{ column }}
    end::integer as _cell
{% else %}
    null::integer as _cell
{% endif %}
from {{ source('synthetic') }}
