#!/usr/bin/env bash
# The rack benchmark: see docs/racks.md, or run with --help.
here=$(dirname "$0")
PYTHONPATH=$here/../search exec /usr/bin/python3 -B "$here/scaling.py" "$@"
