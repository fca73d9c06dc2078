#!/usr/bin/env bash
# Kills campaigns at random moments, and measures what they lose.
PYTHONPATH=tests/e2e exec /usr/bin/python3 -B "$(dirname "$0")/many_kills.py" "$@"
