"""The `synth-assets` command."""

import atexit
import errno
import gc
import sys
import traceback

from synth_assets.cli.commands import app
from synth_assets.cli.display import printable
from synth_assets.errors import InputError

BAD_INPUT = 2
FAULT = 70  # EX_SOFTWARE. Python's own 1 would read as a failed gate
DISK_FULL = "The disk is full, and the output is as it was. Make room and run again: whole tiles are kept."


def main() -> None:
    # The libraries make a million objects that never die. Searching them for cycles took a fifth of a small run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="synth-assets")
    except (InputError, OSError) as error:
        is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
        print(f"Error: {DISK_FULL if is_full else printable(str(error))}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except Exception:
        traceback.print_exc()
        sys.exit(FAULT)
