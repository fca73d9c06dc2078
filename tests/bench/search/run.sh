#!/usr/bin/env bash
# The search benchmark: see docs/benchmarks.md, or run with --help.
exec /usr/bin/python3 "$(dirname "$0")/bench.py" "$@"
