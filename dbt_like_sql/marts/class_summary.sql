-- One row per class and measure, with the class's rows and means. A null class is all rows outside the others.
{% from 'macros/compare_groups.sql' import compare_groups %}
{{ compare_groups('class', source('real_classes'), ref('int_blocks'), source('real_columns')) }}
