"""Starting Dagster's UI and daemon on this machine."""

import json
import os
import signal
import socket
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from synth_assets.errors import InputError
from synth_assets.pipeline.dataset import is_config

CONFIGS_VARIABLE = "SYNTH_ASSETS_CONFIGS"
HOST = "127.0.0.1"
INSTANCE = "telemetry: {enabled: false}\nnux: {enabled: false}  # the sign-up dialog\n"


def default_configs() -> list[Path]:
    paths = sorted(filter(is_config, Path("configs").absolute().glob("*")))
    if not paths:
        raise InputError("There is no config in ./configs. Name a config or a data file.")
    return paths


def serve(paths: Sequence[Path], port: int) -> NoReturn:
    """Become `dagster dev`. Without a DAGSTER_HOME of the user's, the history of runs is kept in the private folder."""
    from synth_assets.output.private import owner_only

    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. Choose another with --port."
        ) from None
    environment = {
        **os.environ,
        CONFIGS_VARIABLE: json.dumps([str(path.absolute()) for path in paths or default_configs()]),
    }
    if "DAGSTER_HOME" not in environment:
        environment["DAGSTER_HOME"] = str(home := owner_only("dagster"))
        if not (home / "dagster.yaml").exists():
            (home / "dagster.yaml").write_text(INSTANCE)
    environment["DAGSTER_DISABLE_TELEMETRY"] = "1"
    command = [
        "-m",
        "dagster",
        "dev",
        "--host",
        HOST,
        "--port",
        str(port),
        "--module-name",
        "synth_assets.pipeline.location",
    ]
    # A shell starts background jobs with SIGINT ignored, and Dagster would then ignore SIGTERM too.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.execve(sys.executable, [sys.executable, *command], environment)
