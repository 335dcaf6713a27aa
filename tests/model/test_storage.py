import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import synth_assets as sa
from tests.model.stored import FOLDER, source
from tests.towns import ks, spearman

FILES = ["arrays.npz", "model.json"]


@pytest.fixture
def folder(fitted, tmp_path):
    fitted().save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize("method", ["chain", "copula", "independent"])
def test_a_loaded_model_draws_the_same_rows(fitted, tmp_path, method):
    fitted(method).save(tmp_path)
    loaded = sa.load(str(tmp_path))
    assert loaded.fingerprint == fitted(method).fingerprint
    pd.testing.assert_frame_equal(loaded.sample(3000, seed=4), fitted(method).sample(3000, seed=4), check_exact=True)


def test_a_model_is_json_and_plain_arrays(folder):
    assert sorted(path.name for path in folder.iterdir()) == FILES
    assert json.loads((folder / "model.json").read_text(), parse_constant=pytest.fail)["synth-assets model"] == 1
    with np.load(folder / "arrays.npz", allow_pickle=False) as arrays:
        assert {array.dtype.kind for array in arrays.values()} <= set("biuf")


class Trap:
    """Leaves a file behind if it is ever unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_among_the_arrays_is_refused_and_never_run(folder, tmp_path):
    np.savez(folder / "arrays.npz", float64=np.array([Trap(tmp_path / "ran")]))
    with pytest.raises(sa.InputError, match="damaged"):
        sa.load(folder)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda data: data[: len(data) // 2], lambda data: data[:900] + b"7" * 40 + data[940:], bytes.upper],
    ids=["empty", "cut short", "overwritten", "garbled"],
)
def test_a_damaged_file_is_refused(folder, name, damage):
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(sa.InputError, match="damaged"):
        sa.load(folder)


@pytest.mark.parametrize("name", FILES)
def test_a_missing_file_is_named(folder, name):
    (folder / name).unlink()
    with pytest.raises(sa.InputError, match=name):
        sa.load(folder)


def test_files_of_two_models_are_not_mixed(folder, fitted, tmp_path):
    fitted("copula").save(tmp_path / "other")
    shutil.copy(tmp_path / "other" / "arrays.npz", folder)
    with pytest.raises(sa.InputError, match="damaged"):
        sa.load(folder)


def test_an_edit_that_leaves_valid_json_is_noticed(folder):
    (folder / "model.json").write_text((folder / "model.json").read_text().replace('"villa"', '"manor"'))
    with pytest.raises(sa.InputError, match="fingerprint"):
        sa.load(folder)


def test_a_newer_format_asks_for_an_upgrade(folder):
    (folder / "model.json").write_text(json.dumps({"synth-assets model": 2, "layout": "not yet invented"}))
    with pytest.raises(sa.InputError, match="Upgrade"):
        sa.load(folder)


def test_saving_replaces_an_earlier_model_and_nothing_else(folder, fitted):
    (folder / "notes.txt").write_text("mine")
    fitted("copula").save(folder)
    assert sa.load(folder).fingerprint == fitted("copula").fingerprint
    assert (folder / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", FILES)
def test_saving_never_overwrites_a_strangers_file(fitted, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(sa.InputError, match="Choose another folder"):
        fitted().save(tmp_path)
    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.parametrize("method", ["chain", "copula"])
def test_a_model_saved_in_format_1_still_draws_its_table(method):
    real, drawn = source(), sa.load(FOLDER / method).sample(10_000, geometry=False)
    assert drawn.dtypes.equals(real.dtypes)
    assert (drawn.total == drawn.floor + drawn.cellar).all()
    assert ks(real.price, drawn.price) < 0.05
    for other in ("floor", "y"):
        assert spearman(drawn, "price", other) == pytest.approx(spearman(real, "price", other), abs=0.1)
