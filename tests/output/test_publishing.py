import json
import signal
import subprocess
import sys
import threading
from itertools import count
from pathlib import Path

import pytest

from synth_assets import InputError
from synth_assets.output.destination import claimed
from synth_assets.output.files import locked
from synth_assets.output.publishing import publish, reject
from tests.parcels import leftovers, names, visible_files

ROOT = Path(__file__).parents[2]


def version(folder, text, paths=("synthetic/a.parquet", "synthetic/b.parquet", "model/model.json", "gates.json")):
    files = {name: folder / text / name for name in paths}
    for name, path in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text} {name}")
    return files


def texts(out):
    return {name: (out / name).read_text().split()[0] for name in visible_files(out)}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_a_new_version_replaces_all_of_the_old(tmp_path, out):
    publish(out, version(tmp_path, "old"), "run")
    publish(out, version(tmp_path, "new", ["synthetic/c.parquet", "report.html"]), "run")
    assert texts(out) == {"synthetic/c.parquet": "new", "report.html": "new"}
    assert names(out) == [".versions", "report.html", "synthetic"]
    assert not leftovers(out)


def test_the_same_version_is_left_in_place_unless_it_is_damaged(tmp_path, out):
    files = version(tmp_path, "one")
    publish(out, files, "run")
    place = (out / "gates.json").resolve()
    publish(out, files, "run")
    assert (out / "gates.json").resolve() == place
    (out / "gates.json").write_text("edited")
    (out / "model").unlink()
    publish(out, files, "run")
    assert texts(out) == dict.fromkeys(files, "one")


def test_the_output_can_be_moved(tmp_path, out):
    publish(out, files := version(tmp_path, "one"), "run")
    assert texts(out.rename(tmp_path / "elsewhere")) == dict.fromkeys(files, "one")


KILLED_PUBLISH = """
import json, os, pathlib, sys
from synth_assets.output.publishing import publish
from tests.processes import die_at
for line in sys.stdin:
    out, files, moment = json.loads(line)
    if not (child := os.fork()):
        die_at(moment, out)
        publish(pathlib.Path(out), {name: pathlib.Path(path) for name, path in files.items()}, "run")
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


@pytest.mark.parametrize("has_old", [True, False])
def test_a_kill_before_any_step_of_a_publish_leaves_one_whole_version(tmp_path, has_old):
    old, new = version(tmp_path, "old"), version(tmp_path, "new")
    before, after = dict.fromkeys(old, "old") if has_old else {}, dict.fromkeys(new, "new")
    seen = []
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": ROOT}
    with subprocess.Popen([sys.executable, "-c", KILLED_PUBLISH], **options) as forker:
        for moment in count(1):
            (out := tmp_path / f"out{moment}").mkdir()
            if has_old:
                publish(out, old, "run")
            print(json.dumps([out, new, moment], default=str), file=forker.stdin, flush=True)
            if (status := int(forker.stdout.readline())) == 0:
                break
            assert status == -signal.SIGKILL
            seen.append(texts(out))
            assert seen[-1] in (before, after)
            publish(out, new, "run")
            assert texts(out) == after
            assert not leftovers(out)
    assert before in seen
    assert after in seen


def test_a_rejection_changes_only_rejected_and_the_next_pass_clears_it(tmp_path, out):
    publish(out, good := version(tmp_path, "good"), "run")
    for text in ("bad", "worse"):
        reject(out, version(tmp_path, text, ["gates.json"]))
        assert (out / "rejected" / "gates.json").read_text().startswith(text)
        assert {name: text for name, text in texts(out).items() if "rejected" not in name} == dict.fromkeys(
            good, "good"
        )
    publish(out, good, "run")
    assert not (out / "rejected").exists()


def test_the_users_own_files_survive_wherever_they_put_them(tmp_path, out):
    publish(out, version(tmp_path, "old"), "run")
    reject(out, version(tmp_path, "bad", ["gates.json"]))
    own = [
        (out / name).resolve() for name in ("notes.txt", "synthetic/mine.parquet", "rejected/why.txt", ".versions/x")
    ]
    for path in own:
        path.write_text("mine")
    publish(out, version(tmp_path, "new"), "run")
    assert [path.read_text() for path in own] == ["mine"] * 4
    assert names(out / "synthetic") == ["a.parquet", "b.parquet"]


@pytest.mark.parametrize("name", ["gates.json", "synthetic/theirs.parquet", "model/weights.bin"])
def test_a_users_file_with_a_name_that_is_needed_is_refused(tmp_path, out, name):
    (out / name).parent.mkdir(parents=True)
    (out / name).write_text("mine")
    with pytest.raises(InputError, match="not written by synth-assets"):
        publish(out, version(tmp_path, "new"), "run")
    assert texts(out) == {name: "mine"}


def test_a_users_own_rejected_report_is_not_replaced(tmp_path, out):
    (out / "rejected").mkdir(parents=True)
    (out / "rejected" / "gates.json").write_text("mine")
    with pytest.raises(InputError, match="not written by synth-assets"):
        reject(out, version(tmp_path, "bad", ["gates.json"]))


def test_ungated_rows_cannot_replace_gated_ones(tmp_path, out):
    publish(out, version(tmp_path, "gated"), "run")
    with pytest.raises(InputError, match="output of synth-assets run"):
        publish(out, version(tmp_path, "ungated"), "sample")


@pytest.mark.parametrize(
    ("source", "out", "message"),
    [
        ("data", "data/out", "would be read as input"),
        ("data/**/*.parquet", "data/deep/out", "would be read as input"),
        ("data/*/*/*.parquet", "data/out", "would be read as input"),
        ("out/.versions/1/synthetic", "out", "would be replaced"),
        ("a.csv", "file/out", "is not a folder"),
        ("a.csv", ".", "copies of real data"),
    ],
)
def test_a_bad_output_is_refused_before_anything_is_written(tmp_path, monkeypatch, source, out, message):
    monkeypatch.setenv("SYNTH_ASSETS_HOME", str(tmp_path / "home"))
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=message), claimed(tmp_path / out, [], "run", tmp_path / source, print):
        pass
    assert names(tmp_path) == ["file"]


def test_a_second_holder_waits_even_if_the_first_removes_the_folder(out):
    waiting, order = threading.Event(), []

    def second():
        with locked(out, waiting.set):
            order.append(("second", out.is_dir()))

    thread = threading.Thread(target=second)
    with locked(out, pytest.fail):
        thread.start()
        waiting.wait()
        order.append("first")
    thread.join()
    assert order == ["first", ("second", True)]
