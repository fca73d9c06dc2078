#!/usr/bin/env bash
# Switches each technique of the guided search off in turn: see docs/benchmarks.md, or run with --help.
here=$(dirname "$0")
PYTHONPATH=$here/../search exec /usr/bin/python3 "$here/ablation.py" "$@"
