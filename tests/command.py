"""Runs the `morphotex` command as a user does."""

import json
import subprocess
import sys

COMMAND = (sys.executable, "-m", "fastimpl")


def morphotex(*arguments, status=0, **options):
    """The finished process, after checking its exit status and that it printed no traceback."""
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def rows_of(*arguments, **options):
    return json.loads(morphotex(*arguments, "--format", "json", **options).stdout)


def error_of(*arguments, **options):
    """The one line with which the command refuses."""
    (line,) = morphotex(*arguments, status=1, **options).stderr.splitlines()
    return line
