"""Nothing in summaries.duckdb rests on a few real rows, whoever wrote the model."""

import numpy as np
import pandas as pd
import pytest

from synth_assets.errors import InputError
from synth_assets.quality.sql.project import SOURCES

EVERY_SOURCE = {f"copy_{name}.sql": f"from {{{{ source('{name}') }}}}" for name in SOURCES}


def test_planted_secrets_reach_no_table_even_if_every_source_is_copied(summaries, homes, tmp_path):
    real = homes().assign(owner=[f"Owner {n}" for n in range(600)])
    real.loc[0, ["lon", "lat", "kind", "price", "owner"]] = [77.77, 7.77, "lighthouse", 987654321.0, "Zebulon Quirk"]
    _, tables = summaries(real, homes(1).assign(owner="withheld"), models=EVERY_SOURCE)
    everything = pd.concat(tables.values())
    numbers = everything.select_dtypes("number").astype(float)
    assert numbers.abs().max().max() < 10_000  # a mean or sd that held the extreme would be millions
    assert numbers["east"].max() < 11
    text = everything.to_csv() + (tmp_path / "summaries.duckdb").read_bytes().decode("latin-1")
    assert not [secret for secret in ("lighthouse", "Zebulon", "Owner 1", str(tmp_path)) if secret in text]


def test_a_small_group_cannot_be_had_by_subtraction(summaries, homes):
    real = homes()
    real.loc[:1, "kind"] = None
    classes = summaries(real, homes(1))[1]["class_summary"].query("column_name == 'price'")
    smallest = real["kind"].value_counts().idxmin()
    assert set(classes["class"].dropna()) == {"flat", "house", "barn"} - {smallest}
    assert classes["real_rows"].min() > 100


def test_a_mean_of_few_values_in_a_large_group_is_withheld_with_a_second(summaries, homes):
    real = homes()
    real.loc[real.index[real["kind"] == "barn"][2:], "age"] = np.nan
    ages = summaries(real, homes(1))[1]["class_summary"].query("column_name == 'age'").set_index("class")
    assert np.isnan(ages.loc["barn", "real_mean"])
    assert ages["real_mean"].isna().sum() == 2


def test_groups_count_units_and_not_rows(summaries, homes):
    real = homes().assign(host=np.arange(600) + 1000)
    real.loc[:299, ["lon", "lat", "host"]] = [10.45, 50.45, 1]
    cells = summaries(real, real, privacy={"unit": "host"})[1]["cell_summary"]
    assert cells["cell"].nunique() > 1
    assert cells.query("west <= 10.45 < east and south <= 50.45 < north").empty


def test_a_model_cannot_read_the_sources_file(summaries, homes, tmp_path):
    homes().to_csv(tmp_path / "real.csv", index=False)
    with pytest.raises(InputError, match=r"(?s)rows\.sql.*Permission"):
        summaries(tmp_path / "real.csv", homes(1), models={"rows.sql": f"from '{tmp_path}/real.csv'"})


def test_a_model_cannot_publish_a_private_path(summaries, homes):
    with pytest.raises(InputError, match="private folder"):
        summaries(homes(), homes(1), models={"views.sql": "select sql from duckdb_views()"})
