"""The `synth-assets` command."""

import atexit
import gc
import sys
import traceback

from synth_assets.cli.commands import app
from synth_assets.cli.display import printable
from synth_assets.errors import InputError

BAD_INPUT = 2
FAULT = 70  # EX_SOFTWARE. Python's own 1 would read as a failed gate


def main() -> None:
    # The libraries make a million objects that never die. Searching them for cycles took a fifth of a small run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="synth-assets")
    except (InputError, OSError) as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except Exception:
        traceback.print_exc()
        sys.exit(FAULT)
