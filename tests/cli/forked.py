"""Runs commands in forks of this one process, so that each has a process of its own without paying for the imports.

Reads one JSON request a line, and answers with the child's exit status and its count of changes to files.
"""

import json
import os
import resource
import signal
import sys

from synth_assets.cli import main
from tests.processes import die_at


def command(arguments):
    sys.argv = ["synth-assets", *arguments]
    try:
        main()
    except SystemExit as exit:
        return exit.code


def serve(answers):
    for line in sys.stdin:
        request = json.loads(line)
        reader, writer = os.pipe()
        if not (child := os.fork()):
            if limit := request["max_file_bytes"]:
                signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
                resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
            changes = die_at(request["die_at"], request["under"])
            status = command(request["arguments"])
            os.write(writer, str(len(changes)).encode())
            os._exit(status)
        os.close(writer)
        with os.fdopen(reader) as count:
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), count.read() or 0, file=answers, flush=True)


if __name__ == "__main__":
    answers, sys.stdout = sys.stdout, sys.stderr
    command(sys.argv[1:])  # a first run, which loads all that the forks will need
    serve(answers)
