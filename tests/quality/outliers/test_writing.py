import numpy as np
import pandas as pd
import pytest

from synth_assets.config import Config
from synth_assets.errors import InputError
from synth_assets.quality.outliers import score_outliers, write_outliers


@pytest.fixture
def source(tmp_path):
    values = np.random.default_rng(0).lognormal(size=100)
    pd.DataFrame({"id": np.arange(100) + 5000, "=1+1": values}).to_csv(tmp_path / "source.csv", index=False)
    return tmp_path / "source.csv"


def test_the_file_holds_every_rows_score_in_order(ames_path, ames_table, tmp_path):
    assert write_outliers(ames_path, None, tmp_path / "new" / "scores.parquet", Config()) == len(ames_table)
    written = pd.read_parquet(tmp_path / "new" / "scores.parquet")
    assert list(written["row"]) == list(range(1, len(ames_table) + 1))
    np.testing.assert_allclose(written["outlier_score"], score_outliers(ames_table)["outlier_score"])


def test_a_csv_keeps_identifiers_and_holds_no_formula(source, tmp_path):
    write_outliers(source, source, tmp_path / "scores.csv", Config())
    written = pd.read_csv(tmp_path / "scores.csv")
    assert list(written["id"]) == list(range(5000, 5100))
    assert "'=1+1 high" in set(written["driver_1"])


@pytest.mark.parametrize("name", ["source.csv", "scores.txt"])
def test_an_unfit_output_is_refused_and_the_source_is_kept(source, name):
    before = source.read_bytes()
    with pytest.raises(InputError, match=name):
        write_outliers(source, None, source.with_name(name), Config())
    assert source.read_bytes() == before
