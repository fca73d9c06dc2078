#!/usr/bin/env bash
# The search for sequences: see docs/sequences.md, or run with --help.
PYTHONPATH="$(dirname "$0")/../search" exec /usr/bin/python3 -B "$(dirname "$0")/sequence_bench.py" "$@"
