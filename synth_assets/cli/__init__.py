"""The `synth-assets` command."""

import sys

from synth_assets.cli.commands import app
from synth_assets.cli.display import printable
from synth_assets.errors import InputError

BAD_INPUT = 2


def main() -> None:
    try:
        app(prog_name="synth-assets")
    except (InputError, OSError) as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(BAD_INPUT)
