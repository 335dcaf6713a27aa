import html

import numpy as np
from markdown_it import MarkdownIt

from synth_assets import InputError
from synth_assets.model.copulas.dependence import Matrix
from synth_assets.pipeline.dataset import load_dataset
from synth_assets.pipeline.metadata import as_markdown, from_summary
from synth_assets.pipeline.resource import public_message
from tests.parcels import write_config


def test_a_name_stays_text_in_a_description():
    name = r"![x](x.png) <b>*Year_Built*</b> \[a]"
    assert MarkdownIt().renderInline(as_markdown(name)) == html.escape(name)


def test_a_matrix_becomes_a_table_with_nulls_for_nan():
    matrix = Matrix(("a", "b"), np.array([[1, 0.123], [np.nan, 1]]))
    records = from_summary({"observed": matrix})["observed"].records
    assert [record.data for record in records] == [{"": "a", "a": 1, "b": 0.12}, {"": "b", "a": None, "b": 1}]


def test_an_error_keeps_what_the_config_says_and_loses_what_a_cell_does(tmp_path):
    dataset = load_dataset(write_config(tmp_path, class_column="knid"))
    assert public_message(InputError('No column "knid".'), dataset) == 'No column "knid".'
    assert 'holds "…", not a number' in public_message(
        InputError('area: row 1 holds "a "b" c", not a number.'), dataset
    )
    assert "Smith" not in public_message(KeyError("Smith"), dataset)
