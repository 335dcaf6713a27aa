import sys
from typing import NamedTuple

import pytest

from synth_assets.cli import main


class Done(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `synth-assets ARGUMENTS` in this process, in a folder of its own."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["synth-assets", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        return Done(exit.value.code, *capsys.readouterr())

    return command
