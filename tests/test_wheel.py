import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_every_file_and_finds_its_sql_outside_the_checkout(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site := tmp_path / "site")

    def files(folder):
        return {path.relative_to(folder) for path in folder.rglob("*.*") if "__pycache__" not in path.parts}

    models = {"dbt_like_sql" / path for path in files(ROOT / "dbt_like_sql")}
    assert files(site / "synth_assets") == files(ROOT / "synth_assets") | models

    code = "from synth_assets.quality.sql.project import BUNDLED; print(BUNDLED)"
    found = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(site)}, text=True
    )
    assert Path(found.strip()) == site / "synth_assets" / "dbt_like_sql"
