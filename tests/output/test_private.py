import os
import stat

import pytest

from synth_assets import InputError
from synth_assets.output import private
from synth_assets.output.fingerprints import content_digest
from synth_assets.output.staging import staging_folder


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("SYNTH_ASSETS_HOME", str(tmp_path / "home"))


def test_only_the_owner_can_enter_the_private_folder(tmp_path):
    folder = private.private_folder(tmp_path / "a.csv", tmp_path / "out")
    assert stat.S_IMODE(folder.parent.stat().st_mode) == 0o700


def test_clean_takes_one_sources_copies_for_every_output_and_their_staged_tiles(tmp_path):
    pairs = [("a.csv", "one"), ("a.csv", "two"), ("b.csv", "three")]
    folders = [private.private_folder(tmp_path / source, tmp_path / out) for source, out in pairs]
    for folder in folders:
        folder.mkdir()
    beside = staging_folder(folders[0], tmp_path / "one", shared=True)
    assert beside.parent.parent == tmp_path
    assert private.clean(tmp_path / "a.csv", print) == 2
    assert [folder.exists() for folder in (*folders, beside.parent)] == [False, False, True, False]
    assert private.clean(None, print) == 1


def test_a_step_keeps_one_result_and_an_unfinished_one_does_not_count(tmp_path):
    store = private.Store(tmp_path)
    store.begin("fit", "1")
    store.commit("fit", "1", {"a": 1})
    assert store.load("fit", "1") == {"a": 1}
    store.begin("fit", "2")
    assert not store.has("fit", "1")
    assert not store.has("fit", "2")


def test_a_named_file_replaces_only_an_earlier_one_of_ours(tmp_path):
    path = tmp_path / "scores.csv"
    for text in ("first", "second"):
        private.write_own_file(path, lambda partial, text=text: partial.write_text(text))
    assert path.read_text() == "second"
    path.write_text("the user's")
    with pytest.raises(InputError, match="not written by synth-assets"):
        private.write_own_file(path, lambda partial: partial.write_text("third"))


def test_a_digest_follows_content_and_sidecars_but_not_times(tmp_path):
    for suffix in ("shp", "dbf"):
        (tmp_path / f"lots.{suffix}").write_text("one")
    first = content_digest(tmp_path / "lots.shp")
    os.utime(tmp_path / "lots.dbf", (0, 0))
    assert content_digest(tmp_path / "lots.shp") == first
    (tmp_path / "lots.dbf").write_text("two")
    assert content_digest(tmp_path / "lots.shp") != first
