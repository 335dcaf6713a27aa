-- One row per grid cell and measure, with the cell's edges, rows and means. A null cell is all rows outside the others.
{% from 'macros/compare_groups.sql' import compare_groups %}
{{ compare_groups('cell', source('real_cells'), ref('int_blocks'), source('real_columns')) }}
