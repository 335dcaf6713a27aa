"""Real processes for tests: servers that are stopped afterwards, and children that are killed at a chosen moment."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

PATIENCE = 180  # seconds before a test gives up on something that should happen. Nothing is asserted about speed
CHANGES = {"os.rename", "os.link", "os.symlink", "os.remove", "os.rmdir", "os.mkdir", "shutil.copyfile"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}"
        time.sleep(0.1)
    return result


@contextmanager
def running(*arguments, log, **options):
    """`python ARGUMENTS` with its output in `log`, killed afterwards with all that it started."""
    with log.open("ab") as file:
        process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=file, stderr=file, **options)
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for descendant in psutil.Process(process.pid).children(recursive=True) if process.poll() is None else ():
                with suppress(psutil.NoSuchProcess):
                    descendant.kill()
        process.kill()
        process.wait()


def die_at(moment, under):
    """Kill this process just before its `moment`-th change to a file under a folder. Gives the changes so far."""
    changes = []

    def hook(event, arguments):
        if event in CHANGES and any(str(argument).startswith(str(under)) for argument in arguments):
            changes.append(event)
            if len(changes) == moment:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)
    return changes
