"""Users' own models."""

import pytest

from synth_assets.config import Config, make_config
from synth_assets.errors import InputError
from synth_assets.quality.sql import load_models


def test_bundled_models_come_after_their_refs_and_say_what_they_are():
    project = load_models(Config())
    names = [model.name for model in project.models]
    assert all(names.index(ref) < names.index(model.name) for model in project.models for ref in model.refs)
    assert all(model.description.startswith("One row per") for model in project.models)


def test_a_file_adds_a_model_or_a_test(summaries, homes):
    real, synthetic = homes(), homes(1)
    models = {
        "staging/large.sql": "select * from {{ ref('stg_synthetic') }} where area > 120; -- m²",
        "large_homes.sql": "-- Large homes.\nselect count(*) as homes from {{ ref('large') }}",
        "marts/wide.sql": "pivot (select kind, area from {{ ref('large') }}) on kind using count(area)",
        "marts/by_kind.sql": "select level, mean from {{ real_by('kind') }} where column_name = 'area'",
        "tests/few.sql": "select * from {{ ref('large') }}; -- every one fails",
    }
    outcome, tables = summaries(real, synthetic, models=models)
    large = (synthetic["area"] > 120).sum()
    assert outcome.models["large_homes"].preview == [{"homes": large}]
    assert tables["wide"].sum().sum() == outcome.tests["few"] == large
    means = tables["by_kind"].dropna().set_index("level")["mean"].to_dict()
    assert means == pytest.approx(real.groupby("kind")["area"].mean().to_dict(), abs=0.2)  # rounded to 0.2
    assert not {"large", "stg_synthetic", "int_blocks"} & set(tables)


def test_the_version_follows_the_files(tmp_path):
    config, versions = make_config({"sql": tmp_path}), set()
    for text in ("select 1", "select 2", "select 1"):
        (tmp_path / "one.sql").write_text(text)
        versions.add(load_models(config).version)
    assert len(versions) == 2


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ({"a.sql": "from {{ ref('colum_summary') }}"}, 'Did you mean "column_summary"'),
        ({"a.sql": "from {{ source('real') }}"}, "real_by"),
        ({"a.sql": "from {{ ref('b') }}", "b.sql": "from {{ ref('a') }}"}, "circle"),
        ({"a.sql": "select 1", "marts/a.sql": "select 1"}, "same name"),
        ({"My Model.sql": "select 1"}, "small letters"),
        ({"a.sql": "select\n{{ ref('x' }}"}, "a.sql, line 2"),
        ({"a.sql": "from {{ ref(name) }}"}, "one name in quotes"),
        ({"a.sql": "select {{ nothing }}"}, "a.sql: 'nothing' is undefined"),
        ({"a.sql": "select 1; drop table int_blocks"}, "one SELECT"),
        ({"a.sql": "select nowhere from {{ ref('stg_synthetic') }}"}, "a.sql: Binder Error"),
        ({"a.sql": "from {{ real_by('area') }}"}, "category or code"),
        ({"tests/a.sql": "select 1"}, "refs no model"),
    ],
)
def test_a_bad_file_is_refused_by_name(summaries, homes, models, message):
    with pytest.raises(InputError, match=message):
        summaries(homes(), homes(1), models=models)
